"""One suite for all five transformers: scikit-learn's conventions, awkward arrays and bad input."""

import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

from jsrdr import FSSL, L1GJSRDR, LPP, RDR, SAIR
from jsrdr.datasets import make_faces

MODELS = [L1GJSRDR(), L1GJSRDR(solver="paper", random_state=0), RDR(), FSSL(), LPP(), SAIR()]
UNSUPERVISED = [method(supervised=False) for method in (L1GJSRDR, RDR, FSSL, LPP)]
FACES = make_faces(4, 9, (10, 10), random_state=0)
X, y = np.round(FACES.X * (255 / FACES.X.max())), FACES.y


@pytest.fixture(params=MODELS, ids=repr)
def model(request):
    return clone(request.param)


@checks.parametrize_with_checks(MODELS + UNSUPERVISED)
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_dataframe_column_names_consistency,
    ],
)
def test_data_frames_and_feature_names_work(model, check):
    check(type(model).__name__, model)


def test_a_parallel_grid_search_equals_a_serial_one_and_pickles(model):
    pipeline = make_pipeline(model, KNeighborsClassifier(1))
    grid = {f"{pipeline.steps[0][0]}__n_components": [2, 3]}
    with parallel_config("threading"):  # The runner's tests send the methods to other processes.
        serial, parallel = (
            GridSearchCV(pipeline, grid, cv=3, n_jobs=jobs, error_score="raise").fit(X, y)
            for jobs in (1, 2)
        )
    assert parallel.best_score_ == serial.best_score_ > 0.25
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(parallel)).predict(X), serial.predict(X)
    )


FORMS = {
    "uint8": lambda: (X.astype(np.uint8), y),
    "float32": lambda: (X.astype(np.float32), y),
    "huge": lambda: (X * 2.0**900, y),
    "tiny": lambda: (X * 2.0**-900, y),
    "Fortran": lambda: (np.asfortranarray(X), y),
    "read-only": lambda: (np.broadcast_to(X, X.shape), np.broadcast_to(y, y.shape)),
    "frame": lambda: (pd.DataFrame(X), pd.Series(y, index=np.arange(len(y))[::-1])),
    "strings": lambda: (X, [f"person {k}" for k in y]),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_an_array_changes_nothing_and_is_not_changed(model, form):
    samples, labels = FORMS[form]()
    before = np.array(samples)
    features = clone(model).fit_transform(samples, labels)
    np.testing.assert_allclose(features, model.fit_transform(X, y), atol=1e-4)
    np.testing.assert_array_equal(samples, before)


def test_the_order_of_the_samples_changes_nothing(model):
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = clone(model).fit(X[order], y[order])
    np.testing.assert_allclose(shuffled.transform(X), model.fit_transform(X, y), atol=1e-3)


@pytest.mark.parametrize(("n", "m"), [(16, 3000), (1200, 8), (40, 40)])
@pytest.mark.parametrize("graph", ["l1", "knn"])
def test_degenerate_samples_leave_separable_classes_separable(model, n, m, graph):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.minimum(np.arange(2 * n) % 4, 2))
    samples = (rng.random((3, m)) + 3 * np.eye(3, m))[labels] + 0.02 * rng.normal(size=(2 * n, m))
    samples[:, -1], samples[:, -2] = 1, 0
    train, known = samples[:n].copy(), labels[:n].copy()
    train[0], known[0] = train[1], known[1]  # a duplicate
    train[2] = 0  # an all-black image
    train[3], known[3] = rng.random(m), 9  # a class of one
    if hasattr(model, "graph"):
        model.set_params(graph=graph, n_components=3 if isinstance(model, FSSL) else None)
    pipeline = make_pipeline(model, KNeighborsClassifier(1)).fit(train, known)
    assert pipeline.score(samples[n:], labels[n:]) >= 0.95


def test_the_default_dimension_fits_the_data(model):
    assert model.fit(X, y).n_components_ <= 24
    low_rank = np.random.default_rng(0).random((36, 2)) @ X[:2]
    assert model.fit(low_rank, y).n_components_ <= 2


@pytest.mark.parametrize(
    ("parameters", "samples", "labels", "message"),
    [
        ({}, np.where(X > 200, np.nan, X), y, "NaN"),
        ({}, np.where(X > 200, np.inf, X), y, "infinity"),
        ({}, X, y[1:], "36 samples but y has 35"),
        ({}, X, np.arange(36), "only 1 sample"),
        ({}, X, None, "requires y"),
        ({}, 0 * X, y, "all zeros"),
        ({"normalize": False}, 1e200 * X, y, "Rescale X"),
        ({"n_components": 37}, X, y, "n_components=37 is more than these data allow"),
        ({"n_components": 10**12}, X, y, "more than these data allow"),
        ({"n_components": 0}, X, y, "n_components must be"),
        ({"n_components": 2.5}, X, y, "n_components must be"),
        ({"normalize": "no"}, X, y, "normalize must be"),
    ],
)
def test_bad_input_is_named(model, parameters, samples, labels, message):
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(samples, labels)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (L1GJSRDR(alpha=-1), "alpha must be"),
        (L1GJSRDR(lam=np.nan), "lam must be"),
        (L1GJSRDR(solver="newton"), "'descent' or 'paper', got 'newton'"),
        (L1GJSRDR(graph_penalty=5), "no edges"),
        (L1GJSRDR(n_features_to_select=101), "more than X's 100"),
        (L1GJSRDR(9, n_features_to_select=8), "n_features_to_select is 8"),
        (RDR(max_iter=None), "max_iter must be"),
        (RDR(graph=np.eye(36)), "graph must be"),
        (RDR(graph=lambda X, y: np.eye(3)), "36 × 36"),
        (RDR(graph=lambda X, y: -np.eye(36)), "negative"),
        (FSSL(mu=0), "mu must be"),
        (LPP(variance=99), "variance must be"),
    ],
)
def test_a_parameter_out_of_range_is_named(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y)


def test_verbose_shows_progress(capsys):
    L1GJSRDR(max_iter=3, tol=0, verbose=True).fit(X, y)
    shown = capsys.readouterr().err
    assert "L1 graph: 100%" in shown
    assert "3/3" in shown
