import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.random_projection import GaussianRandomProjection

from jsrdr.datasets import Dataset, make_faces
from jsrdr.experiments import load_results, provenance, run_experiment, runner, summarise
from jsrdr.methods import L1GJSRDR

METHODS = {
    "Paper": (L1GJSRDR(solver="paper", supervised=False), {"alpha": [0.1, 1.0]}),
    "Random": GaussianRandomProjection(8),
}
PIXELS = {"Pixels": Normalizer()}


@pytest.fixture(scope="module")
def serial(faces):
    return run_experiment(faces, METHODS, trials=3)


@pytest.fixture
def trials_run(monkeypatch):
    """The trial and the methods of each computation."""
    calls, real = [], runner.run_trial

    def counting(faces, setting, trial, methods, dimensions):
        calls.append((trial, *methods))
        return real(faces, setting, trial, methods, dimensions)

    monkeypatch.setattr(runner, "run_trial", counting)
    return calls


def test_workers_do_not_change_the_numbers(faces, serial):
    assert_frame_equal(run_experiment(faces, METHODS, trials=3, n_jobs=2), serial, check_exact=True)


def test_a_dask_cluster_gives_the_same_numbers(faces, serial):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 2, "processes": True, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        results = run_experiment(
            faces, METHODS, trials=3, n_jobs=1, scheduler=cluster.scheduler_address
        )
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) >= 3
    assert_frame_equal(results, serial, check_exact=True)


KILLED = """
import sys, time
from sklearn.decomposition import PCA
from jsrdr.datasets import make_faces
from jsrdr.experiments import run_experiment, runner

def stall_in_third(faces, setting, trial, *rest, real=runner.run_trial):
    if trial == 2:
        print("stalled", flush=True)
        time.sleep(600)
    return real(faces, setting, trial, *rest)

runner.run_trial = stall_in_third
run_experiment(make_faces(4, 8, (8, 8)), {"PCA": PCA(5)}, trials=4, output=sys.argv[1])
"""


def test_a_killed_run_keeps_its_finished_trials_and_resumes(tmp_path, trials_run):
    path = tmp_path / "run.csv"
    with subprocess.Popen([sys.executable, "-c", KILLED, path], stdout=subprocess.PIPE) as child:
        try:
            assert child.stdout.readline().strip() == b"stalled"
        finally:
            child.kill()
    assert set(load_results(path)["trial"]) == {0, 1}
    arguments = make_faces(4, 8, (8, 8)), {"PCA": PCA(5)}
    resumed = run_experiment(*arguments, trials=4, output=path)
    assert trials_run == [(2, "PCA"), (3, "PCA")]
    assert_frame_equal(resumed, run_experiment(*arguments, trials=4))
    assert_frame_equal(load_results(path), resumed)


def test_a_new_method_joins_a_file_without_rerunning_the_others(faces, tmp_path, trials_run):
    run_experiment(faces, PIXELS, trials=2, output=tmp_path)
    run_experiment(faces, PIXELS | {"Mine": PCA(4)}, trials=2, output=tmp_path)
    assert trials_run == [(0, "Pixels"), (1, "Pixels"), (0, "Mine"), (1, "Mine")]
    assert summarise(load_results(tmp_path))["method"].tolist() == ["Pixels", "Mine"]
    assert len(run_experiment(faces, PIXELS, trials=1, output=tmp_path)) == 1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed=0, not 1"),
        ({"block": 2}, "block=5, not 2"),
        ({"per_class": 3}, "per_class=5, not 3"),
        ({"occlusion": "noise"}, "occlusion=black"),
        ({"occlude_training": False}, "occlude_training"),
        ({"faces": make_faces(6, 10, (12, 12), random_state=1)}, "other data"),
        ({"methods": {"Pixels": Normalizer("l1")}}, "another estimator"),
        ({"methods": {"Pixels": (Normalizer(), {"norm": ["l1", "l2"]})}}, "another estimator"),
        ({"dimensions": [2]}, "another estimator"),
    ],
)
def test_a_file_from_another_run_is_refused_and_kept(faces, tmp_path, change, cause):
    call = {"faces": faces, "methods": PIXELS, "trials": 1, "output": tmp_path / "run.csv"}
    run_experiment(**call)
    before = call["output"].read_bytes()
    with pytest.raises(ValueError, match=cause):
        run_experiment(**call | change)
    assert call["output"].read_bytes() == before


def test_results_of_other_code_are_refused(faces, tmp_path, monkeypatch):
    call = {"faces": faces, "trials": 1, "output": tmp_path}
    run_experiment(methods={"Mine": FunctionTransformer(lambda X: X**0.5)}, **call)
    run_experiment(methods={"Mine": FunctionTransformer(lambda X: X**0.5)}, **call)
    with pytest.raises(ValueError, match="another estimator"):
        run_experiment(methods={"Mine": FunctionTransformer(lambda X: X**0.25)}, **call)
    monkeypatch.setattr(provenance, "TRIAL_CODE", ("graphs",))
    with pytest.raises(ValueError, match="numerical code"):
        run_experiment(methods={"Mine": FunctionTransformer(lambda X: X**0.5)}, **call)


def test_reuse_under_other_libraries_is_announced(faces, tmp_path, monkeypatch):
    run_experiment(faces, PIXELS, trials=1, output=tmp_path)
    monkeypatch.setattr(provenance, "versions", lambda: "numpy=99")
    with pytest.warns(UserWarning, match="Reusing trials"):
        run_experiment(faces, PIXELS, trials=1, output=tmp_path)


def test_a_file_of_something_else_is_not_overwritten(faces, tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a usable result file"):
        run_experiment(faces, PIXELS, trials=1, output=path)
    assert path.read_text() == "a,b\n1,2\n"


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
        ({"methods": {}}, "empty"),
        ({"methods": {"Mine": (PCA(), {"beta": [1]})}}, "beta"),
        ({"methods": {"Mine": (PCA(), {}, True, "fast")}}, "scoring"),
    ],
)
def test_bad_arguments_are_refused_before_any_trial(faces, trials_run, change, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        run_experiment(**{"faces": faces, "methods": PIXELS} | change)
    assert not trials_run
