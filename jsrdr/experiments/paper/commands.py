"""Record, draw and reproduce the studies, each by executing their notebooks through papermill."""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jsrdr.datasets import DatasetNotFoundError, load_dataset
from jsrdr.experiments.keeping.results import SETTING, safe_name
from jsrdr.experiments.protocol import RECORDED, TRIALS, checkout, load_recorded, protocol_for
from jsrdr.experiments.reporting.layout import protocol_rows
from jsrdr.experiments.reporting.summary import summarise

TABLE, VERDICTS = "04_training_size", "05_verdicts"
READINGS, BEYOND = "10_readings", "07_beyond_the_paper"
# The table comes first, so that a user sees accuracies soon.
SECTIONS = (TABLE, "02_regularisation", "03_dimension", "09_explanations")
# AR is recorded only when named, because it needs the user's own copy.
USUAL_STUDIES = (*RECORDED, "beyond")
STUDIES = (*USUAL_STUDIES, "ar")
# Two trials give a confidence interval and fill two cores.
QUICK_TRIALS = 2
# Short of the full 20 trials, the paper's solver tries these two of its six λ.
QUICK_LAMS = [0.01, 0.1]


def record(studies: Sequence[str], results: Path, afresh: bool = False, **options: Any) -> None:
    """Run each study in full, resuming from `results` unless `afresh`."""
    if unknown := set(studies) - set(STUDIES):
        raise ValueError(f"The studies are {', '.join(STUDIES)}, not {min(unknown)!r}.")
    databases = [name for name in studies if name != "beyond"]
    jobs = [(notebook, name) for name in databases for notebook in (*SECTIONS, READINGS)]
    jobs += [(BEYOND, name) for name in RECORDED if "beyond" in studies]
    for name in {name for _, name in jobs}:  # A missing set stops the run before any file goes.
        load_dataset(name, size=options.get("size"))
    for file in results.rglob("*_train*.csv") if afresh else []:
        study = "beyond" if file.parent.name == "beyond" else file.name.partition("_train")[0]
        if study in studies:
            file.unlink()
    for notebook, name in jobs:
        execute(notebook, None, dataset=name, results=str(results), **options)


def draw(results: Path, figures: Path) -> None:
    """Write the figures and tables of every study in `results`."""
    notebooks = []
    if any(results.glob("*_train*.csv")):
        notebooks += [*SECTIONS, READINGS, VERDICTS]
    if (results / "beyond").is_dir():
        notebooks.append(BEYOND)
    if not notebooks:
        raise FileNotFoundError(f"There are no results in {results}.")
    with tempfile.TemporaryDirectory() as output:
        for notebook in notebooks:
            execute(notebook, None, results=str(results), output=output)
        shutil.copytree(Path(output, "figures"), figures, dirs_exist_ok=True)


def reproduce(names: Sequence[str], output: Path, trials: int, **options: Any) -> None:
    """Run the paper's notebooks on each database, writing only to `output`.

    Short of the full trials the run is quick, and a second database that was not asked for gets
    only its table.
    """
    if trials < QUICK_TRIALS:
        raise ValueError(f"The verdicts need {QUICK_TRIALS} trials or more, not {trials}.")
    titles = find_datasets(names, options.get("size"))
    quick = trials < TRIALS
    options |= {"trials": trials, "quick": quick, "lams": QUICK_LAMS if quick else None}
    if quick:
        print(f"A quick run: {trials} trials, λ in {QUICK_LAMS}. {TRIALS} trials run everything.")
    for place, (source, name) in enumerate(titles.items()):
        folder = output / safe_name(name)
        execute(TABLE, folder, dataset=source, output=str(folder), **options)
        print(f"\n{headline(load_recorded(folder=folder / 'results'))}\n")
        if not quick and place == 0 and options.get("size") is None:  # It cannot resize.
            execute("01_method", folder, dataset=source, output=str(folder))
        if names or place == 0 or not quick:
            for notebook in SECTIONS[1:] if quick else (*SECTIONS[1:], READINGS):
                execute(notebook, folder, dataset=source, output=str(folder), **options)
            saved = {"results": str(folder / "results"), "output": str(folder)}
            execute(VERDICTS, folder, quick=quick, **saved)
            print(f"\n{(folder / 'figures' / 'verdicts.md').read_text(encoding='utf-8')}")
            if quick:
                print("These verdicts rest on few trials, and leave out notebook 10's readings.")
        if name == "synthetic":
            print("These results are on GENERATED faces. They say nothing about real ones.")
        print(f"Figures, tables and executed notebooks: {folder}")


def find_datasets(names: Sequence[str], size: tuple[int, int] | None = None) -> dict[str, str]:
    """The name in results of each set asked for; by default the real ones, or generated faces."""
    found = {}
    for source in names or RECORDED:
        try:
            found[source] = load_dataset(source, size=size).name
        except DatasetNotFoundError as error:
            if names:
                raise
            print(f"Skipping {source}. {error}")
    if not found:
        print("No real face database could be found or downloaded, so using generated faces.")
    return found or {"synthetic": "synthetic"}


def headline(results: pd.DataFrame) -> str:
    """A run's table of accuracies, beside the recorded one if there is one for the same images."""
    protocol = protocol_for(results["dataset"].iloc[0])
    runs = {"now": protocol_rows(results, protocol)}
    if protocol.name in RECORDED:
        recorded = protocol_rows(load_recorded(protocol.name), protocol)
        if recorded["data_hash"].isin(results["data_hash"]).all():
            runs["recorded"] = recorded
    means = pd.concat(summarise(rows).assign(run=run) for run, rows in runs.items())
    table = 100 * means.pivot_table("best", "method", ["per_class", "run"], sort=False)
    table = table.sort_index(axis=1).rename_axis(index=None, columns=["images a person", ""])
    trials = ", ".join(f"{run}: {rows['trial'].nunique()} trials" for run, rows in runs.items())
    lines = [f"{protocol.title}. Best mean accuracy in percent ({trials}).", str(table.round(1))]
    if "recorded" in runs:
        both = runs["now"].merge(recorded, on=[*SETTING, "trial", "method", "params", "dimension"])
        close = (both["accuracy_x"] - both["accuracy_y"]).abs() <= 0.01
        lines.append(f"{close.sum()} of {len(both)} accuracies are within a point of the record.")
    return "\n".join(lines)


def execute(notebook: str, folder: Path | None, **parameters: Any) -> None:
    """Execute one of our notebooks, and keep the executed copy in `folder` if one is given."""
    import papermill
    from traitlets.config import Config

    print(f"Running {notebook}", flush=True)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    papermill.execute_notebook(
        checkout() / "notebooks" / f"{notebook}.ipynb",
        folder and folder / f"{notebook}.ipynb",
        parameters,
        kernel_name="python3",
        progress_bar=False,
        request_save_on_cell_execute=False,
        stdout_file=sys.stdout,
        config=Config({"KernelManager": {"transport_encryption": "auto"}}),
        extra_arguments=["--log-level=CRITICAL"],  # A kernel logs its own shutdown as an error.
    )
