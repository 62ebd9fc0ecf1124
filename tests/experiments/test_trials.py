import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, Normalizer

from jsrdr.experiments import Method, run_experiment
from jsrdr.experiments.running import timing
from jsrdr.experiments.running.scoring import nearest_neighbours
from jsrdr.experiments.running.splits import Setting, trial_seeds, trial_split, validation_split
from jsrdr.graphs import knn_graph, l1_graph
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR, SAIR


def oracle(model, split, k=None):
    model.fit(split.X_train, split.y_train)
    train, test = model.transform(split.X_train)[:, :k], model.transform(split.X_test)[:, :k]
    return KNeighborsClassifier(1).fit(train, split.y_train).score(test, split.y_test)


@given(st.integers(0, 99), st.sets(st.integers(1, 8), min_size=1), st.integers(1, 300))
@settings(max_examples=20)
def test_one_pass_finds_the_nearest_at_every_dimension(seed, dimensions, n_test):
    rng = np.random.default_rng(seed)
    train, test = rng.normal(size=(600, 8)), rng.normal(size=(n_test, 8))
    distances = np.cumsum(np.square(test[:, None] - train), axis=2)
    expected = [distances[:, :, k - 1].argmin(axis=1) for k in sorted(dimensions)]
    assert np.array_equal(nearest_neighbours(train, test, sorted(dimensions)), expected)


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
        for split, score in (outer, row.accuracy), (inner, row.validation):
            # A curve's fit has classes + 20 features, or one for each image if those are fewer.
            model.set_params(n_components=min(6 + 20, len(split.X_train)))
            assert round(score, 4) == round(oracle(model, split, row.dimension), 4)


def test_fssl_is_refitted_at_each_dimension(faces):
    results = run_experiment(faces, {"FSSL": FSSL()}, trials=1, dimensions=[2, 4], validate=False)
    split = trial_split(faces, Setting(), 0)
    expected = [oracle(FSSL(n_components=k), split) for k in results["dimension"]]
    assert results["dimension"].tolist()[:2] == [2, 4]
    assert results["accuracy"].tolist() == expected


@pytest.mark.parametrize("kind", [RDR, FSSL])
def test_a_curve_goes_on_past_the_estimators_own_dimension(faces, kind):
    methods = {"curve": kind(), "whole": Method(kind(), scoring="whole")}
    results = run_experiment(faces, methods, trials=1, dimensions=[26], validate=False)
    split, own = trial_split(faces, Setting(), 0), kind()
    assert results["accuracy"].tolist() == [oracle(kind(26), split), oracle(own, split)]
    assert results["dimension"].tolist() == [26, own.n_components_] != [26, 26]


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
    model = L1GJSRDR(26, alpha=1.0, supervised=False, solver="paper", lam=1.0, random_state=0)
    row = run_experiment(faces, {"m": model}, trials=1, validate=False).iloc[-1]
    X, y = trial_split(faces, Setting(), 0)[:2]
    model.fit(X, y)
    W, knn = l1_graph(X).toarray(), knn_graph(Normalizer().transform(X)).toarray() > 0
    assert (row["rounds"], row["converged"]) == (model.n_iter_, model.converged_)
    assert row["rises"] == np.sum(np.diff(model.objective_) > 0)
    assert row["overlap"] == pytest.approx(np.sum((W > 0) & knn) / np.sum((W > 0) | knn), abs=1e-3)
    assert row["own_class"] == pytest.approx(W[y[:, None] == y].sum() / W.sum(), abs=1e-3)


def test_a_failing_fit_names_its_method(faces):
    with pytest.raises(ValueError, match="method 'Greedy' in trial 0"):
        run_experiment(faces, {"Greedy": PCA(1000)}, trials=1)


class Altered(RidgeClassifier):
    """A classifier whose predictions pass through a function."""

    def __init__(self, alter=None):
        super().__init__()
        self.alter = alter

    def predict(self, X):
        return self.alter(super().predict(X))


@pytest.mark.parametrize("alter", [lambda y: y[:, None], lambda y: y.astype(float), list])
def test_right_predictions_in_another_form_score_the_same(faces, alter):
    results = run_experiment(faces, {"Plain": RidgeClassifier(), "Other": Altered(alter)}, trials=1)
    plain, other = results["accuracy"]
    assert plain == other > 0.3


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (Altered(lambda y: y * np.nan), "nan, which is not among the training labels"),
        (Altered(lambda y: y.astype(str)), "not among the training labels"),
        (Altered(lambda y: y + 1), "not among the training labels"),
        (Altered(lambda y: y[:1]), "30 labels"),
        (Altered(lambda y: np.eye(9)[y]), "30 labels"),
        (FunctionTransformer(lambda X: X[:1]), "30 rows"),
        (FunctionTransformer(lambda X: X * np.nan), "NaN"),
    ],
)
def test_malformed_output_is_refused_and_not_scored(faces, estimator, cause):
    with pytest.raises(ValueError, match=cause):
        run_experiment(faces, {"Mine": estimator}, trials=1)


