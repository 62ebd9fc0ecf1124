import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import Normalizer

from jsrdr.experiments import Method, run_experiment
from jsrdr.experiments.splits import Setting, trial_seeds, trial_split, validation_split
from jsrdr.experiments.trials import nearest_neighbour_accuracy
from jsrdr.graphs import knn_graph, l1_graph
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR


def oracle(model, split, k=None):
    model.fit(split.X_train, split.y_train)
    train, test = model.transform(split.X_train)[:, :k], model.transform(split.X_test)[:, :k]
    return KNeighborsClassifier(1).fit(train, split.y_train).score(test, split.y_test)


@given(st.integers(0, 99), st.sets(st.integers(1, 8), min_size=1), st.integers(1, 300))
def test_one_pass_matches_scikit_learn_at_every_dimension(seed, dimensions, n_test):
    rng = np.random.default_rng(seed)
    train, test = rng.normal(size=(20, 8)), rng.normal(size=(n_test, 8))
    y_train, y_test = rng.integers(3, size=20), rng.integers(3, size=n_test)
    expected = [
        KNeighborsClassifier(1).fit(train[:, :k], y_train).score(test[:, :k], y_test)
        for k in sorted(dimensions)
    ]
    assert nearest_neighbour_accuracy(train, y_train, test, y_test, sorted(dimensions)) == expected


@pytest.mark.parametrize("supervised", [True, False])
def test_rows_equal_fits_made_by_hand_with_their_own_graphs(faces, supervised):
    grid = {"graph": ["l1", "knn"], "n_neighbors": [1, 3], "graph_penalty": [0.01, 0.1]}
    method = Method(L1GJSRDR(supervised=supervised), grid)
    results = run_experiment(faces, {"m": method}, trials=1, dimensions=[3, 8])
    outer = trial_split(faces, Setting(), 0)
    inner = validation_split(outer.X_train, outer.y_train, trial_seeds(0, 0).validation)
    assert len(results) == 8 * 2
    for row in results.itertuples():
        model = L1GJSRDR(supervised=supervised, **method.points()[row.params])
        assert row.accuracy == oracle(model, outer, row.dimension)
        assert row.validation == round(oracle(model, inner, row.dimension), 4)


def test_fssl_is_refitted_at_each_dimension(faces):
    results = run_experiment(faces, {"FSSL": FSSL()}, trials=1, dimensions=[2, 4], validate=False)
    split = trial_split(faces, Setting(), 0)
    expected = [oracle(FSSL(n_components=k), split) for k in results["dimension"]]
    assert results["dimension"].tolist()[:2] == [2, 4]
    assert results["accuracy"].tolist() == expected


def test_a_classifier_is_scored_by_its_predictions(faces):
    results = run_experiment(faces, {"Ridge": RidgeClassifier()}, trials=1)
    X_train, y_train, X_test, y_test = trial_split(faces, Setting(), 0)
    expected = RidgeClassifier().fit(X_train, y_train).score(X_test, y_test)
    assert results["accuracy"].tolist() == [expected]


def test_each_training_set_builds_its_graph_once(faces):
    built = []

    def graph(X, y):
        built.append(len(X))
        return knn_graph(X, y)

    methods = {"RDR": (RDR(graph=graph), {"alpha": [0.1, 1]}), "LPP": LPP(graph=graph)}
    run_experiment(faces, methods, per_class=6, trials=2)
    assert built == [36, 24, 36, 24]


def test_a_users_subclass_does_not_lend_its_graph(faces):
    class Rooted(L1GJSRDR):
        def fit(self, X, y):
            return super().fit(np.sqrt(X), y)

    alone = run_experiment(faces, {"Ours": L1GJSRDR()}, trials=1)
    after = run_experiment(faces, {"Rooted": Rooted(), "Ours": L1GJSRDR()}, trials=1)
    assert after.query("method == 'Ours'")["accuracy"].tolist() == alone["accuracy"].tolist()


def test_fits_see_training_images_only_and_the_same_ones(faces):
    seen = []

    class Spy(TransformerMixin, BaseEstimator):
        def __init__(self, beta=0):
            self.beta = beta

        def fit(self, X, y):
            seen.append({row.tobytes() for row in X})
            return self

        def transform(self, X):
            return X

    run_experiment(faces, {"a": (Spy(), {"beta": [1, 2]}), "b": Spy()}, trials=1)
    training = {row.tobytes() for row in trial_split(faces, Setting(), 0).X_train}
    # The method with one point and one dimension has nothing to validate.
    assert [rows == training for rows in seen] == [True, False, True, False, True]
    assert seen[1] == seen[3] < training


def test_a_method_that_works_in_place_changes_nothing_for_the_next(faces):
    alone = run_experiment(faces, {"PCA": PCA(5)}, trials=1)
    after = run_experiment(faces, {"First": Normalizer(copy=False), "PCA": PCA(5)}, trials=1)
    assert after.query("method == 'PCA'")["accuracy"].tolist() == alone["accuracy"].tolist()


def test_diagnostics_describe_the_fit(faces):
    model = L1GJSRDR(alpha=1.0, supervised=False, solver="paper", lam=1.0, random_state=0)
    row = run_experiment(faces, {"m": model}, trials=1, validate=False).iloc[-1]
    X, y = trial_split(faces, Setting(), 0)[:2]
    model.fit(X, y)
    W, knn = l1_graph(X).toarray(), knn_graph(X).toarray() > 0
    assert (row["rounds"], row["converged"]) == (model.n_iter_, model.converged_)
    assert row["rises"] == np.sum(np.diff(model.objective_) > 0)
    assert row["overlap"] == pytest.approx(np.sum((W > 0) & knn) / np.sum((W > 0) | knn), abs=1e-3)
    assert row["own_class"] == pytest.approx(W[y[:, None] == y].sum() / W.sum(), abs=1e-3)


def test_a_failing_fit_names_its_method(faces):
    with pytest.raises(ValueError, match="method 'Greedy' in trial 0"):
        run_experiment(faces, {"Greedy": PCA(1000)}, trials=1)
