"""What nbval cannot see by itself: that it has something to check, and that edits are obeyed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import papermill
import pytest

from jsrdr.datasets import make_faces
from jsrdr.experiments import load_results, paper_methods
from jsrdr.experiments.keeping.provenance import describe
from jsrdr.experiments.protocol import protocol_for
from jsrdr.experiments.running.trials import as_method

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
REGULARISATION = ROOT / "notebooks" / "02_regularisation.ipynb"


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_is_committed_executed_with_checked_parameters(path):
    cells = nbformat.read(path, as_version=4).cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    assert cells[0].cell_type == "markdown"
    assert "parameters" in code[0].metadata.tags
    assert "check_parameters(" in code[1].source
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert papermill.inspect_notebook(path)


def read(number):
    return nbformat.read(next(path for path in NOTEBOOKS if path.name.startswith(number)), 4)


def edit(notebook, old, new):
    (cell,) = [cell for cell in notebook.cells if cell.cell_type == "code" and old in cell.source]
    cell.source = cell.source.replace(old, new)


def texts(cell):
    """What a cell printed, and the text of what it displayed."""
    printed = "".join(output.text for output in cell.outputs if output.get("name") == "stdout")
    shown = [output.data for output in cell.outputs if "data" in output]
    return [printed, *(data.get("text/markdown") or data.get("text/plain", "") for data in shown)]


# Parameters under which the slow notebooks take the same steps on less data.
SMALLER = {
    "01": {"per_class: int = 5": "per_class: int = 2"},
    "06": {"folds: int = 5": "folds: int = 2", '= "synthetic"': '= "mine.npz"'},
    "08": {"[60, 120, 240, 480]": "[30, 60]", "[12, 17, 24, 34]": "[8, 12]"},
}


@pytest.fixture
def folder(tmp_path):
    """A folder that holds a few small faces, as mine.npz."""
    faces = make_faces(n_people=4, per_person=8, image_shape=(12, 12))
    np.savez(tmp_path / "mine.npz", X=faces.X.reshape(-1, 12, 12), y=faces.y)
    return tmp_path


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_cell_run_again_gives_the_same_answer(path, folder):
    notebook = nbformat.read(path, as_version=4)
    for old, new in SMALLER.get(path.name[:2], {}).items():
        edit(notebook, old, new)
    first = [cell for cell in notebook.cells if cell.cell_type == "code"]
    # Backwards, so that no earlier cell can put back what a later one changed.
    checked = [
        cell for cell in first[::-1] if "nbval-ignore-output" not in cell.metadata.get("tags", [])
    ]
    again = [nbformat.v4.new_code_cell(cell.source) for cell in checked]
    notebook.cells = first + again
    nbclient.execute(notebook, cwd=folder)
    assert list(map(texts, again)) == list(map(texts, checked))


@pytest.mark.parametrize(("number", "count"), [("03", 9), ("04", len(paper_methods()))])
@pytest.mark.parametrize("per_class", [3, 20])
def test_the_notebooks_show_the_paper_methods(number, count, per_class):
    def in_words(name, entry):
        method = as_method(entry)
        rest = method._replace(estimator=None, grid=None, family=method.family or name)
        return describe(method.estimator), sorted(method.points()), rest

    code = [cell.source for cell in read(number).cells if cell.cell_type == "code"]
    imports = code[1].partition("check_parameters(globals()")[0]
    names = {"protocol": protocol_for("yaleb")}
    exec(imports + code[2], names)
    shown, usual = names["methods"](per_class), paper_methods(per_class)
    assert len(shown) == count
    for name, entry in shown.items():
        assert in_words(name, entry) == in_words(name, usual[name])


ADDED_METHODS = """
        "Bare": PCA(5),
        "Pair": (LinearDiscriminantAnalysis(), {"n_components": [2, 3]}),
        "Variant": Method(LPP(graph="l1", supervised=False), family="LPP", variant="L1"),
        "Hidden labels": Pipeline([("a", SAIR()), ("b", LPP(supervised=False, n_neighbors=1))]),
        "Raw pixels":"""


def test_methods_added_to_notebook_04_are_in_the_right_table_and_in_the_figure(folder):
    notebook = read("04")
    edit(notebook, '"Raw pixels":', ADDED_METHODS)
    edit(notebook, "dataset: str = None", "dataset: str = 'mine.npz'")
    edit(notebook, "alphas: list[float] = None", "alphas: list[float] = [0.3]")  # off the paper's
    edit(notebook, "lams: list[float] = None", "lams: list[float] = [0.002]")
    legend = "plots.accuracy_figure(table, 'per_class', 'labels').legends[0].get_texts()"
    notebook.cells.append(nbformat.v4.new_code_cell(f"print(*{legend})"))
    nbclient.execute(notebook, cwd=folder)
    shown = [text for cell in notebook.cells if "outputs" in cell for text in texts(cell)]
    without, with_labels = [text for text in shown if text.startswith("| Method |")][:2]
    sides = {"Bare": without, "Variant": without, "Pair": with_labels, "Hidden labels": with_labels}
    for name, table in sides.items():
        assert f"| {name} |" in table
        assert (without + with_labels).count(f"| {name} |") == 1
        assert f"'{name}'" in texts(notebook.cells[-1])[0]
    assert "| L1G-JSRDR |" in without
    assert "wider" not in "".join(shown)
    assert "recorded" not in "".join(shown)


def test_a_parameter_edited_to_the_wrong_type_is_named(tmp_path):
    notebook = read("03")
    edit(notebook, "trials: int = 2", "trials: int = '2'")
    with pytest.raises(nbclient.exceptions.CellExecutionError, match="'trials' must be int"):
        nbclient.execute(notebook, cwd=tmp_path)


def test_a_misspelt_parameter_stops_the_run(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'trials'"):
        papermill.execute_notebook(REGULARISATION, tmp_path / "out.ipynb", {"trails": 1})


def test_a_parameter_file_decides_the_run(tmp_path):
    (tmp_path / "run.yaml").write_text(
        "dataset: synthetic\nper_class: 3\nblock: 2\nalphas: [0, 0.5]\n"
        "trials: 1\nseed: 7\noutput: out\n"
    )
    command = [sys.executable, "-m", "papermill", REGULARISATION, "out.ipynb", "-f", "run.yaml"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    rows = load_results(tmp_path / "out" / "results")
    assert set(rows.groupby(["per_class", "block", "seed", "trial"]).groups) == {(3, 2, 7, 0)}
    assert set(rows["param_alpha"].dropna()) == {0, 0.5}
    assert (tmp_path / "out" / "figures" / "figure1_synthetic.pdf").exists()


BROKEN_GRAPH = """
import numpy as np
from jsrdr.methods import L1GJSRDR, TrainingSet

def fit_shared(self, training, dimension=None, real=L1GJSRDR.fit_shared):
    return real(self, TrainingSet(training.X, np.roll(training.y, 1)), dimension)

L1GJSRDR.fit_shared = fit_shared
"""


def test_breaking_the_algorithm_fails_nbval(tmp_path):
    # IPython runs this file as the kernel starts: each class's graph now takes in a stranger.
    startup = tmp_path / "profile_default" / "startup"
    startup.mkdir(parents=True)
    (startup / "broken.py").write_text(BROKEN_GRAPH)
    copy = shutil.copy(ROOT / "notebooks" / "03_dimension.ipynb", tmp_path)
    command = [sys.executable, "-m", "pytest", "-x", "--nbval", "--nbval-current-env", copy]
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == pytest.ExitCode.TESTS_FAILED
    assert "Cell outputs differ" in run.stdout
    assert "mismatch 'text/markdown'" in run.stdout
