"""The paper's settings on each database, as plain data, and our recorded runs of them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from jsrdr.experiments.keeping.results import load_results, safe_name

TRIALS = 20
# The paper's grids (sections 3.1 and 3.2), and the larger of its two blocks.
ALPHAS = (0.01, 0.1, 1.0)
LAMS = (0.001, 0.01, 0.1, 1.0, 5.0, 10.0)
HEAVY_BLOCK = 10
# The λ that a quick run tries. They hold the best points of the development seed.
QUICK_LAMS = (0.1, 1.0)
RECORDED = ("yaleb", "orl")
# The notebooks and the recorded runs lie inside an installed package, and beside it in a clone.
_PACKAGE = Path(__file__).parents[1]
_HOME = _PACKAGE if (_PACKAGE / "notebooks").is_dir() else _PACKAGE.parent
NOTEBOOKS, RECORD = _HOME / "notebooks", _HOME / "data" / "results"


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """The settings of all sections on one database. The defaults suit a small one."""

    name: str
    title: str
    per_class: Sequence[int] = (3, 5)  # Training images a person, in the table.
    block: int = 5  # The block's side, in the table and in the curve against α.
    curve_per_class: int = 5  # In the curves against α and against dimension.
    dimension_block: int = 5  # In the curve against dimension.
    ablation_per_class: int = 5  # In our own studies of explanations and readings.
    alphas: Sequence[float] = ALPHAS
    lams: Sequence[float] = LAMS


PROTOCOLS = (
    Protocol(
        name="yaleb",
        title="Extended Yale B",
        per_class=(5, 10, 20),
        curve_per_class=20,
        dimension_block=HEAVY_BLOCK,
        ablation_per_class=10,
    ),
    Protocol(
        name="ar",
        title="AR",
        per_class=(5, 7, 9),
        block=0,  # AR's sunglasses and scarves are real, so the paper adds no blocks.
        curve_per_class=7,
        dimension_block=0,
        ablation_per_class=7,
        alphas=(0.01, 0.1),
    ),
    Protocol(name="orl", title="ORL", per_class=(3, 5, 7)),
    # At this λ rounding does not sway the paper's solver, so the notebooks' live runs repeat.
    Protocol(name="synthetic", title="Generated faces", per_class=(5, 7), lams=(0.001,)),
)


def protocol_for(dataset: str, **changes: Any) -> Protocol:
    """A database's protocol, with the changes that are not None.

    >>> protocol_for("ar").per_class, protocol_for("ar", per_class=[3], block=None).per_class
    ((5, 7, 9), [3])
    """
    known = {protocol.name: protocol for protocol in PROTOCOLS}
    usual = known.get(dataset, Protocol(name=dataset, title=dataset))
    return replace(usual, **{key: value for key, value in changes.items() if value is not None})


def load_recorded(
    *datasets: str, study: str = "", folder: str | os.PathLike[str] | None = None
) -> pd.DataFrame:
    """The recorded runs on these databases, or on all, with Yale B and ORL first.

    The paper's own sections lie in `folder`, by default the project's `data/results`, and each
    other `study` in a subfolder of its name.
    """
    place = Path(folder or RECORD).expanduser() / study
    if not datasets:
        files = sorted(place.glob("[!.]*_train*.csv"), key=_recorded_first)
        if not files:
            raise FileNotFoundError(f"No run is recorded in {place}.")
        return pd.concat(map(load_results, files), ignore_index=True)
    parts = []
    for name in dict.fromkeys(datasets):
        files = sorted(place.glob(f"{safe_name(name)}_train[0-9]*.csv"))
        if not files:
            raise FileNotFoundError(f"No run on {name!r} is recorded in {place}.")
        # The pattern for "faces" also matches the files of "faces_train2".
        parts += [rows[rows["dataset"] == name] for rows in map(load_results, files)]
    return pd.concat(parts, ignore_index=True)


def _recorded_first(file: Path) -> tuple[int, str]:
    name = file.name.partition("_train")[0]
    return RECORDED.index(name) if name in RECORDED else len(RECORDED), file.name
