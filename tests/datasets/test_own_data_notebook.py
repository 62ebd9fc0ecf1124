"""The notebook for users' data runs on more than its default."""

from pathlib import Path

import numpy as np
import papermill
import pytest
from PIL import Image
from sklearn.datasets import load_wine

from jsrdr.datasets import make_faces

NOTEBOOK = Path(__file__).parents[2] / "notebooks/06_your_own_data.ipynb"


def printed(tmp_path, **parameters):
    done = papermill.execute_notebook(NOTEBOOK, None, parameters, progress_bar=False, cwd=tmp_path)
    outputs = [output for cell in done.cells for output in cell.get("outputs", [])]
    stderr = "".join(output.text for output in outputs if output.get("name") == "stderr")
    assert all("%|" in line for line in stderr.splitlines() if line.strip())  # the progress bar
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 4
    return "".join(output.get("text", "") for output in outputs)


def test_it_runs_on_a_table(tmp_path):
    np.savez(tmp_path / "wine.npz", *load_wine(return_X_y=True))
    text = printed(tmp_path, path="wine.npz")
    assert "178 samples of 13 features in 3 classes" in text
    assert "3 of 13 kept" in text


@pytest.mark.parametrize("counts", [(7, 3, 2, 1), (2, 2)])
def test_it_runs_on_a_small_unbalanced_folder_with_awkward_names(tmp_path, counts):
    images = make_faces(4, 7, (30, 24)).X.reshape(4, 7, 30, 24).astype(np.uint8)
    for name, shots, count in zip(
        ["$a^$", "_b" + " long" * 30, "Zoë", "d"], images, counts, strict=False
    ):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for shot in range(count):
            Image.fromarray(shots[shot]).save(tmp_path / "photos" / name / f"{shot}.png")
    text = printed(tmp_path, path="photos", size=[20, 16])
    assert f"{sum(counts)} images of 20 x 16" in text
    assert ("fewer than 2 samples: d\n" in text) == (1 in counts)
    assert "Set aside, with fewer than 3 samples: " in text
    assert "`validated` is blank" in text
