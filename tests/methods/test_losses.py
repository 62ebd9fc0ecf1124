import numpy as np
import pytest
from scipy import linalg
from scipy.optimize import approx_fprime, minimize
from scipy.spatial.distance import cdist
from sklearn.base import clone

from jsrdr import L1GJSRDR, RDR, SAIR

DESCENT = L1GJSRDR(4, alpha=0.1, whiten=False, graph="knn", max_iter=4)
PAPER = L1GJSRDR(4, alpha=0.1, lam=0.001, solver="paper", max_iter=4, random_state=0)
MODELS = [DESCENT, PAPER, RDR(4, alpha=0.1), SAIR(4)]


def cauchy(lengths):
    return np.log1p(lengths**2), 2 * lengths / (1 + lengths**2)


def quartic(lengths):
    return lengths**4, 4 * lengths**3


def fitted(model, faces, **options):
    return clone(model).set_params(**options).fit(*faces)


@pytest.mark.parametrize("model", MODELS[:3], ids=repr)
def test_the_objective_is_the_users_own(faces, model):
    model = fitted(model, faces, loss=cauchy)
    X, Q, P = faces[0], model.components_.T, model.reconstruction_
    penalty = np.sum(P**2) if isinstance(model, RDR) else np.linalg.norm(Q, axis=1).sum()
    expected = np.sum(model.graph_.toarray() * cauchy(cdist(X, X @ Q @ P))[0]) + 0.1 * penalty
    assert model.objective_[-1] == pytest.approx(expected, rel=1e-7)


def test_sair_finds_the_minimum_that_a_general_optimiser_does(faces):
    X, Y = faces[0], faces[1][:, None] == np.unique(faces[1])

    def objective_and_gradient(flat):
        B, b = np.split(flat.reshape(-1, 5), [-1])
        residuals = X @ B + b - Y
        squares = np.sum(residuals**2, axis=1, keepdims=True)
        pull = 2 * residuals / (1 + squares)
        gradient = np.vstack([X.T @ pull + 0.6 * B, pull.sum(axis=0)])
        return np.log1p(squares).sum() + 0.3 * np.sum(B**2), gradient.ravel()

    best = minimize(objective_and_gradient, np.zeros(5 * X.shape[1] + 5), jac=True, method="CG")
    model = SAIR(alpha=0.3, loss=cauchy, max_iter=500, tol=1e-12).fit(*faces)
    assert model.objective_[-1] == pytest.approx(best.fun, rel=1e-6)


@pytest.mark.parametrize("loss", [cauchy, quartic])
def test_the_descent_never_rises_and_ends_at_the_best_p(faces, loss):
    model = fitted(DESCENT, faces, loss=loss, alpha=1e-3, max_iter=60, tol=0)
    X, W, Z = faces[0], model.graph_.toarray(), model.transform(faces[0])

    def total(flat):
        return np.sum(W * loss(cdist(X, Z @ flat.reshape(4, -1)))[0])

    assert (np.diff(model.objective_) <= 0).all()
    assert np.abs(approx_fprime(model.reconstruction_.ravel(), total)).max() < 1e-3


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_loss_may_work_in_place(faces, model):
    def squared(lengths):
        slopes = 2 * lengths
        lengths **= 2
        return lengths, slopes

    own, named = fitted(model, faces, loss=squared), fitted(model, faces, loss="squared")
    np.testing.assert_array_equal(own.components_, named.components_)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_loss_below_zero_still_stops(faces, model):
    model = fitted(model, faces, loss=lambda r: (r - 1000, np.ones_like(r)), tol=1e-3)
    assert model.n_iter_ == 2


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_loss_that_is_flat_for_most_samples_gives_a_sound_fit(faces, model):
    def capped(lengths):
        cap = np.quantile(lengths, 0.1)
        return np.minimum(lengths, cap), lengths <= cap

    Qt = fitted(model, faces, loss=capped).components_
    np.testing.assert_allclose(linalg.svdvals(Qt), 1, atol=1e-8)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (lambda r: r, "a pair"),
        (lambda r: None, "a pair"),
        (lambda r: (r.sum(), r), "shape"),
        (lambda r: (r, r[:, None]), "shape"),
        (lambda r: (r * np.nan, r), "value is nan"),
        (lambda r: (r, r * np.inf), "slope inf"),
        (lambda r: (r, -r), "slope -"),
        (lambda r: (r, 0 * r), "slope 0 at every residual"),
        ("cauchy", "'l21' or 'squared' or a function"),
    ],
)
def test_a_faulty_loss_is_named(faces, loss, message):
    with pytest.raises(ValueError, match=f"loss .*{message}"):
        RDR(4, loss=loss).fit(*faces)
