import importlib
import io
import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.random_projection import GaussianRandomProjection
from tqdm import tqdm

from jsrdr.datasets import Dataset
from jsrdr.experiments import Method, load_results, run_experiment, summarise
from jsrdr.experiments.running import runner
from jsrdr.methods import L1GJSRDR, LPP

METHODS = {
    "Paper": (L1GJSRDR(solver="paper", supervised=False), {"alpha": [0.1, 1.0]}),
    "Random": GaussianRandomProjection(8),
}
PIXELS = {"Pixels": Normalizer()}


@pytest.fixture(scope="module")
def serial(faces):
    return run_experiment(faces, METHODS, trials=3)


def assert_same_but_for_time(first, second):
    first, second = (rows.drop(columns="seconds") for rows in (first, second))
    assert_frame_equal(first, second, check_exact=True)


def test_workers_see_an_edit_to_a_module_that_they_had_imported(faces, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    def run(body):
        (tmp_path / "my_method.py").write_text(f"def features(X):\n    return {body}\n")
        module = importlib.reload(importlib.import_module("my_method"))
        methods = {"Mine": FunctionTransformer(module.features)}
        return run_experiment(faces, methods, trials=4, n_jobs=2, output=tmp_path)

    run("X")
    with pytest.warns(UserWarning, match="run again"):
        assert set(run("X[:, :2]")["dimension"]) == {2}


def test_workers_do_not_change_the_numbers(faces, serial):
    assert_same_but_for_time(run_experiment(faces, METHODS, trials=3, n_jobs=2), serial)


@pytest.mark.parametrize(("workers", "threads"), [(1, 1), (2, 2)])
def test_a_dask_cluster_runs_the_trials_and_gives_the_same_numbers(faces, serial, workers, threads):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": workers, "threads_per_worker": threads, "protocol": "tcp"}
    options |= {"processes": False, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        results = run_experiment(faces, METHODS, trials=3, scheduler=cluster.scheduler_address)
        executed = sum(worker.state.executed_count for worker in cluster.workers.values())
    assert executed == 3
    assert_same_but_for_time(results, serial)


def test_what_a_plot_groups_by_is_a_column(faces):
    grid = [{"n_neighbors": [1, 2], "supervised": [False]}, {"graph": ["knn"], "variance": [0.9]}]
    methods = {"LPP, mine": Method(LPP(2), grid, False, family="LPP", variant="mine"), **PIXELS}
    results = run_experiment(faces, methods, trials=1, dimensions=[2])
    expected = {
        "family": ["LPP", "LPP", "LPP", "Pixels"],
        "variant": ["mine", "mine", "mine", ""],
        "supervised": pd.array([False, False, True, False], "boolean"),
        "param_n_neighbors": [1, 2, np.nan, np.nan],
        "param_variance": [np.nan, np.nan, 0.9, np.nan],
        "param_graph": [np.nan, np.nan, "knn", np.nan],
    }
    assert_frame_equal(results[list(expected)], pd.DataFrame(expected))
    assert (results["seconds"] > 0).all()


@pytest.fixture
def seen():
    """The images that the method "Spy" was given, and that method."""
    images = []
    return images, {"Spy": FunctionTransformer(lambda X: images.append(X) or X)}


@pytest.mark.parametrize(("level", "recorded"), [(None, 0.1), (0.25, 0.25)])
def test_noise_is_added_at_the_recorded_level(seen, level, recorded):
    images, spy = seen
    grey = np.full((12, 100), 0.5)
    grey[:, 0] = 1
    options = {"occlusion": "salt-and-pepper", "level": level}
    results = run_experiment((grey, [0, 1] * 6), spy, trials=1, **options)
    assert np.mean(images[0][:, 1:] != 0.5) == pytest.approx(recorded, abs=0.01)
    assert results[["occlusion", "level", "block"]].to_numpy().tolist() == [
        ["salt-and-pepper", recorded, 0]
    ]


def test_a_users_corruption_is_drawn_anew_in_each_trial_and_recorded(faces, seen, tmp_path):
    def stamp(X, image_shape, random):
        X[:, : image_shape[1]] = random.random()
        return X

    images, spy = seen
    before = faces.X.copy()
    results = run_experiment(faces, spy, trials=3, occlusion=stamp, output=tmp_path)
    assert len({X[0, 0] for X in images}) == 3
    assert all((X[:, :12] == X[0, 0]).all() for X in images)
    assert np.array_equal(faces.X, before)
    assert set(results["occlusion"]) == {"stamp"}
    assert_frame_equal(load_results(tmp_path / "synthetic_train5_stamp.csv"), results)


def test_without_a_terminal_progress_shows_only_if_asked_and_then_before_any_fit(faces, capsys):
    run_experiment(faces, PIXELS, trials=2)
    assert capsys.readouterr() == ("", "")
    shown = []
    spy = FunctionTransformer(lambda X: shown.append(capsys.readouterr().err) or X)
    run_experiment(faces, {"Spy": spy}, trials=2, progress=True)
    assert "0/2" in shown[0]
    assert "2/2" in capsys.readouterr().err


def test_several_runs_share_one_bar_which_counts_saved_trials_too(faces, tmp_path):
    methods, screen = {name: Normalizer() for name in "abc"}, io.StringIO()
    with tqdm(total=5, file=screen) as bar:
        for trials in 2, 3:
            run_experiment(faces, methods, trials=trials, output=tmp_path, progress=bar)
    counts = re.findall(r"(\S+)/5 ", screen.getvalue())
    assert list(dict.fromkeys(counts))[:5] == ["0", "0.33", "0.67", "1", "1.33"]
    assert counts == sorted(counts, key=float)
    assert counts[-1] == "5"


def test_own_arrays_with_fixed_indices_and_no_occlusion():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 4)), np.array(list("abc") * 10)
    table = pd.DataFrame(X, index=range(100, 130)), pd.Series(y, index=range(100, 130))
    methods = {"Same": FunctionTransformer()}
    results = run_experiment(table, methods, block=0, trials=1, split=(range(20), range(20, 30)))
    expected = KNeighborsClassifier(1).fit(X[:20], y[:20]).score(X[20:], y[20:])
    assert results["accuracy"].tolist() == [expected]


