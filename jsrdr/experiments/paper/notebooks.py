"""What a study's notebook runs on or shows, and where its files go."""

import io
import tempfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from jsrdr.datasets import Dataset, load_dataset
from jsrdr.experiments.keeping.results import safe_name
from jsrdr.experiments.protocol import QUICK_LAMS, RECORDED, Protocol, load_recorded, protocol_for
from jsrdr.experiments.reporting.markup import Table, save
from jsrdr.experiments.running.runner import run_experiment
from jsrdr.experiments.running.trials import as_method


def choose_data(
    dataset: str | None,
    size: tuple[int, int] | None,
    results: str | None,
    recorded: str | None,
    quick: bool = False,
    **changes: Any,
) -> tuple[Dataset | None, Protocol]:
    """The faces to run on, or None for a report on saved rows, and the protocol with its changes.

    It prints which of the two the notebook will do.
    """
    if dataset:
        faces = load_dataset(dataset, size=size)
        if quick and changes.get("lams") is None:
            changes["lams"] = QUICK_LAMS
        protocol = protocol_for(faces.name, **changes)
        print(f"Running on {protocol.title}.")
        return faces, protocol
    if results:
        protocol = protocol_for(recorded or _first_database(results), **changes)
        print(f"Showing the run on {protocol.title} that is saved in {results}.")
    else:
        protocol = protocol_for(recorded or RECORDED[0])
        print(f"Showing our recorded run on {protocol.title}.")
    print("Nothing is fitted, so edits to the methods or the setting need a `dataset`.")
    return None, protocol


def _first_database(results: str) -> str:
    """The first database in a folder of results, or in a study's subfolder if it has no other."""
    folder = Path(results).expanduser()
    files = sorted(folder.glob("*_train*.csv")) or sorted(folder.glob("*/*_train*.csv"))
    return load_recorded(folder=files[0].parent if files else folder)["dataset"].iloc[0]


def saved_rows(protocol: Protocol, results: str | None, seed: int, study: str = "") -> pd.DataFrame:
    """A database's recorded rows, or those in `results`. Of several seeds, it takes this one."""
    rows = load_recorded(protocol.name, study=study, folder=results)
    seeds = sorted(set(rows["seed"]))
    if len(seeds) > 1 and seed not in seeds:
        raise ValueError(f"These results hold the seeds {seeds}: set `seed` to one of them.")
    return rows[rows["seed"] == seed] if len(seeds) > 1 else rows


def results_folder(output: str | None, results: str | None) -> Path:
    """Where a notebook's run saves its trials, so that an interrupted run can go on."""
    if results:
        return Path(results).expanduser()
    return Path(output or _temporary_folder(), "results").expanduser()


@cache
def _temporary_folder() -> str:
    """One for the kernel's life, so that a cell that is run again finds its trials."""
    folder = tempfile.mkdtemp(prefix="jsrdr-")
    print(f"There is no `output`, so finished trials are kept in {folder}.")
    return folder


def show(item: Figure | Table, output: str | None = None, name: str = "") -> None:
    """Display a figure or a table. With an `output`, save it too, as `output/figures/name`."""
    from IPython.display import Image, display

    if output:
        save(item, Path(output, "figures", safe_name(name)))
    if isinstance(item, Figure):
        # As a picture: a figure's own text gives its size, which matplotlib's versions differ on.
        picture = io.BytesIO()
        item.savefig(picture, format="png", bbox_inches="tight")
        display(Image(picture.getvalue()))
        plt.close(item)
    else:
        display(item)


def live_table(methods: Mapping[str, Any]) -> Table:
    """Each estimator's accuracy on one split of generated faces, at its grid's middle point."""
    estimators = {}
    for name, entry in methods.items():
        method = as_method(entry)
        points = list(method.points().values())
        estimator = method.at(points[len(points) // 2])
        estimators[name] = estimator
        if getattr(estimator, "solver", None) == "paper":
            estimator.set_params(max_iter=3)  # A long fit would magnify the machine's rounding.
    rows = run_experiment("synthetic", estimators, trials=1, validate=False)
    percent = 100 * rows.groupby("method", sort=False)["accuracy"].max()
    frame = percent.map("{:.0f}".format).rename_axis("Method").to_frame("Accuracy (%)")
    return Table(frame, "Short fits on generated faces, which say nothing about real ones.")
