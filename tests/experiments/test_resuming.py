import shutil
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.preprocessing import FunctionTransformer, Normalizer

from jsrdr.datasets import make_faces
from jsrdr.experiments import Method, load_results, run_experiment, summarise
from jsrdr.experiments.running import runner, timing

# A method that is wrongly taken for an edited one warns.
pytestmark = pytest.mark.filterwarnings("error")
PIXELS = {"Pixels": Normalizer()}
CONFIG = {"pixels": 50}


class FirstPixels(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return X[:, : CONFIG["pixels"]]


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """A clock by which each fit takes a second, so that no time is ever out of date."""
    monkeypatch.setattr(timing, "perf_counter", count().__next__)


@pytest.fixture
def computed(monkeypatch):
    """Each (trial, method) that is computed."""
    units, real = [], runner.run_trial

    def counting(faces, **job):
        units.extend((job["trial"], method) for method in job["methods"])
        return real(faces, **job)

    monkeypatch.setattr(runner, "run_trial", counting)
    return units


def by_method(results):
    return results.sort_values(["method", "trial"], kind="stable", ignore_index=True)


def test_a_later_run_checks_one_trial_and_adds_only_what_is_missing(faces, tmp_path, computed):
    first = run_experiment(faces, PIXELS, trials=3, output=tmp_path)
    computed.clear()
    second = run_experiment(faces, PIXELS | {"Mine": PCA(4)}, trials=4, output=tmp_path)
    hardest = first["accuracy"].idxmin()
    expected = [(hardest, "Pixels"), (3, "Pixels"), *((trial, "Mine") for trial in range(4))]
    assert sorted(computed) == sorted(expected)
    assert_frame_equal(by_method(load_results(tmp_path)), by_method(second))
    assert_frame_equal(run_experiment(faces, PIXELS, trials=1, output=tmp_path), first[:1])


def test_an_edited_method_runs_again_and_its_old_rows_are_set_aside(faces, tmp_path, monkeypatch):
    methods = {"Mine": FirstPixels(), **PIXELS}
    old = run_experiment(faces, methods, trials=3, output=tmp_path)
    monkeypatch.setitem(CONFIG, "pixels", 2)
    with pytest.warns(UserWarning, match=r"run again: \['Mine'\]"):
        new = run_experiment(faces, methods, trials=4, output=tmp_path)
    assert new["accuracy"].equals(run_experiment(faces, methods, trials=4)["accuracy"])
    assert_frame_equal(by_method(load_results(tmp_path)), by_method(new))
    assert_frame_equal(load_results(tmp_path / "superseded"), by_method(old)[:3])
    assert_frame_equal(by_method(new)[4:7], by_method(old)[3:].set_axis([4, 5, 6]))


def ridge_on(columns):
    class Mine(RidgeClassifier):
        def fit(self, X, y):
            return super().fit(X * (np.arange(X.shape[1]) < columns), y)

    return Mine()


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        (FunctionTransformer(lambda X: X), FunctionTransformer(lambda X: X**3), {}),
        (ridge_on(20), ridge_on(10), {}),
        (Normalizer(), Normalizer(copy=False), {}),
        (Normalizer(), (Normalizer(), {"norm": ["l2"]}), {}),
        (Normalizer(), Method(Normalizer(), scoring="whole"), {}),
        (Normalizer(), Normalizer(), {"dimensions": [2]}),
        (Method(Normalizer(), validate=False), Normalizer(), {}),
    ],
)
def test_an_edit_is_seen_though_every_accuracy_stays(tmp_path, old, new, change):
    y = np.arange(40) % 4
    X = np.tile(np.eye(4)[y], 5) + np.random.default_rng(0).random((40, 20)) / 10
    call = {"faces": (X, y), "block": 0, "trials": 2, "output": tmp_path}
    before = run_experiment(methods={"Mine": old}, **call)
    with pytest.warns(UserWarning, match="run again"):
        after = run_experiment(methods={"Mine": new}, **call, **change)
    assert set(before["accuracy"]) == set(after["accuracy"]) == {1}


def test_rounding_and_other_libraries_void_no_record(faces, tmp_path, monkeypatch):
    exact, rounded = (lambda X: X), (lambda X: X * (1 + 1e-13 * np.sin(X)))
    first = run_experiment(faces, {"Mine": FunctionTransformer(exact)}, trials=2, output=tmp_path)
    monkeypatch.setattr(runner, "versions", lambda: "numpy=99")
    again = run_experiment(faces, {"Mine": FunctionTransformer(rounded)}, trials=2, output=tmp_path)
    assert_frame_equal(again, first)


