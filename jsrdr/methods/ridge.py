"""The robust regression with a ridge on P, which RDR and SAIR solve and the descent starts from."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jsrdr.methods.regression import Regression, Targets, Weights
from jsrdr.numerics.linalg import (
    RANK_TOLERANCE,
    Ridge,
    column_signs,
    falling_eigh,
    orthonormal,
    probe,
)

# The closed form's eigenvectors come from subspace iteration with at least this many spare
# columns.
SPARE_COLUMNS = 30


class RidgeFit(NamedTuple):
    """The targets are close to xQP + intercept."""

    Q: NDArray
    P: NDArray
    intercept: NDArray


def closed_form(
    problem: Regression,
    weights: Weights,
    ridge: float,
    d: int,
    start: NDArray | None = None,
    tol: float = 0.01,
) -> tuple[NDArray, NDArray]:
    """An orthonormal basis Q of the top d solutions of MMᵀq = η(S + ridge · I)q, in order.

    They are (S + ridge · I)⁻¹MV, where V holds the top eigenvectors of Mᵀ(S + ridge · I)⁻¹M.
    V is returned too, as the ``start`` for a nearby problem. The search for V stops when no
    eigenvalue moves by more than the share ``tol``.
    """
    X, targets = problem.X, problem.targets
    system = Ridge(X, weights.D, gram=problem.gram).factor(ridge)
    n, width = targets.L.shape
    size = d + max(SPARE_COLUMNS, d // 2)
    exact = 3 * size >= width  # then one pass over everything costs no more than iterating
    V = targets.transposed_times(probe(n, size)) if start is None else start
    previous = np.zeros(d)
    for _ in range(100):
        pooled = weights.pool(targets.L if exact else targets.times(orthonormal(V)))
        fitted = system.fitted(pooled)
        values, rotation = falling_eigh(pooled.T @ (weights.D[:, None] * fitted))
        V = targets.transposed_times(weights.F @ (fitted @ rotation[:, :size]))
        present = values[:d] > RANK_TOLERANCE**2 * values[0]
        moved = np.abs(values[:d] - previous) > tol * values[:d]
        if exact or not (moved & present).any():
            break
        previous = values[:d]
    A = system.regress(weights.pool(targets.times(V[:, :d])))
    if not present.all():
        # M has fewer than d directions. Any others serve, so take arbitrary ones in the samples'
        # span. The strongest there would swamp the features with what varies most, such as light.
        A[:, ~present] = system.regress(X @ probe(X.shape[1], int((~present).sum())))
    return orthonormal(A), V


def ridge_rounds(
    problem: Regression, d: int, alpha: float, intercept: bool = False
) -> Iterator[tuple[RidgeFit, float]]:
    """Minimise loss + alpha‖P‖² by reweighting the closed form, from F = W.

    Yields each round's fit and objective. An ``intercept`` is for a diagonal W: centring by the
    weighted means removes it.
    """
    X, Y = problem.X, problem.targets.Y
    weights, V = Weights(problem.W), None
    x_mean, y_mean = np.zeros(X.shape[1]), np.zeros(Y.shape[1])
    while True:
        if intercept:
            share = weights.D / weights.D.sum()
            x_mean, y_mean = share @ X, share @ Y
            problem = replace(problem, X=X - x_mean, targets=Targets(Y - y_mean), gram=None)
        Q, V = closed_form(problem, weights, alpha, d, V)
        fit = problem.reconstruction_step(Q * column_signs(Q), weights, alpha)
        P, weights = problem.reconstruction(fit), fit.weights
        yield RidgeFit(fit.Q, P, y_mean - x_mean @ fit.Q @ P), fit.loss + alpha * np.trace(fit.PPt)
