import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from jsrdr.datasets import DatasetNotFoundError, make_faces
from jsrdr.experiments import load_results
from jsrdr.experiments.__main__ import main
from jsrdr.experiments.paper import commands
from jsrdr.experiments.protocol import load_recorded


def test_reproduce_executes_the_notebooks_on_a_console_without_greek(tmp_path):
    faces = make_faces(n_people=4, per_person=8, image_shape=(12, 12))
    np.savez(tmp_path / "mine.npz", X=faces.X.reshape(-1, 12, 12), y=faces.y)
    options = ["--dataset", "mine.npz", "--output", "out", "--n-jobs", "1"]
    run = subprocess.run(
        [sys.executable, "-m", "jsrdr.experiments", "reproduce", *options],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    )
    # libzmq sometimes reports a race in a finished kernel's shutdown, which we cannot prevent.
    complaints = [line for line in run.stderr.splitlines() if "(src/signaler.cpp" not in line]
    assert (run.returncode, complaints) == (0, [])
    assert "\n\n\n" not in run.stdout
    folder = tmp_path / "out" / "mine"
    rows = load_results(folder / "results").query("method == 'Raw pixels' and per_class == 3")
    printed = next(line for line in run.stdout.splitlines() if line.startswith("Raw pixels"))
    assert float(printed.split()[2]) == pytest.approx(100 * rows["accuracy"].mean(), abs=0.051)
    assert "| 6. It beats RDR | 3.3.2 |" in run.stdout
    assert (folder / "figures" / "mine_dimension.pdf").exists()
    for notebook in folder.glob("*.ipynb"):  # No finding is about another database.
        assert "Extended Yale B," not in notebook.read_text("utf-8"), notebook.name


@pytest.fixture
def executed(monkeypatch):
    """The notebooks that a command executes, and their parameters, without executing them."""
    calls = []
    monkeypatch.setattr(commands, "execute", lambda name, _, **given: calls.append((name, given)))
    return calls


def test_ar_is_recorded_from_a_folder_named_like_it(tmp_path, monkeypatch):
    faces = make_faces(n_people=3, per_person=26, image_shape=(55, 40))
    (tmp_path / "AR").mkdir()
    for k, row in enumerate(faces.X):
        image = Image.fromarray(row.reshape(55, 40).astype(np.uint8))
        image.save(tmp_path / "AR" / f"AR{k // 26 + 1:03}-{k % 26 + 1}.tif")
    monkeypatch.setenv("JSRDR_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    execute = commands.execute

    def only_the_table(notebook, folder, **given):
        if notebook == commands.TABLE:
            execute(notebook, folder, **given, quick=True, lams=[0.001])

    monkeypatch.setattr(commands, "execute", only_the_table)
    main(["record", "ar", "--trials", "1", "--n-jobs", "1", "--size", "12", "10"])
    main(["figures"])
    rows = load_results("data/results").query("method == 'L1G-JSRDR'")
    assert set(rows.groupby(["per_class", "block"]).groups) == {(5, 0), (7, 0), (9, 0)}
    assert set(rows["param_alpha"]) == {0.01, 0.1}
    assert "9 a person" in (tmp_path / "figures/ar_accuracy_supervised.md").read_text("utf-8")


def test_recording_ar_without_a_copy_says_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setenv("JSRDR_DATA", str(tmp_path))
    (kept := tmp_path / "ar_train5_clean.csv").touch()
    with pytest.raises(SystemExit, match="licensed"):
        main(["record", "ar", "--afresh", "--results", str(tmp_path)])
    assert kept.exists()


@pytest.fixture
def only(monkeypatch, faces):
    """Make it so that no real set but those named can be had."""

    def allow(*names):
        def load(name, size=None):
            if name not in names:
                raise DatasetNotFoundError(f"Get {name} from its owner.")
            return type(faces)(faces.X, faces.y, faces.image_shape, name)

        monkeypatch.setattr(commands, "load_dataset", load)
        monkeypatch.setattr(commands, "load_recorded", lambda folder: None)
        monkeypatch.setattr(commands, "headline", str)
        monkeypatch.setattr("pathlib.Path.read_text", lambda *_, **__: "")

    return allow


def test_recording_afresh_deletes_only_the_named_studies(only, executed, tmp_path):
    only("orl")
    files = ["orl_train5.csv", "readings/orl_train5.csv", "beyond/orl_train5.csv", "ar_train5.csv"]
    for file in files:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    main(["record", "orl", "--afresh", "--results", str(tmp_path)])
    assert [(tmp_path / file).exists() for file in files] == [False, False, True, True]
    assert sorted(name[:2] for name, _ in executed) == ["02", "03", "04", "09", "10"]


def test_reproduce_uses_the_real_sets_that_it_finds(only, capsys):
    only("orl")
    assert list(commands.find_datasets([])) == ["orl"]
    assert "Skipping yaleb. Get yaleb from its owner." in capsys.readouterr().out


@pytest.mark.parametrize(
    ("trials", "on_orl"), [("2", ["04"]), ("20", ["04", "02", "03", "09", "10"])]
)
def test_a_quick_run_gives_orl_its_table_only(only, executed, tmp_path, trials, on_orl):
    only("yaleb", "orl")
    main(["reproduce", "--trials", trials, "--output", str(tmp_path)])
    assert [name[:2] for name, given in executed if given.get("dataset") == "orl"] == on_orl
    assert {given["quick"] for _, given in executed if "quick" in given} == {trials == "2"}


def test_a_named_set_that_cannot_be_had_is_an_error(only, tmp_path):
    only()
    with pytest.raises(SystemExit, match="Get yaleb from its owner"):
        main(["reproduce", "--dataset", "yaleb", "--output", str(tmp_path / "run")])
    assert not list(tmp_path.iterdir())


def test_reproduce_falls_back_to_generated_faces_and_says_so(only, executed, tmp_path, capsys):
    only()
    main(["reproduce", "--output", str(tmp_path)])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("GENERATED", "Get orl from", str(tmp_path)))
    assert {given.get("dataset", "synthetic") for _, given in executed} == {"synthetic"}


def test_the_headline_sets_a_run_beside_the_record():
    recorded = load_recorded("orl")
    run = recorded.query("trial < 2")
    lines = commands.headline(run.assign(accuracy=run["accuracy"] / 2)).splitlines()
    pixels = next(line for line in lines if line.startswith("Raw pixels")).split()[2:4]
    rows = recorded.query("method == 'Raw pixels' and per_class == 3")
    expected = [50 * rows.query("trial < 2")["accuracy"].mean(), 100 * rows["accuracy"].mean()]
    assert [float(value) for value in pixels] == pytest.approx(expected, abs=0.051)
    assert lines[-1].startswith("0 of ")
