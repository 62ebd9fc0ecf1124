"""The paper's solver against its equations, written out with m × m matrices."""

import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist

from jsrdr import L1GJSRDR

READINGS = ["second", "both", "exact"]
SEED, DIMENSION = 5, 6


def naive_q(q_step, S, Delta, M, P):
    m, d = len(S), len(P)
    if q_step == "exact":
        system = np.kron(S, P @ P.T) + np.kron(Delta, np.eye(d))
        return np.linalg.solve(system, (M @ P.T).ravel()).reshape(m, d)
    E1, E2 = np.split(np.linalg.pinv(np.hstack([S, Delta])) @ M @ P.T, 2)
    if q_step == "second":
        return E2
    return np.hstack([E1, E2]) @ np.linalg.pinv(np.hstack([P @ P.T, np.eye(d)]))


def naive_fit(X, W, q_step, alpha, lam, rounds):
    """Q, and J after each round."""
    P = np.random.RandomState(SEED).standard_normal((DIMENSION, X.shape[1]))
    F, G, J = W, np.ones(X.shape[1]), []
    for _ in range(rounds):
        S, M = X.T @ np.diag(F.sum(axis=0)) @ X, X.T @ F.T @ X
        Q = linalg.polar(naive_q(q_step, S, np.diag(alpha * G - lam), M, P))[0]
        P = np.linalg.solve(Q.T @ S @ Q, Q.T @ M)
        lengths, rows = cdist(X, X @ Q @ P), np.linalg.norm(Q, axis=1)
        F, G = W / (2 * lengths), 1 / (2 * rows)
        J.append(np.sum(W * lengths) + alpha * rows.sum())
    return Q, J


@pytest.fixture(params=["distinct", "duplicate"])
def problem(request, faces):
    """X and a directed W, so that transposes matter."""
    X, y = faces[0].copy(), faces[1]
    if request.param == "duplicate":
        X[1] = X[0]
    return X, np.random.default_rng(0).random((len(X), len(X))) * (y[:, None] == y)


def fit(X, W, **options):
    model = L1GJSRDR(DIMENSION, solver="paper", supervised=False, tol=0, random_state=SEED)
    return model.set_params(graph=lambda X, y: W, **options).fit(X)


@pytest.mark.parametrize("q_step", READINGS)
@pytest.mark.parametrize(("alpha", "lam"), [(0.1, 0.01), (0, 0.001), (1, 5), (0.1, 0)])
def test_each_reading_follows_its_formula(problem, q_step, alpha, lam):
    model = fit(*problem, q_step=q_step, alpha=alpha, lam=lam, max_iter=3)
    Q, J = naive_fit(*problem, q_step, alpha, lam, 3)
    np.testing.assert_allclose(model.objective_, J, rtol=1e-5)
    assert linalg.subspace_angles(model.components_.T, Q).max() < 1e-3


@pytest.mark.parametrize("q_step", READINGS)
@pytest.mark.parametrize("alpha", [0.1, 0])
def test_where_delta_is_zero_each_reading_is_its_limit(problem, q_step, alpha):
    """At α = λ that is the first round, and at α = λ = 0 it is every round."""
    rounds = 1 if alpha else 3
    model = fit(*problem, q_step=q_step, alpha=alpha, lam=alpha, max_iter=rounds)
    Q, J = naive_fit(*problem, q_step, alpha, alpha - 1e-6, rounds)
    np.testing.assert_allclose(model.objective_, J, rtol=1e-3)
    assert linalg.subspace_angles(model.components_.T, Q).max() < 1e-2
