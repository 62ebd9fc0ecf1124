"""What the studies' notebooks share: where their rows come from, and where their figures go."""

import json
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from jsrdr.datasets import load_dataset
from jsrdr.experiments.keeping.results import safe_name
from jsrdr.experiments.paper.verdicts import evidence_table, verdict_table
from jsrdr.experiments.protocol import Protocol, checkout, load_recorded, protocol_for
from jsrdr.experiments.reporting.markup import Table, save

# For `check_parameters`: the types of the studies' parameters whose default is None.
PARAMETER_TYPES = {
    **dict.fromkeys(["dataset", "output", "results", "scheduler"], str),
    **dict.fromkeys(["per_class", "block"], int),
    **dict.fromkeys(["alphas", "lams"], list[float]),
    "size": list[int],
}


class Job:
    """What a notebook's parameters ask for: a run on `dataset`, or else a report on saved rows.

    Rows are written to, or read from, the folder `results`. By default a run writes them to
    `output/results`, and a report reads the recorded ones. `options` go to the study.
    """

    def __init__(
        self,
        dataset: str | None,
        size: tuple[int, int] | None,
        output: str | None,
        results: str | None,
        **options: Any,
    ) -> None:
        self.dataset, self.size, self.output, self.results = dataset, size, output, results
        self.options = options
        # Only a notebook that was given nothing to work on ends with a live run.
        self.is_live = dataset is None and results is None

    def runs(
        self, run_study: Callable[..., pd.DataFrame], study: str = "", **changes: Any
    ) -> list[tuple[Protocol, pd.DataFrame]]:
        """Each database's protocol and rows, with the protocol's title as their `dataset`.

        `run_study(faces, protocol, **options)` runs if there is a `dataset`, under its protocol
        with these changes. `study` is the subfolder for its rows.
        """
        if self.dataset is not None:
            return [self._run(self.dataset, run_study, study, changes, progress=True)]
        saved = load_recorded(study=study, folder=self.results).groupby("dataset", sort=False)
        changes = changes if self.results else {}  # The recorded runs follow the paper.
        found = [(protocol_for(str(name), **changes), rows) for name, rows in saved]
        return [(protocol, rows.assign(dataset=protocol.title)) for protocol, rows in found]

    def live_run(
        self, run_study: Callable[..., pd.DataFrame], study: str = "", **changes: Any
    ) -> pd.DataFrame:
        """The rows of the study's quick form on generated faces."""
        return self._run("synthetic", run_study, study, changes, quick=True)[1]

    def show(self, item: Figure | Table, *name: str) -> None:
        """Display a figure or table. With an `output`, save it too, under these words."""
        from IPython.display import display

        if self.output and name:
            save(item, Path(self.output).expanduser() / "figures" / "_".join(map(safe_name, name)))
        display(item)
        if isinstance(item, Figure):
            plt.close(item)

    def show_findings(self, checks: list[pd.DataFrame]) -> None:
        """Display each database's checks, and the verdicts that they give."""
        for part in checks:
            self.show(evidence_table(part))
        caption = "By the readings in this notebook alone. Notebook 05 gathers them all."
        self.show(verdict_table(pd.concat(checks), caption))

    def _run(
        self, dataset: str, run_study: Callable, study: str, changes: dict, **overrides: Any
    ) -> tuple[Protocol, pd.DataFrame]:
        faces = load_dataset(dataset, size=self.size)
        protocol = protocol_for(faces.name, **changes)
        folder = self.results or (self.output and Path(self.output, "results"))
        options = self.options | overrides | {"output": folder and Path(folder, study)}
        rows = run_study(faces, protocol, **options)
        return protocol, rows.assign(dataset=protocol.title)


def import_cells(notebook: str, tag: str) -> SimpleNamespace:
    """Run the cells of one of our notebooks that carry this tag, and return what they define."""
    path = checkout() / "notebooks" / f"{notebook}.ipynb"
    names: dict[str, Any] = {"__name__": "__main__"}
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        if tag in cell["metadata"].get("tags", []):
            exec("".join(cell["source"]), names)
    return SimpleNamespace(**names)


def show(item: Figure | Table, output: str | None = None, name: str = "") -> None:
    """Display a figure or a table. With an `output`, save it too, as `output/figures/name`."""
    from IPython.display import display

    if output:
        save(item, Path(output, "figures", safe_name(name)))
    display(item)
    if isinstance(item, Figure):
        plt.close(item)


def results_folder(output: str | None, results: str | None) -> Path:
    """Where a notebook's run saves its trials, so that an interrupted run can go on."""
    if results:
        return Path(results).expanduser()
    return Path(output or _temporary_folder(), "results").expanduser()


@cache
def _temporary_folder() -> str:
    """One for the kernel's life, so that a cell that is run again finds its trials."""
    return tempfile.mkdtemp(prefix="jsrdr-")