class Iterative(Normalizer):
    def fit(self, X, y):
        self.n_iter_, self.converged_ = np.array([2, 4]), False
        self.objective_ = [3.0, 1.0, 1.5, 0.25]
        self.feature_importances_ = np.array([0, 1, 1, 1])
        return super().fit(X)


@pytest.mark.parametrize(
    "method",
    [
        Iterative(),
        make_pipeline(Normalizer(), Iterative()),
        (make_pipeline(Iterative(), Normalizer()), {"normalizer__norm": ["l1", "l2"]}),
    ],
)
def test_a_users_own_diagnostics_are_recorded(faces, method):
    results = run_experiment(faces, {"Mine": method}, trials=2)
    found = results[["rounds", "converged", "rises", "zero_rows"]].drop_duplicates()
    assert found.to_numpy().tolist() == [[4, 0, 1, 0.25]]
    assert results.groupby("trial")["objective"].last().tolist() == ["3 1 1.5 0.25", ""]


def test_an_attribute_that_holds_no_numbers_is_no_diagnostic(faces):
    class Boosted(Normalizer):
        objective_, n_iter_ = "multiclass", [[1, 2], [3]]

    row = run_experiment(faces, {"Mine": Boosted()}, trials=1).iloc[0]
    assert row[["rounds", "rises"]].isna().all()
    assert row["objective"] == ""


def test_a_pipelines_fixed_steps_are_fitted_once_and_score_as_if_refitted(faces):
    fitted = []

    class Counted(PCA):
        def fit_transform(self, X, y=None):
            fitted.append(len(X))
            return super().fit_transform(X)

    def shift_in_place(X):
        X[:, 0] *= 3
        return X

    def pipeline(pca, shrinkage=None):
        lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=shrinkage)
        return make_pipeline(pca, FunctionTransformer(shift_in_place), lda)

    grid = {
        "functiontransformer__validate": [False],
        "lineardiscriminantanalysis__shrinkage": [0.1, 0.9],
    }
    results = run_experiment(faces, {"m": (pipeline(Counted(12)), grid)}, trials=1, dimensions=[5])
    split = trial_split(faces, Setting(), 0)
    assert fitted == [30, 18]
    assert results["accuracy"].tolist() == [oracle(pipeline(PCA(12), s), split) for s in (0.1, 0.9)]


