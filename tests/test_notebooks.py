"""What nbval cannot see by itself: that it has something to check, and that papermill is obeyed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import papermill
import pytest

from jsrdr.experiments import load_results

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
    assert set(rows["param_alpha"]) == {0, 0.5}
    assert (tmp_path / "out" / "figures" / "synthetic_alpha.pdf").exists()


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
    copy = shutil.copy(REGULARISATION, tmp_path)
    command = [sys.executable, "-m", "pytest", "-x", "--nbval", "--nbval-current-env", copy]
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == pytest.ExitCode.TESTS_FAILED
    assert "Cell outputs differ" in run.stdout
    assert "mismatch 'text/markdown'" in run.stdout
