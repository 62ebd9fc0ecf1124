"""Execute the paper's notebooks on real faces, and set the outcome beside the recorded runs."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jsrdr.datasets import Dataset, DatasetNotFoundError, load_dataset
from jsrdr.experiments import evidence
from jsrdr.experiments.protocol import TRIALS, load_recorded, protocol_for, recorded_folder
from jsrdr.experiments.record import RECORDED
from jsrdr.experiments.results import SETTING, load_results, safe_name
from jsrdr.experiments.summary import summarise

# Two trials give a confidence interval and fill two cores.
QUICK_TRIALS = 2
# Short of the full 20 trials, the paper's solver tries these two of its six λ, to save minutes.
QUICK_LAMS = [0.01, 0.1]
# In such a run this is also all that ORL gets, unless it is asked for or is the only set.
TABLE_NOTEBOOK = "04_training_size"
SECTION_NOTEBOOKS = ("02_regularisation", "03_dimension", TABLE_NOTEBOOK, "05_verdicts")
GENERATED = "These results are on GENERATED faces. They say nothing about the paper's databases."


def find_datasets(names: Sequence[str], size: tuple[int, int] | None = None) -> dict[str, Dataset]:
    """The sets asked for. With none named: the real ones to be had, or else generated faces."""
    if names:
        return {name: load_dataset(name, size=size) for name in names}
    found = {}
    for name in RECORDED:
        try:
            found[name] = load_dataset(name, size=size)
        except DatasetNotFoundError as error:
            print(f"Skipping {name}. {error}\n")
    if not found:
        print("No real face database could be found or downloaded, so using generated faces.\n")
    return found or {"synthetic": load_dataset("synthetic", size=size)}


def reproduce(
    names: Sequence[str],
    output: Path,
    trials: int = QUICK_TRIALS,
    size: tuple[int, int] | None = None,
    **options: Any,
) -> None:
    """Run notebook 01 on the first set and the sections on each, writing only to `output`."""
    if trials < QUICK_TRIALS:
        raise ValueError(f"The verdicts need {QUICK_TRIALS} trials or more, not {trials}.")
    datasets = find_datasets(names, size)
    options |= {"trials": trials, "size": size and list(size)}
    if trials < TRIALS:
        options["lams"] = QUICK_LAMS
        print(
            f"{trials} trials, with λ in {QUICK_LAMS}. {TRIALS} trials run the paper's whole grid."
        )
    folders = {name: output / safe_name(faces.name) for name, faces in datasets.items()}
    for name, folder in folders.items():
        first = name == next(iter(folders))
        if first and size is None and datasets[name].image_shape:
            _execute("01_method", folder, {"dataset": name})
        in_full = first or names or trials >= TRIALS
        for notebook in SECTION_NOTEBOOKS if in_full else [TABLE_NOTEBOOK]:
            _execute(notebook, folder, {"dataset": name, **options})
    for name, folder in folders.items():
        print(f"\n{headline(load_results(folder / 'results'))}")
        if name == "synthetic":
            print(GENERATED)
        print(f"Figures, tables and executed notebooks: {folder}")


def headline(results: pd.DataFrame) -> str:
    """A run's table of accuracies, beside the recorded one if there is one for the same images."""
    name = results["dataset"].iloc[0]
    p = protocol_for(name)
    runs = {"now": results}
    if (
        name in RECORDED
        and (old := load_recorded(name))["data_hash"].isin(results["data_hash"]).all()
    ):
        runs["recorded"] = old
    columns = {}
    for size in p.sizes:
        for when, rows in runs.items():
            rows = evidence.select(rows, size, p.block, *evidence.main_methods(rows))
            columns[f"{size} a person", when] = 100 * summarise(rows).set_index("method")["best"]
    trials = ", ".join(f"{when}: {rows['trial'].nunique()} trials" for when, rows in runs.items())
    lines = [
        f"{p.describe(block=p.block)}. Best mean accuracy in percent ({trials}).",
        pd.concat(columns, axis=1, sort=False).rename_axis(None).round(1).to_string(),
    ]
    if "recorded" in runs:
        both = results.merge(old, on=[*SETTING, "trial", "method", "params", "dimension"])
        close = (both["accuracy_x"] - both["accuracy_y"]).abs() <= 0.01
        lines.append(
            f"{close.sum()} of {len(both)} accuracies are within a point of the recorded ones."
        )
    return "\n".join(lines)


def _execute(notebook: str, folder: Path, parameters: dict[str, Any]) -> None:
    import papermill

    folder.mkdir(parents=True, exist_ok=True)
    print(f"Running {notebook} on {parameters['dataset']}", flush=True)
    papermill.execute_notebook(
        recorded_folder().parents[1] / "notebooks" / f"{notebook}.ipynb",
        folder / f"{notebook}.ipynb",
        parameters | {"output": str(folder)},
        kernel_name="python3",
        progress_bar=False,  # The trials draw their own bars, on stderr.
        stderr_file=sys.stderr,
    )
