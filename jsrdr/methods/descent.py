"""Our solver for L1G-JSRDR: descent on the matrices with orthonormal columns."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jsrdr.methods.regression import Fit, Regression, Weights, row_weights, sparse_objective
from jsrdr.methods.ridge import closed_form
from jsrdr.numerics.linalg import Ridge, falling_eigh, orthonormal, row_lengths

# The ridge of the closed form that the descent starts from, for rows of unit length, and how
# settled its eigenvalues must be. A more exact start recognises no better.
START_RIDGE, START_TOL = 0.01, 0.3
# Columns whose curvatures lie within this factor share a factorisation.
CURVATURE_BAND = 8.0
# A step shorter than 2 to the minus this is no step.
MAX_HALVINGS = 20


def start(problem: Regression, d: int, ridge: float) -> NDArray:
    """Q by RDR's closed form with F = W, whatever the loss. The ridge is for unit-length rows."""
    ridge *= problem.targets.squares.mean()
    return closed_form(problem, Weights(problem.W), ridge, d, tol=START_TOL)[0]


def direction(problem: Regression, fit: Fit, alpha: float) -> NDArray:
    """−K⁻¹(SQPPᵀ + αGQ − MPᵀ − QΛ), where K is near the Hessian of the reweighted objective.

    In the eigenbasis of PPᵀ the Hessian is σS + αG for a column with eigenvalue σ.
    """
    Q, G = fit.Q, row_weights(fit.Q)
    shrinkage = alpha * G[:, None] * Q
    gradient = problem.gradient(fit) + shrinkage - Q @ (Q.T @ shrinkage)  # Λ = αQᵀGQ
    curvatures, basis = falling_eigh(fit.PPt)
    least = 1e-8 * curvatures[0] if curvatures[0] > 0 else 1.0  # P may be zero
    curvatures = np.maximum(curvatures, least)
    step, system, first = gradient @ basis, Ridge(problem.X, fit.weights.D, G), 0
    while first < len(curvatures):
        last = int((curvatures >= curvatures[first] / CURVATURE_BAND).sum())
        middle = np.sqrt(curvatures[first] * curvatures[last - 1])
        sigma = max(middle, curvatures[first] / 2)
        step[:, first:last] = system.factor(alpha / sigma).solve(step[:, first:last]) / sigma
        first = last
    return -step @ basis.T


def step(problem: Regression, fit: Fit, alpha: float) -> Fit:
    """The next fit, whose objective is no higher."""
    before = sparse_objective(fit, alpha)
    for trial in _trials(problem, fit, alpha):
        if sparse_objective(trial, alpha) <= before:
            return trial
    return fit


def _trials(problem: Regression, fit: Fit, alpha: float) -> Iterator[Fit]:
    """Ever shorter steps from this fit.

    Any orthonormal basis serves as the polar factor: they differ by a rotation that P absorbs.
    """
    if alpha == 0:  # the Hessian is singular, but the closed form is then the exact minimiser
        Q, _ = closed_form(problem, fit.weights, 0.0, fit.Q.shape[1])
        yield problem.reconstruction_step(Q, fit.weights)
    else:
        move = direction(problem, fit, alpha)
        for k in range(MAX_HALVINGS):
            yield problem.reconstruction_step(orthonormal(fit.Q + move / 2**k), fit.weights)
    # Under a loss that grows faster than the square, the step in P can be too long as well.
    move = problem.reconstruction_step(fit.Q, fit.weights).C - fit.C
    for k in range(MAX_HALVINGS):
        yield problem.evaluate(fit.Q, fit.C + move / 2**k, fit.Z)


def descend(problem: Regression, Q: NDArray, alpha: float) -> Iterator[tuple[Fit, float]]:
    """The fit and its objective after each step from this Q."""
    fit = problem.reconstruction_step(Q, Weights(problem.W))
    while True:
        fit = step(problem, fit, alpha)
        yield fit, sparse_objective(fit, alpha)


def select_features(problem: Regression, Q: NDArray, count: int) -> NDArray:
    """The ``count`` features that outlast the others as α rises.

    α grows at each step that leaves most rows of Q alive, and dead rows are dropped for good, so
    the whole path costs less than one fit to convergence.
    """
    kept = np.arange(problem.X.shape[1])
    fit = problem.reconstruction_step(Q, Weights(problem.W))
    alpha = 0.1 * abs(fit.loss) / row_lengths(fit.Q).sum() + 1e-6
    for _ in range(300):
        if len(kept) <= count:
            break
        fit = step(problem, fit, alpha)
        lengths = row_lengths(fit.Q)
        alive = max(count, int((lengths > 0.02 * lengths.max()).sum()))
        if alive > 0.9 * len(kept):
            alpha *= 1.3
        if alive < len(kept):
            rows = np.sort(np.argsort(-lengths, kind="stable")[:alive])
            problem, kept = problem.on_features(rows), kept[rows]
            fit = problem.reconstruction_step(orthonormal(fit.Q[rows]), fit.weights)
    return np.sort(kept[np.argsort(-row_lengths(fit.Q), kind="stable")[:count]])