def test_default_methods_run_with_nothing_to_validate_on(faces):
    summary = summarise(run_experiment(faces, per_class=2, trials=1)).set_index("method")
    assert {"L1G-JSRDR", "RDR", "FSSL", "LPP", "SAIR", "LPP (unsupervised)"} < set(summary.index)
    assert summary["validated"].dropna().index.tolist() == ["Raw pixels"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"trials": 0}, "trials"),
        ({"seed": None}, "seed"),
        ({"block": 13}, "larger than"),
        ({"per_class": 10}, "no test image"),
        ({"faces": (np.eye(12), [0, 1] * 6)}, "block=0"),
        ({"faces": (np.eye(12), [0, 1])}, "inconsistent"),
        ({"faces": Dataset(np.full((12, 4), np.nan), np.arange(12) % 2), "block": 0}, "NaN"),
        ({"occlusion": "fog", "block": 0}, "kind of occlusion"),
        ({"occlusion": "gaussian", "level": 10}, "level"),
        ({"level": 0.1}, "level"),
        ({"occlusion": lambda X, shape, random: None}, "must return images"),
        ({"occlusion": lambda X, shape, random: X * np.nan}, "NaN"),
        ({"methods": {"Mine": Method(PCA(), variant=None)}}, "must be text"),
        ({"methods": {}}, "empty"),
        ({"methods": {"Mine": (PCA(), {"beta": [1]})}}, "beta"),
        ({"methods": {"Mine": (PCA(), {}, True, "fast")}}, "scoring"),
    ],
)
def test_bad_arguments_are_refused_before_any_trial(faces, monkeypatch, change, cause):
    monkeypatch.setattr(runner, "run_trial", lambda *_, **__: pytest.fail("A trial ran."))
    with pytest.raises((ValueError, TypeError), match=cause):
        run_experiment(**{"faces": faces, "methods": PIXELS} | change)
