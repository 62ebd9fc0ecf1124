from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image

from jsrdr.datasets import DatasetNotFoundError, load_dataset, make_faces
from jsrdr.experiments import load_results, reproduce, run_experiment
from jsrdr.experiments.__main__ import main
from jsrdr.experiments.evidence import parameter
from jsrdr.experiments.protocol import PROTOCOLS, SECTIONS, load_recorded, plan, protocol_for

ROOT = Path(__file__).parents[2]


def test_the_record_holds_the_papers_whole_protocol():
    rows = load_recorded("yaleb").query("method.str.fullmatch('L1G-JSRDR( .unsupervised.)?')")
    rows = rows.assign(alpha=parameter(rows, "alpha"), lam=parameter(rows, "lam"))
    assert set(rows.groupby(["per_class", "block"]).groups) == {(5, 5), (10, 5), (20, 5), (20, 10)}
    assert set(rows["alpha"]) == {0.01, 0.1, 1}
    assert set(rows["lam"]) == {0.001, 0.01, 0.1, 1, 5, 10}
    highest = rows.query("dimension == 38 + 20")
    assert highest.groupby(["per_class", "block", "method"]).size().tolist() == [20 * 18] * 8


@pytest.mark.parametrize(("name", "file"), [("yaleb", "YaleB_32x32.mat"), ("orl", "ORL.mat")])
def test_a_recorded_trial_comes_out_again(real_data, monkeypatch, name, file):
    monkeypatch.setenv("JSRDR_DATA", str(real_data(file).parent))
    p = protocol_for(name)
    size = p.sizes[0]
    methods = plan(p, SECTIONS)[size, p.block]
    again = run_experiment(name, methods, size, p.block, trials=1, validate=False)
    keys = ["data_hash", "per_class", "block", "trial", "method", "params", "dimension"]
    both = again.merge(load_recorded(name), on=keys)
    assert len(both) == len(again)
    # Another BLAS rounds otherwise: a few images flip, and a fit that never settles may wander.
    gaps = (both["accuracy_x"] - both["accuracy_y"]).abs().groupby(both["method"])
    assert gaps.median().max() <= 0.004


def test_the_committed_figures_come_from_the_committed_results(tmp_path):
    main(["figures", "--results", str(ROOT / "data/results"), "--figures", str(tmp_path)])
    committed = {file.name: file for file in (ROOT / "figures").glob("[!.]*")}
    assert {file.name for file in tmp_path.iterdir()} == set(committed)
    with Image.open(committed["yaleb_accuracy.png"]) as image:
        same_library = f"version{matplotlib.__version__}," in image.info["Software"]
    for name, file in committed.items():
        if file.suffix in (".md", ".tex"):
            assert (tmp_path / name).read_text("utf-8") == file.read_text("utf-8"), name
        elif file.suffix == ".png" and same_library:  # Compression differs between machines.
            with Image.open(tmp_path / name) as new, Image.open(file) as old:
                assert np.abs(np.asarray(new, float) - np.asarray(old, float)).mean() < 0.5, name


