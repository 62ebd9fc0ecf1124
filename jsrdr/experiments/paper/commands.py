"""Record, draw and reproduce the studies, each by executing their notebooks through papermill."""

import re
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jsrdr.datasets import DatasetNotFoundError, load_dataset
from jsrdr.datasets.named import data_folder
from jsrdr.experiments.keeping.results import SETTING, safe_name
from jsrdr.experiments.paper.selection import table_rows
from jsrdr.experiments.protocol import (
    NOTEBOOKS,
    QUICK_LAMS,
    RECORDED,
    TRIALS,
    load_recorded,
    protocol_for,
)
from jsrdr.experiments.reporting.summary import best_rows

METHOD, TABLE, VERDICTS = "01_method", "04_training_size", "05_verdicts"
BEYOND, EXPLANATIONS, READINGS = "07_beyond_the_paper", "09_explanations", "10_readings"
# The paper's table comes first, so that a user sees accuracies soon, and then its two figures.
SECTIONS = (TABLE, "02_regularisation", "03_dimension")
# AR is recorded only when named, because it needs the user's own copy.
USUAL_STUDIES = (*RECORDED, "beyond")
STUDIES = (*USUAL_STUDIES, "ar")
# Two trials give a standard deviation and fill two cores.
QUICK_TRIALS = 2
TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class NotebookError(ValueError):
    """A notebook stopped. The message is its kernel's, without the traceback."""


def record(studies: Sequence[str], results: Path, afresh: bool = False, **options: Any) -> None:
    """Run each study in full, resuming from `results` unless `afresh`."""
    if unknown := set(studies) - set(STUDIES):
        raise ValueError(f"The studies are {', '.join(STUDIES)}, not {min(unknown)!r}.")
    databases = [name for name in studies if name != "beyond"]
    jobs = [(notebook, name) for name in databases for notebook in (*SECTIONS, EXPLANATIONS)]
    jobs += [(READINGS, name) for name in databases if name != "orl"]  # not the paper's
    jobs += [(BEYOND, name) for name in RECORDED if "beyond" in studies]
    for name in {name for _, name in jobs}:  # A missing set stops the run before any file goes.
        load_dataset(name, size=options.get("size"))
    for file in results.rglob("*_train*.csv") if afresh else []:
        study = "beyond" if file.parent.name == "beyond" else file.name.partition("_train")[0]
        if study in studies:
            file.unlink()
    for notebook, name in jobs:
        execute(notebook, None, dataset=name, results=str(results), **options)
    if "beyond" in studies and (cmu_faces := data_folder() / "faces").is_dir():
        execute(BEYOND, None, sunglasses=str(cmu_faces), results=str(results), **options)


def draw(results: Path, figures: Path) -> None:
    """Write the paper's figures and tables, and the manual's, from the studies in `results`."""
    if not any(results.rglob("*_train*.csv")):
        raise FileNotFoundError(f"There are no results in {results}.")
    with tempfile.TemporaryDirectory() as output:
        saved = {"results": str(results), "output": output}
        for study, notebooks in [
            ("", SECTIONS),
            ("explanations", [EXPLANATIONS, VERDICTS]),
            ("readings", [READINGS]),
        ]:
            for name in _databases_to_draw(results / study):
                for notebook in notebooks:
                    execute(notebook, None, recorded=name, **saved)
        if (results / "beyond").is_dir():
            execute(BEYOND, None, **saved)
        execute(METHOD, None, output=output)
        shutil.copytree(Path(output, "figures"), figures, dirs_exist_ok=True)


def _databases_to_draw(folder: Path) -> list[str]:
    """Those with results here. ORL is not in the paper, so it is drawn only if it is alone."""
    if not any(folder.glob("*_train*.csv")):
        return []
    names = load_recorded(folder=folder)["dataset"].unique().tolist()
    return [name for name in names if name != "orl"] or names


def reproduce(names: Sequence[str], output: Path, trials: int, **options: Any) -> None:
    """Run the paper's notebooks, writing only to `output`.

    Short of the full trials the run is quick. It then makes the paper's table and two figures, on
    one database unless more are named, and judges no claim.
    """
    quick = trials < TRIALS
    found = find_datasets(names, options.get("size"), first_only=quick and not names)
    if quick:
        print(f"A quick run: {trials} trials, λ in {QUICK_LAMS}. {TRIALS} trials run everything.")
    for source, name in found.items():
        folder = output / safe_name(name)
        given = {"dataset": source, "output": str(folder), "trials": trials, "quick": quick}
        execute(TABLE, folder, **given, **options)
        print(f"\n{headline(load_recorded(folder=folder / 'results'))}\n")
        for notebook in SECTIONS[1:] if quick else (*SECTIONS[1:], EXPLANATIONS, READINGS):
            execute(notebook, folder, **given, **options)
        if not quick:
            execute(VERDICTS, folder, results=str(folder / "results"), output=str(folder))
            verdicts = folder / "figures" / f"{safe_name(f'verdicts_{name}')}.md"
            print(f"\n{verdicts.read_text(encoding='utf-8')}")
        print(f"\n{agreement(load_recorded(folder=folder / 'results'))}")
        if name == "synthetic":
            print("These results are on GENERATED faces. They say nothing about real ones.")
        print("The figures and tables, each also as PDF or LaTeX:")
        for file in sorted((folder / "figures").iterdir()):
            if file.suffix in (".png", ".md"):
                print(f"  {file}")
        print(f"The executed notebooks and their results are in {folder}")


