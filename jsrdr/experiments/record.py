"""Make the recorded runs, and draw the committed figures and tables from them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jsrdr.datasets import load_dataset
from jsrdr.experiments.beyond import FOLDER as BEYOND
from jsrdr.experiments.beyond import record_beyond
from jsrdr.experiments.beyond_report import publish_beyond
from jsrdr.experiments.protocol import protocol_for, run_sections
from jsrdr.experiments.publish import publish
from jsrdr.experiments.results import load_results

RECORDED = ("yaleb", "orl")
# AR is recorded only when named, because it needs the user's own copy.
USUAL_STUDIES = (*RECORDED, BEYOND)
STUDIES = (*USUAL_STUDIES, "ar")


def record(
    studies: Sequence[str],
    results: Path,
    size: tuple[int, int] | None = None,
    afresh: bool = False,
    **options: Any,
) -> None:
    """Run each study in full, resuming from `results` unless `afresh`."""
    if unknown := set(studies) - set(STUDIES):
        raise ValueError(f"The studies are {', '.join(STUDIES)}, not {min(unknown)!r}.")
    # Loading comes first, so that a missing set stops the run before any file is deleted.
    for faces in [load_dataset(name, size=size) for name in studies if name != BEYOND]:
        for file in results.glob(f"{faces.name}_train*.csv") if afresh else []:
            file.unlink()
        run_sections(faces, protocol_for(faces.name), output=results, progress=True, **options)
    if BEYOND in studies:
        record_beyond(results, size, afresh, **options)


def draw(results: Path, figures: Path) -> None:
    """Write the figures and tables of every study in `results`."""
    for name, rows in load_results(results).groupby("dataset"):
        publish(rows, protocol_for(str(name)), figures)
    if (results / BEYOND).is_dir():
        publish_beyond(results, figures)
