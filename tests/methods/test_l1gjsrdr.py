import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.feature_selection import SelectFromModel

from jsrdr import L1GJSRDR, l1_graph, load_dataset
from jsrdr.methods.regression import Regression, Weights


def naive_objective(X, W, Q, P, alpha, power=1):
    return (W * cdist(X, X @ Q @ P) ** power).sum() + alpha * np.linalg.norm(Q, axis=1).sum()


def naive_paper_solver(X, W, d, alpha, lam, rounds, seed):
    """Equations (11) to (15) with dense matrices, a pseudo-inverse and the polar factor."""
    m = X.shape[1]
    P, F, G = np.random.RandomState(seed).standard_normal((d, m)), W, np.eye(m)
    for _ in range(rounds):
        S, M = X.T @ np.diag(F.sum(axis=0)) @ X, X.T @ F.T @ X
        E = np.linalg.pinv(np.hstack([S, alpha * G - lam * np.eye(m)]), 1e-12) @ M @ P.T
        E, H = np.hstack([E[:m], E[m:]]), np.hstack([P @ P.T, np.eye(d)])
        Q = linalg.polar(E @ H.T @ np.linalg.inv(H @ H.T))[0]
        P = np.linalg.solve(Q.T @ S @ Q, Q.T @ M)
        F, G = W / (2 * cdist(X, X @ Q @ P)), np.diag(1 / (2 * np.linalg.norm(Q, axis=1)))
        yield naive_objective(X, W, Q, P, alpha)


@pytest.mark.parametrize("solver", ["descent", "paper"])
@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize(
    "options", [{}, {"alpha": 0}, {"loss": "squared"}, {"n_features_to_select": 20}]
)
def test_the_objective_is_that_of_the_fitted_attributes(faces, solver, supervised, options):
    X, y = faces
    model = L1GJSRDR(8, solver=solver, supervised=supervised, random_state=0, **options).fit(X, y)
    Q, P, W = model.components_.T, model.reconstruction_, model.graph_.toarray()
    expected = naive_objective(X, W, Q, P, model.alpha, 2 if model.loss == "squared" else 1)
    assert model.objective_[-1] == pytest.approx(expected, rel=1e-7)
    assert len(model.objective_) == model.n_iter_
    np.testing.assert_allclose(Q.T @ Q, np.eye(8), atol=1e-10)
    np.testing.assert_allclose(W, l1_graph(X, y if supervised else None).toarray(), atol=1e-4)


@pytest.mark.parametrize(("alpha", "lam"), [(0.1, 0.01), (0.1, 0.1), (0, 0.001), (1, 5)])
@pytest.mark.parametrize("duplicate", [False, True])
def test_the_paper_solver_follows_the_papers_equations(faces, alpha, lam, duplicate):
    X, y = faces[0].copy(), faces[1]
    X[1] = X[0] if duplicate else X[1]
    options = {"solver": "paper", "max_iter": 3, "tol": 0, "random_state": 5, "graph": "knn"}
    model = L1GJSRDR(6, alpha=alpha, lam=lam, **options).fit(X, y)
    expected = list(naive_paper_solver(X, model.graph_.toarray(), 6, alpha, lam, 3, seed=5))
    np.testing.assert_allclose(model.objective_, expected, rtol=1e-4)


def test_the_update_formulas_match_numerical_gradients():
    rng = np.random.default_rng(0)
    X, Q, P = rng.normal(size=(9, 5)), rng.normal(size=(5, 2)), rng.normal(size=(2, 5))
    W = rng.random((9, 9)) * (rng.random((9, 9)) < 0.6)  # directed, so transposes matter
    problem = Regression.on_graph(X, sparse.csr_array(W), squared=False)
    fit = problem.evaluate(Q, P, X @ Q)
    numerical = approx_fprime(Q.ravel(), lambda q: naive_objective(X, W, q.reshape(5, 2), P, 0))
    np.testing.assert_allclose(2 * problem.gradient(fit).ravel(), numerical, atol=1e-4)

    F, best = fit.weights.F, problem.reconstruction_step(Q, Weights(fit.weights.F)).P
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
    model = L1GJSRDR(3, alpha=0.05, graph="knn", max_iter=3000, tol=1e-12).fit(X, y)
    Q, P, W = model.components_.T, model.reconstruction_, model.graph_.toarray()
    alive = model.feature_importances_ > 1e-2

    def on_manifold(rows):
        moved = Q.copy()
        moved[alive] = rows.reshape(-1, 3)
        return naive_objective(X, W, linalg.polar(moved)[0], P, 0.05)

    assert model.converged_
    assert np.abs(approx_fprime(Q[alive].ravel(), on_manifold)).max() < 2e-3


def test_converged_descent_is_sparse_and_well_below_the_paper_solver():
    faces = load_dataset("synthetic")
    X, y = faces.X[::5], faces.y[::5]
    ours = L1GJSRDR(alpha=1, max_iter=500).fit(X, y)
    theirs = L1GJSRDR(alpha=1, solver="paper", random_state=0).fit(X, y)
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


def test_selection_keeps_as_many_features_as_asked_and_the_useful_ones():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 10
    X = 0.3 * rng.normal(size=(300, 60))
    X[:, 20:30] += rng.normal(size=(10, 10))[y]
    selector = SelectFromModel(L1GJSRDR(6, n_features_to_select=12)).fit(X, y)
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