def find_datasets(
    names: Sequence[str], size: tuple[int, int] | None = None, first_only: bool = False
) -> dict[str, str]:
    """The name in results of each set asked for; by default the real ones, or generated faces."""
    found = {}
    for source in names or RECORDED:
        try:
            found[source] = load_dataset(source, size=size).name
        except DatasetNotFoundError as error:
            if names:
                raise
            print(f"Skipping {source}. {error}")
        if found and first_only:
            break
    if not found:
        print("No real face database could be found or downloaded, so using generated faces.")
    return found or {"synthetic": "synthetic"}


def headline(results: pd.DataFrame) -> str:
    """A run's table of accuracies, beside the recorded one if there is one for the same images."""
    protocol = protocol_for(results["dataset"].iloc[0])
    runs = {"now": results}
    if (recorded := _record_of(results)) is not None:
        runs["recorded"] = recorded
    best = pd.concat(
        best_rows(table_rows(rows, protocol), by="labels").assign(run=run)
        for run, rows in runs.items()
    )
    table = best.pivot_table("accuracy", ["labels", "method"], ["per_class", "run"], sort=False)
    table = table.sort_index(axis=1).rename_axis(index=[None, None], columns=["a person", ""])
    trials = ", ".join(f"{run}: {rows['trial'].nunique()} trials" for run, rows in runs.items())
    title = f"{protocol.title}. Best mean accuracy in percent ({trials})."
    return f"{title}\n{(100 * table).round(1).to_string()}"


def agreement(results: pd.DataFrame) -> str:
    """How many of a run's accuracies match the recorded ones of the same trials."""
    if (recorded := _record_of(results)) is None:
        return "We have no recorded run on these images to compare with."
    both = results.merge(recorded, on=[*SETTING, "trial", "method", "params", "dimension"])
    close = (both["accuracy_x"] - both["accuracy_y"]).abs() <= 0.01
    count = f"{close.sum()} of {len(both)} accuracies are within a point of the record."
    at_equal = both["param_alpha_x"] == both["param_lam_x"]
    if explained := (at_equal & ~close).sum():
        return f"{count} {explained} of the others have α = λ, where rounding sways the solver."
    return count


def _record_of(results: pd.DataFrame) -> pd.DataFrame | None:
    name = results["dataset"].iloc[0]
    if name not in RECORDED:
        return None
    recorded = load_recorded(name)
    return recorded if recorded["data_hash"].isin(results["data_hash"]).all() else None


def execute(notebook: str, folder: Path | None, **parameters: Any) -> None:
    """Execute one of our notebooks, and keep the executed copy in `folder` if one is given.

    What it prints, its progress and its warnings are passed on.
    """
    try:
        import papermill
        from traitlets.config import Config
    except ImportError as error:
        raise NotebookError("This command needs jsrdr's extra `notebooks`.") from error

    print(f"Running {notebook}", flush=True)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    copy = folder and folder / f"{notebook}.ipynb"
    try:
        papermill.execute_notebook(
            NOTEBOOKS / f"{notebook}.ipynb",
            copy,
            parameters,
            kernel_name="python3",
            progress_bar=False,
            request_save_on_cell_execute=False,
            stdout_file=sys.stdout,
            stderr_file=sys.stderr,
            config=Config({"KernelManager": {"transport_encryption": "auto"}}),
            extra_arguments=["--log-level=CRITICAL"],  # A kernel logs its own shutdown as an error.
        )
    except papermill.PapermillExecutionError as error:
        # The traceback ends with the error's name and message, and then any notes on it.
        traceback = TERMINAL_COLOUR.sub("", "\n".join(error.traceback))
        message = traceback.rpartition(f"\n{error.ename}: ")[2].strip()
        details = f"\nThe traceback is in {copy}." if copy else ""
        raise NotebookError(f"{notebook} stopped. {error.ename}: {message}{details}") from error