def test_ar_is_recorded_from_a_folder_named_like_it(tmp_path, monkeypatch):
    faces = make_faces(n_people=3, per_person=26, image_shape=(55, 40))
    (tmp_path / "AR").mkdir()
    for k, row in enumerate(faces.X):
        image = Image.fromarray(row.reshape(55, 40).astype(np.uint8))
        image.save(tmp_path / "AR" / f"AR{k // 26 + 1:03}-{k % 26 + 1}.tif")
    monkeypatch.setenv("JSRDR_DATA", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(PROTOCOLS, "ar", protocol_for("ar", lams=[0.001], blocks=[0]))
    main(["record", "ar", "--trials", "1", "--n-jobs", "1", "--size", "12", "10"])
    main(["figures"])
    rows = load_results("data/results").query("method == 'L1G-JSRDR'")
    assert set(rows.groupby(["per_class", "block"]).groups) == {(5, 0), (7, 0), (9, 0)}
    assert set(parameter(rows, "alpha")) == {0.01, 0.1}
    assert "9 a person: best" in Path("figures/ar_accuracy.md").read_text("utf-8")


def test_recording_ar_without_a_copy_says_how_to_get_one(tmp_path, monkeypatch):
    monkeypatch.setenv("JSRDR_DATA", str(tmp_path))
    (kept := tmp_path / "ar_train5_clean.csv").touch()
    with pytest.raises(SystemExit, match="licensed"):
        main(["record", "ar", "--afresh", "--results", str(tmp_path)])
    assert kept.exists()


@pytest.fixture
def only(monkeypatch):
    """Make it so that no real set but those named can be had."""

    def allow(*names):
        def load(name, size=None):
            if name not in (*names, "synthetic"):
                raise DatasetNotFoundError(f"Get {name} from its owner.")
            return load_dataset("synthetic")

        monkeypatch.setattr(reproduce, "load_dataset", load)

    return allow


def test_reproduce_uses_the_real_sets_that_it_finds(only, capsys):
    only("orl")
    assert list(reproduce.find_datasets([])) == ["orl"]
    assert "Skipping yaleb. Get yaleb from its owner." in capsys.readouterr().out


@pytest.mark.parametrize(("trials", "on_orl"), [("2", ["04"]), ("20", ["02", "03", "04", "05"])])
def test_a_quick_run_gives_orl_its_table_only(only, monkeypatch, tmp_path, trials, on_orl):
    only("yaleb", "orl")
    calls = []
    monkeypatch.setattr("papermill.execute_notebook", lambda *args, **_: calls.append(args))
    monkeypatch.setattr(reproduce, "load_results", str)
    monkeypatch.setattr(reproduce, "headline", str)
    main(["reproduce", "--trials", trials, "--output", str(tmp_path)])
    assert [source.name[:2] for source, _, given in calls if given["dataset"] == "orl"] == on_orl
    assert len(calls) == 5 + len(on_orl)


def test_a_named_set_that_cannot_be_had_is_an_error(only, tmp_path):
    only()
    with pytest.raises(SystemExit, match="Get yaleb from its owner"):
        main(["reproduce", "--dataset", "yaleb", "--output", str(tmp_path / "run")])
    assert not list(tmp_path.iterdir())


def test_reproduce_falls_back_to_generated_faces_and_says_so(
    only, study, monkeypatch, tmp_path, capsys
):
    only()
    calls = []
    monkeypatch.setattr("papermill.execute_notebook", lambda *args, **_: calls.append(args))
    monkeypatch.setattr(reproduce, "load_results", lambda folder: study)
    monkeypatch.setitem(PROTOCOLS, "synthetic", protocol_for("synthetic", sizes=[3], block=3))
    main(["reproduce", "--trials", "20", "--output", str(tmp_path)])
    printed = capsys.readouterr().out
    assert all(text in printed for text in ("GENERATED", "Get orl from", str(tmp_path), "SAIR"))
    assert [source.name[:2] for source, _, _ in calls] == ["01", "02", "03", "04", "05"]
    for source, target, parameters in calls:
        assert source.exists()
        assert target.parent == Path(parameters["output"]) == tmp_path / "synthetic"
        assert parameters["dataset"] == "synthetic"
        assert "lams" not in parameters


def test_the_headline_sets_a_run_beside_the_record():
    recorded = load_recorded("orl")
    run = recorded.query("trial < 2")
    lines = reproduce.headline(run.assign(accuracy=run["accuracy"] / 2)).splitlines()
    pixels = next(line for line in lines if line.startswith("Raw pixels")).split()[2:4]
    rows = recorded.query("method == 'Raw pixels' and per_class == 3")
    expected = [50 * rows.query("trial < 2")["accuracy"].mean(), 100 * rows["accuracy"].mean()]
    assert [float(value) for value in pixels] == pytest.approx(expected, abs=0.051)
