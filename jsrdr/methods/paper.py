"""The paper's own iteration for L1G-JSRDR, as we reconstruct equations (14) and (15)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jsrdr.methods.regression import Fit, Regression, Weights, row_weights
from jsrdr.numerics.linalg import EPS, falling_eigh, orthonormal, solver


class BlockSystem:
    """Equation (14): the minimum-norm E₁ and E₂ with SE₁ + ΔE₂ = XᵀDT, where S = XᵀDX.

    They are SY and ΔY for Y = (S² + Δ²)⁻¹XᵀDT. With fewer samples than pixels and K = XXᵀ,
    Y = Δ⁻²Xᵀ(XΔ⁻²Xᵀ + D⁻¹K⁻¹D⁻¹)⁻¹D⁻¹K⁻¹T, in which K⁻¹ is the same in every round.
    """

    def __init__(self, X: NDArray) -> None:
        self.X, self.squares = X, np.vecdot(X, X)
        self.inverse_kernel = None
        if len(X) < X.shape[1]:
            inverse = solver(X @ X.T, 1e-12 * self.squares.sum())(np.eye(len(X)))
            self.inverse_kernel = (inverse + inverse.T) / 2

    def solve(self, D: NDArray, delta: NDArray, T: NDArray) -> tuple[NDArray, NDArray]:
        X, D = self.X, D[:, None]
        # Δ is zero at the start when λ = α. A floor at the rounding error of S² stands in for the
        # pseudo-inverse.
        shift = delta**2 + EPS * (self.squares @ D) ** 2
        if self.inverse_kernel is None:
            S = X.T @ (D * X)
            Y = solver(S @ S.T, shift)(X.T @ (D * T))
        else:
            scaled = X / np.sqrt(shift)
            system = scaled @ scaled.T
            system *= D
            system *= D.T
            system += self.inverse_kernel
            Y = X.T @ (D * solver(system)(self.inverse_kernel @ T)) / shift[:, None]
        return X.T @ (D * (X @ Y)), delta[:, None] * Y


def iterate(
    problem: Regression, d: int, alpha: float, lam: float, random: np.random.RandomState
) -> Iterator[Fit]:
    """The fit after each round, from random Q and P with F = W and G = I."""
    m = problem.X.shape[1]
    # The first round reads only P: (14) and (15) overwrite Q before it is used.
    P = random.standard_normal((d, problem.Y.shape[1]))
    U, weights, G = problem.Y @ P.T, Weights(problem.W), np.ones(m)
    system = BlockSystem(problem.X)
    while True:
        E1, E2 = system.solve(weights.D, alpha * G - lam, weights.pool(U))
        curvatures, basis = falling_eigh(P @ P.T)
        # (15) is (E₁PPᵀ + E₂)((PPᵀ)² + I)⁻¹, and then its polar factor. Only the span matters, as
        # P absorbs any rotation, so the last factor is left out and any orthonormal basis serves.
        fit = problem.reconstruction_step(
            orthonormal(E1 @ basis * curvatures + E2 @ basis), weights
        )
        yield fit
        P, U, weights, G = fit.P, fit.U, fit.weights, row_weights(fit.Q)