def test_rounding_within_a_class_that_is_one_point_voids_no_record(faces, tmp_path):
    def collapsed(seed):
        class Mine(TransformerMixin, BaseEstimator):
            def fit(self, X, y):
                self.weights_ = np.linalg.pinv(X) @ (y[:, None] == np.unique(y))
                return self

            def transform(self, X):
                return X @ self.weights_ + np.random.default_rng(seed).normal(0, 1e-14, (len(X), 1))

        return run_experiment(faces, {"Mine": Mine()}, trials=1, output=tmp_path)

    assert_frame_equal(collapsed(seed=0), collapsed(seed=1))


def test_an_edit_that_fails_moves_nothing(faces, tmp_path):
    first = run_experiment(faces, {"Mine": PCA(3)}, trials=1, output=tmp_path)
    with pytest.raises(ValueError, match="n_components"):
        run_experiment(faces, {"Mine": PCA(1000)}, trials=2, output=tmp_path)
    assert_frame_equal(load_results(tmp_path), first)


def test_a_new_family_relabels_the_saved_rows(faces, tmp_path):
    first = run_experiment(faces, PIXELS, trials=2, output=tmp_path)
    methods = {"Pixels": Method(Normalizer(), family="Plain", variant="unit")}
    again = run_experiment(faces, methods, trials=2, output=tmp_path)
    assert_frame_equal(again, first.assign(family="Plain", variant="unit"))
    assert_frame_equal(load_results(tmp_path), again)


def test_a_method_that_became_faster_reports_its_new_time(faces, tmp_path, monkeypatch):
    first = run_experiment(faces, PIXELS, trials=3, output=tmp_path)
    monkeypatch.setattr(timing, "perf_counter", count(step=0.5).__next__)
    again = run_experiment(faces, PIXELS, trials=3, output=tmp_path)
    assert [summarise(rows)["seconds"].item() for rows in (first, again)] == [1, 0.5]
    assert_frame_equal(again.drop(columns="seconds"), first.drop(columns="seconds"))
    assert_frame_equal(load_results(tmp_path), again)


def test_a_run_that_needs_no_validation_keeps_validated_rows(faces, tmp_path):
    first = run_experiment(faces, {"PCA": PCA()}, trials=2, output=tmp_path)
    again = run_experiment(faces, {"PCA": PCA()}, trials=2, output=tmp_path, validate=False)
    assert_frame_equal(again, first)


def test_format_1_resumes_and_an_edit_is_seen_in_it(faces, tmp_path, monkeypatch):
    path = shutil.copy(Path(__file__).with_name("format1.csv"), tmp_path)
    old = load_results(path)
    pca = PCA(svd_solver="full"), {"whiten": [False, True]}
    call = {"faces": faces, "trials": 3, "dimensions": [3, 8], "output": path}
    run_experiment(methods={"PCA": pca, "Mine": FirstPixels()}, **call)
    upgraded = load_results(path)
    new = ["format", "supervised", "seconds"]
    assert_frame_equal(upgraded[: len(old)].drop(columns=new), old.drop(columns=new))
    assert upgraded["trial"][len(old) :].tolist() == [2] * 5
    monkeypatch.setitem(CONFIG, "pixels", 49)
    with pytest.warns(UserWarning, match="run again"):
        run_experiment(methods={"Mine": FirstPixels()}, **call)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ({}, {"seed": 1}, "seed=0, not 1"),
        ({}, {"block": 2}, "block=5, not 2"),
        ({}, {"per_class": 3}, "per_class=5, not 3"),
        ({}, {"occlusion": "noise"}, "occlusion=black"),
        ({}, {"occlude_training": False}, "occlude_training"),
        ({}, {"faces": make_faces(6, 10, (12, 12), random_state=1)}, "other data"),
        ({"occlusion": "gaussian"}, {"level": 0.2}, "level=0.1, not 0.2"),
        ({"occlusion": lambda X, *_: X}, {"occlusion": lambda X, *_: X + 1}, "another corruption"),
    ],
)
def test_a_file_of_other_images_is_refused_and_kept(faces, tmp_path, first, second, cause):
    call = {"faces": faces, "methods": PIXELS, "trials": 1, "output": tmp_path / "run.csv"} | first
    run_experiment(**call)
    before = call["output"].read_bytes()
    with pytest.raises(ValueError, match=cause):
        run_experiment(**call | second)
    assert call["output"].read_bytes() == before
