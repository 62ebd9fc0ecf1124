import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.feature_selection import SelectFromModel

from jsrdr import L1GJSRDR, l1_graph
from jsrdr.datasets import make_faces
from jsrdr.methods.regression import Regression, Weights

PLAIN = {"edge_weights": "magnitude", "whiten": False}


def naive_objective(X, W, Q, P, alpha, power=1):
    return (W * cdist(X, X @ Q @ P) ** power).sum() + alpha * np.linalg.norm(Q, axis=1).sum()


@pytest.mark.parametrize("solver", ["descent", "paper"])
@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize(
    "options",
    [
        {},
        PLAIN,
        {"alpha": 0},
        {"loss": "squared"},
        {"n_features_to_select": 20},
        {"edge_weights": "positive"},
    ],
)
def test_the_objective_is_that_of_the_fitted_attributes(faces, solver, supervised, options):
    X, y = faces
    model = L1GJSRDR(8, solver=solver, supervised=supervised, random_state=0, **options).fit(X, y)
    Q, R = np.linalg.qr(model.components_.T)
    P, W = R @ model.reconstruction_, model.graph_.toarray()
    expected = naive_objective(X, W, Q, P, model.alpha, 2 if model.loss == "squared" else 1)
    assert model.objective_[-1] == pytest.approx(expected, rel=1e-7)
    assert len(model.objective_) == model.n_iter_


@pytest.mark.parametrize("options", [{"solver": "paper"}, PLAIN])
@pytest.mark.parametrize("supervised", [True, False])
def test_without_our_additions_q_is_orthonormal_and_w_is_the_l1_graph(faces, options, supervised):
    X, y = faces
    model = L1GJSRDR(8, supervised=supervised, max_iter=2, **options).fit(X, y)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(8), atol=1e-10)
    W = l1_graph(X, y if supervised else None)
    np.testing.assert_allclose(model.graph_.toarray(), W.toarray(), atol=1e-4)


def test_without_labels_the_default_has_none_of_our_additions(faces):
    default, plain = (L1GJSRDR(8, supervised=False, **o).fit(faces[0]) for o in ({}, PLAIN))
    np.testing.assert_array_equal(default.components_, plain.components_)


def test_whitening_evens_out_the_differences_between_neighbours(faces):
    X, y = faces
    model = L1GJSRDR(8).fit(X, y)
    assert set(model.graph_.data) == {1}
    first, second = model.graph_.nonzero()
    Q, R = np.linalg.qr(model.components_.T)
    scatter = np.cov(((X[first] - X[second]) @ Q).T)
    scatter = scatter / np.diag(scatter).mean() + 0.1 * np.eye(8)
    np.testing.assert_allclose(R.T @ scatter @ R, np.eye(8), atol=1e-9)


def test_one_photo_a_person_repeated_leaves_nothing_to_whiten(faces):
    model = L1GJSRDR().fit(faces[0][:5].repeat(3, axis=0), np.arange(5).repeat(3))
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(5), atol=1e-10)


def test_the_update_formulas_match_numerical_gradients():
    rng = np.random.default_rng(0)
    X, Q, C = rng.normal(size=(9, 5)), rng.normal(size=(5, 2)), rng.normal(size=(9, 2)) / 3
    W = rng.random((9, 9)) * (rng.random((9, 9)) < 0.6)  # directed, so transposes matter
    problem = Regression.on_graph(X, sparse.csr_array(W))
    fit, P = problem.evaluate(Q, C, X @ Q), C.T @ X
    numerical = approx_fprime(Q.ravel(), lambda q: naive_objective(X, W, q.reshape(5, 2), P, 0))
    np.testing.assert_allclose(2 * problem.gradient(fit).ravel(), numerical, atol=1e-4)

    F = fit.weights.F
    best = problem.reconstruction(problem.reconstruction_step(Q, Weights(F)))
    slope = approx_fprime(
        best.ravel(), lambda p: naive_objective(X, F.toarray(), Q, p.reshape(2, 5), 0, power=2)
    )
    np.testing.assert_allclose(slope, 0, atol=1e-4)


@given(st.integers(0, 999), st.sampled_from([0, 0.01, 1, 100]), st.integers(4, 30))
def test_descent_never_raises_the_objective(seed, alpha, m):
    X = np.random.default_rng(seed).random((15, m))
    model = L1GJSRDR(3, alpha=alpha, max_iter=15, tol=0).fit(X, np.arange(15) % 3)
    assert (np.diff(model.objective_) <= 0).all()


def test_descent_ends_at_a_stationary_point(faces):
    X, y = faces
    model = L1GJSRDR(3, alpha=0.05, graph="knn", whiten=False, max_iter=3000, tol=1e-12).fit(X, y)
    Q, P, W = model.components_.T, model.reconstruction_, model.graph_.toarray()
    alive = model.feature_importances_ > 1e-2

    def on_manifold(rows):
        moved = Q.copy()
        moved[alive] = rows.reshape(-1, 3)
        return naive_objective(X, W, linalg.polar(moved)[0], P, 0.05)

    assert model.converged_
    assert np.abs(approx_fprime(Q[alive].ravel(), on_manifold)).max() < 2e-3


def test_converged_descent_is_sparse_and_well_below_the_paper_solver():
    faces = make_faces(10, 6, (16, 16), random_state=0)
    X, y = faces.X, faces.y
    ours = L1GJSRDR(alpha=1, max_iter=500, **PLAIN).fit(X, y)
    theirs = L1GJSRDR(alpha=1, lam=0.1, solver="paper", random_state=0).fit(X, y)
    assert ours.converged_
    assert ours.objective_[-1] < 0.85 * theirs.objective_[-1]
    assert np.mean(ours.feature_importances_ < 1e-3 * ours.feature_importances_.max()) >= 0.4


def test_features_are_uncorrelated_with_falling_variance(faces):
    covariance = np.cov(L1GJSRDR(8).fit_transform(*faces).T)
    np.testing.assert_allclose(covariance, np.diag(np.sort(np.diag(covariance))[::-1]), atol=1e-12)


def test_without_supervision_labels_change_nothing(faces):
    X, y = faces
    first = L1GJSRDR(5, supervised=False).fit(X)
    np.testing.assert_array_equal(
        first.components_, L1GJSRDR(5, supervised=False).fit(X, y).components_
    )


@pytest.mark.parametrize("options", [{}, PLAIN])
def test_selection_keeps_as_many_features_as_asked_and_the_useful_ones(options):
    rng = np.random.default_rng(0)
    y = np.arange(300) % 10
    X = 0.3 * rng.normal(size=(300, 60))
    X[:, 20:30] += rng.normal(size=(10, 10))[y]
    selector = SelectFromModel(L1GJSRDR(6, n_features_to_select=12, **options)).fit(X, y)
    kept = np.flatnonzero(selector.estimator_.feature_importances_)
    assert len(kept) == 12
    assert np.isin(kept, range(20, 30)).sum() >= 8
    assert set(selector.get_support(indices=True)) <= set(kept)


@pytest.mark.parametrize("solver", ["descent", "paper"])
def test_many_pixels_need_no_pixel_by_pixel_matrix(solver):
    X, y = np.random.default_rng(0).random((30, 20_000)), np.arange(30) % 3
    tracemalloc.start()
    L1GJSRDR(5, solver=solver, graph="knn", max_iter=2).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * X.nbytes
