import os
import subprocess
import sys

import nbformat
import numpy as np
import pytest
from PIL import Image
from sklearn.preprocessing import Normalizer

from jsrdr.datasets import DatasetNotFoundError, make_faces
from jsrdr.experiments import load_results, run_experiment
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
    assert run.returncode == 0, run.stderr
    assert "100%" in run.stderr  # the progress bar
    assert "Warning" not in run.stderr
    folder = tmp_path / "out" / "mine"
    rows = load_results(folder / "results").query("method == 'Raw pixels' and per_class == 3")
    printed = next(line for line in run.stdout.splitlines() if "Raw pixels" in line)
    assert float(printed.split()[2]) == pytest.approx(100 * rows["accuracy"].mean(), abs=0.051)
    assert "Claim" not in run.stdout
    for name in "figure1_mine.png", "figure2_mine.png", "table2_mine_without_labels.md":
        assert name in run.stdout
        assert (folder / "figures" / name).exists()
    # All three notebooks ran at 5 images a person, and kept each other's rows.
    assert not list(folder.rglob("superseded"))
    at_five = load_results(folder / "results").query("per_class == 5")
    assert set(at_five["variant"]) == {"", "surface", "dimension"}
    for notebook in folder.glob("*.ipynb"):  # No finding is about another database.
        assert "Extended Yale B," not in notebook.read_text("utf-8"), notebook.name


def test_a_kernels_warnings_are_passed_on_and_its_error_is_short(tmp_path, monkeypatch, capsys):
    sources = [
        "import warnings; warnings.warn('look out')",
        "error = KeyError('no such face'); error.add_note('In trial 3.'); raise error",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    notebook.metadata.kernelspec = {"name": "python3", "language": "python", "display_name": ""}
    nbformat.write(notebook, tmp_path / "study.ipynb")
    monkeypatch.setattr(commands, "NOTEBOOKS", tmp_path)
    with pytest.raises(ValueError) as error:
        commands.execute("study", None)
    assert str(error.value) == "study stopped. KeyError: 'no such face'\nIn trial 3."
    assert "look out" in capsys.readouterr().err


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
    assert "9 a person" in (tmp_path / "figures/table1_ar_with_labels.md").read_text("utf-8")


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
        monkeypatch.setattr(commands, "agreement", str)
        monkeypatch.setattr("pathlib.Path.read_text", lambda *_, **__: "")
        monkeypatch.setattr("pathlib.Path.iterdir", lambda _: [])

    return allow


def test_recording_afresh_deletes_only_the_named_studies(only, executed, tmp_path):
    only("orl")
    files = ["orl_train5.csv", "readings/orl_train5.csv", "beyond/orl_train5.csv", "ar_train5.csv"]
    for file in files:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    main(["record", "orl", "--afresh", "--results", str(tmp_path)])
    assert [(tmp_path / file).exists() for file in files] == [False, False, True, True]
    assert sorted(name[:2] for name, _ in executed) == ["02", "03", "04", "09"]


def test_reproduce_uses_the_real_sets_that_it_finds(only, capsys):
    only("orl")
    assert list(commands.find_datasets([])) == ["orl"]
    assert "Skipping yaleb. Get yaleb from its owner." in capsys.readouterr().out


def test_a_quick_run_makes_the_papers_table_and_figures_and_stops(only, executed, tmp_path):
    only("yaleb", "orl")
    main(["reproduce", "--output", str(tmp_path)])
    calls = [(name[:2], given["dataset"], given["quick"]) for name, given in executed]
    assert calls == [("04", "yaleb", True), ("02", "yaleb", True), ("03", "yaleb", True)]


def test_a_full_run_ends_each_database_with_its_verdicts(only, executed, tmp_path):
    only("yaleb", "orl")
    main(["reproduce", "--trials", "20", "--output", str(tmp_path)])
    assert [name[:2] for name, _ in executed] == 2 * ["04", "02", "03", "09", "10", "05"]
    assert not any(given.get("quick") for _, given in executed)


def test_a_named_set_that_cannot_be_had_is_an_error(only, tmp_path):
    only()
    with pytest.raises(SystemExit, match="Get yaleb from its owner"):
        main(["reproduce", "--dataset", "yaleb", "--output", str(tmp_path / "run")])
    assert not os.listdir(tmp_path)


def test_reproduce_falls_back_to_generated_faces_and_says_so(only, executed, tmp_path, capsys):
    only()
    main(["reproduce", "--output", str(tmp_path)])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("GENERATED", "Get orl from", str(tmp_path)))
    assert {given.get("dataset", "synthetic") for _, given in executed} == {"synthetic"}


def test_the_headline_sets_a_run_beside_the_record():
    recorded = load_recorded("orl")
    run = recorded.query("trial < 2")
    halved = run.assign(accuracy=run["accuracy"] / 2 - 0.02)
    lines = commands.headline(halved).splitlines()
    pixels = next(line for line in lines if "Raw pixels" in line).split()[2:4]
    rows = recorded.query("method == 'Raw pixels' and per_class == 3")
    expected = [50 * rows.query("trial < 2")["accuracy"].mean() - 2, 100 * rows["accuracy"].mean()]
    assert [float(value) for value in pixels] == pytest.approx(expected, abs=0.051)
    assert commands.agreement(halved).startswith(f"0 of {len(run)} ")
    assert commands.agreement(run).startswith(f"{len(run)} of {len(run)} ")


@pytest.mark.parametrize("name", ["my faces", "a[1]*", "faces"])
def test_saved_runs_are_found_by_their_name_whatever_it_holds(faces, tmp_path, name):
    for other in name, f"{name}_train2":
        run_experiment(faces, {"Pixels": Normalizer()}, trials=1, name=other, output=tmp_path)
    assert load_recorded(name, folder=tmp_path)["dataset"].tolist() == [name]