def test_a_fixed_step_may_have_nothing_to_learn(faces):
    class Root(TransformerMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def transform(self, X):
            return np.sqrt(X)

    steps = make_pipeline("passthrough", Root(), PCA(5))
    results = run_experiment(faces, {"m": (steps, {"pca__tol": [0.0]})}, trials=1, dimensions=[5])
    assert results["accuracy"].tolist() == [oracle(steps, trial_split(faces, Setting(), 0))]


def test_every_fit_is_charged_once_for_the_shared_work_that_it_uses(faces, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(timing, "perf_counter", lambda: clock[0])

    def slow_graph(X, y):
        clock[0] += 7
        return knn_graph(X, y)

    def slow_step(X):
        clock[0] += 2
        return X

    steps = make_pipeline(FunctionTransformer(slow_step), Normalizer())
    methods = {
        "RDR": (RDR(graph=slow_graph), {"alpha": [0.1, 1]}),
        "FSSL": FSSL(graph=slow_graph),
        "LPP": LPP(),
        "Steps": (steps, {"normalizer__norm": ["l1", "l2"]}),
    }
    results = run_experiment(faces, methods, trials=1, dimensions=[2, 4], validate=False)
    seconds = results.groupby("method")["seconds"].agg(set).to_dict()
    assert seconds == {"RDR": {7}, "FSSL": {7}, "LPP": {0}, "Steps": {2}}


class Unchanged(RDR):
    pass


FORMS = {
    "behind": lambda model: Pipeline([("same", FunctionTransformer()), ("m", model)]),
    "unit length": lambda model: Pipeline([("unit", Normalizer()), ("m", model)]),
    "nested": lambda model: Pipeline([("m", Pipeline([("no", None), ("m", model)]))]),
    "before": lambda model: Pipeline([("m", model), ("same", FunctionTransformer())]),
    "passthrough": lambda model: Pipeline([("m", model), ("no", "passthrough")]),
}


@pytest.mark.parametrize(
    ("model", "name", "values"),
    [
        (RDR(), "alpha", [0.1, 1.0]),
        (FSSL(supervised=False), "mu", [30.0]),
        (LPP(), "n_components", [2, 4]),
    ],
)
def test_a_step_that_changes_nothing_changes_no_row(faces, model, name, values):
    methods = {"Alone": (model, {name: values})}
    for form, wrap in FORMS.items():
        prefix = "m__m__" if form == "nested" else "m__"
        methods[form] = wrap(model), {prefix + name: values}
    results = run_experiment(faces, methods, trials=1, dimensions=[3, 26]).set_index("method")
    rows = results.loc[:, "supervised":"own_class"].drop(columns=["params", "seconds"])
    for form in FORMS:
        assert_frame_equal(rows.loc[form].rename({form: "Alone"}), rows.loc["Alone"])


def test_a_subclass_and_a_grid_on_a_step_in_front_keep_the_whole_curve(faces):
    methods = {
        "Subclass": Unchanged(),
        "Other pipeline": type("Other", (Pipeline,), {})([("pca", PCA())]),
        "Behind PCA": (make_pipeline(PCA(), RDR()), {"pca__n_components": [28]}),
    }
    results = run_experiment(faces, methods, trials=1, dimensions=[3, 12], validate=False)
    assert results["dimension"].tolist() == [3, 12] * 3


def test_a_grid_behind_fixed_steps_builds_its_graph_once(faces):
    built = []
    steps = make_pipeline(Normalizer(), RDR(graph=lambda X, y: built.append(1) or knn_graph(X, y)))
    run_experiment(faces, {"m": (steps, {"rdr__alpha": [0.1, 1]})}, trials=1, validate=False)
    assert len(built) == 1


class Optional(TransformerMixin, BaseEstimator):
    """Keeps one feature for each class that `count` finds in y, or two without labels."""

    def __init__(self, count=None, supervised=None):
        self.count, self.supervised = count, supervised

    def fit(self, X, y=None):
        try:
            self.width_ = 2 if y is None else self.count(y)
        except TypeError:
            self.width_ = 2
        return self

    def transform(self, X):
        return X[:, : self.width_]


class Lazy(Normalizer):
    def fit(self, X, y=None):
        self.kept_ = {"labels": y}
        return self

    def transform(self, X):
        return X[:, : len(set(self.kept_["labels"]))]


class Rooted(LPP):
    def fit(self, X, y=None):
        return super().fit(np.sqrt(X), y)


def test_only_a_method_that_cannot_have_used_labels_is_unsupervised(faces):
    blind = [PCA(), Normalizer(), make_union(PCA(2), Normalizer()), Optional(lambda y: 3)]
    blind += [make_pipeline(PCA(20), LPP(supervised=False)), Rooted(supervised=False)]
    blind += [make_pipeline(LPP(supervised=False), Normalizer()), make_pipeline("passthrough")]
    lda = LinearDiscriminantAnalysis()
    others = [lda, RidgeClassifier(), SAIR(), Rooted(), make_union(PCA(2), lda)]
    others += [make_pipeline(lda, LPP(supervised=False)), make_pipeline(RDR(), PCA())]
    others += [make_pipeline(LPP(supervised=False), KNeighborsClassifier(1))]
    others += [Optional(lambda y: 1 + y[:9] @ np.arange(9) % 99, supervised=False)]
    methods = {str(k): method for k, method in enumerate(blind + others)}
    results = run_experiment(faces, methods, trials=1, validate=False).drop_duplicates("method")
    assert results["supervised"].tolist() == [False] * len(blind) + [True] * len(others)


@pytest.mark.parametrize(
    "model",
    [
        Optional(lambda y: len(np.unique(y))),
        Optional(lambda y: len(set(y))),
        Optional(lambda y: 6 if isinstance(y, np.ndarray) else 2),
        Optional(lambda y: 6 if np.any(y == 1) else 2),
        Lazy(),
    ],
)
def test_a_transformer_that_can_do_without_labels_still_gets_them(faces, model):
    (row,) = run_experiment(faces, {"Mine": model}, trials=1).itertuples()
    assert (row.dimension, row.supervised) == (6, True)


def test_functions_of_one_name_stay_apart_in_a_grid():
    first, second = (lambda X: X), (lambda X: -X)
    grid = [{"func": [first, second], "k": [1]}, {"func": [second], "k": [1, 2]}]
    assert Method(None, grid).points() == {
        "func=<lambda> k=1": {"func": first, "k": 1},
        "func=<lambda>#2 k=1": {"func": second, "k": 1},
        "func=<lambda>#2 k=2": {"func": second, "k": 2},
    }
