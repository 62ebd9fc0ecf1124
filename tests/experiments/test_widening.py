import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.preprocessing import Normalizer

from jsrdr import FSSL, LPP
from jsrdr.experiments import (
    Method,
    best_rows,
    comparison_table,
    load_results,
    run_experiment,
    summarise,
)
from jsrdr.experiments.widening import open_edges, run_widening


class Peaked(BaseEstimator):
    """Errs on more test images the further `alpha` and `lam` are from their best values."""

    def __init__(self, alpha=1.0, lam=1.0, best_alpha=1.0):
        self.alpha, self.lam, self.best_alpha = alpha, lam, best_alpha

    def fit(self, X, y):
        return self

    def predict(self, X):
        distances = np.log10([(self.alpha + 1e-5) / (self.best_alpha + 1e-5), self.lam / 0.01])
        labels = X[:, 0].astype(int)
        wrong = round(np.abs(distances).sum())
        labels[:wrong] = 1 - labels[:wrong]
        return labels


LABELLED = np.arange(40) % 2
DATA = (np.c_[LABELLED, LABELLED], LABELLED)


@pytest.mark.parametrize("best_alpha", [0.0, 0.001, 100.0])
def test_a_grid_grows_until_it_holds_the_best_point(best_alpha):
    method = Method(Peaked(best_alpha=best_alpha), {"alpha": [0.1, 1.0], "lam": [0.1, 1.0]})
    rows = run_widening(DATA, {"Mine": method}, 3, 0, trials=1)
    assert not rows.duplicated("params").any()
    assert set(rows["family"]) == {"Mine"}
    assert (rows["variant"] == "").sum() == 4
    (best,) = best_rows(rows).itertuples()
    assert (best.param_alpha, best.param_lam, best.accuracy) == (best_alpha, 0.01, 1.0)
    assert open_edges(rows).empty


def test_widening_takes_what_a_run_takes_and_makes_no_rival(tmp_path):
    grids = [{"alpha": [0.1, 1.0], "lam": [0.01]}, {"lam": [5.0]}]
    methods = {"Plain": Normalizer(), "Mine": (Peaked(best_alpha=10.0), grids)}
    rows = run_widening(DATA, methods, 2, 0, 1, output=tmp_path)
    for results in rows, load_results(tmp_path):
        assert comparison_table(results).frame.index.tolist() == ["Plain", "Mine"]
        mine = summarise(results).iloc[1]
        assert (mine["params"], mine["best"]) == ("alpha=10.0 lam=0.01", 1)
        assert np.isnan(mine["validated"])


def test_the_default_grids_of_a_fixed_split_are_widened_at_its_class_size(monkeypatch):
    def default_methods(per_class):
        return {"Mine": (Peaked(best_alpha=10.0), {"alpha": [0.1, 1.0], "lam": [per_class + 1]})}

    for module in "widening", "running.runner":
        monkeypatch.setattr(f"jsrdr.experiments.{module}.paper_methods", default_methods)
    rows = run_widening(DATA, block=0, trials=1, split=(range(8), range(8, 40)))
    assert set(rows["param_lam"]) == {5}
    assert best_rows(rows)["param_alpha"].item() == 10


class Fickle(Peaked):
    """Does best at a low `alpha`, unless the second feature was raised."""

    def fit(self, X, y):
        self.best_alpha = 0.01 if X[:, 1].min() == 0 else 1e3
        return self


@pytest.mark.filterwarnings("error")
def test_more_trials_that_widen_another_way_discard_no_saved_step(tmp_path):
    def raise_at_random(X, image_shape, random):
        return X + np.array([0, random.random() > 0.5])

    # At this seed it is raised in trials 1 and 2, and not in trial 0.
    methods = {"Mine": (Fickle(), {"alpha": [0.1, 1.0]})}
    call = {"occlusion": raise_at_random, "output": tmp_path, "seed": 1007}
    few, many = (run_widening(DATA, methods, 2, trials=trials, **call) for trials in (1, 3))
    assert few["param_alpha"].min() < 0.1 < 1 < many["param_alpha"].max()
    assert set(load_results(tmp_path)["params"]) == {*few["params"], *many["params"]}


def test_a_changed_method_keeps_no_wider_rows_from_before(tmp_path):
    grid = {"alpha": [0.1, 1.0]}
    run_widening(DATA, {"Mine": (Peaked(best_alpha=10.0), grid)}, 2, 0, 1, output=tmp_path)
    with pytest.warns(UserWarning, match="run again"):
        rows = run_experiment(DATA, {"Mine": (Peaked(), grid)}, 2, 0, 1, output=tmp_path)
    assert load_results(tmp_path).equals(rows)


@pytest.mark.parametrize(("supervised", "beyond"), [(True, []), (False, [10])])
def test_a_whole_class_is_a_bound_only_with_labels(faces, supervised, beyond):
    method = Method(LPP(supervised=supervised), {"n_neighbors": [1, 5]})
    rows = run_experiment(faces, {"LPP": method}, 6, 0, trials=1, validate=False)
    favoured = rows.assign(accuracy=rows["param_n_neighbors"] / 10)
    assert open_edges(favoured)["beyond"].tolist() == beyond


def test_widening_stops_where_fssl_has_no_projection(faces, monkeypatch):
    monkeypatch.setattr("jsrdr.experiments.widening.STEPS", {"mu": [1e-6]})
    grid = {"mu": [100.0, 100.001]}  # Equal scores, so the lower one is the best.
    rows = run_widening(faces, {"FSSL": Method(FSSL(), grid)}, 4, 0, trials=1, validate=False)
    assert open_edges(rows)["beyond"].tolist() == [1e-6]
    assert set(rows["param_mu"]) == set(grid["mu"])
