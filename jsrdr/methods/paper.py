"""The paper's own iteration for L1G-JSRDR, as we reconstruct equations (14) and (15)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jsrdr.methods.regression import Fit, Regression, Weights, row_weights, sparse_objective
from jsrdr.numerics.linalg import EPS, falling_eigh, orthonormal, solver


class BlockSystem:
    """Equation (14): the minimum-norm E₁ and E₂ with SE₁ + ΔE₂ = XᵀDT, where S = XᵀDX.

    They are SY and ΔY for Y = (S² + Δ²)⁻¹XᵀDT. With fewer samples than pixels and K = XXᵀ,
    Y = Δ⁻²XᵀDB for B = (DXΔ⁻²XᵀD + K⁻¹)⁻¹K⁻¹T, in which K⁻¹ is the same in every round.
    """

    def __init__(self, problem: Regression) -> None:
        self.X = X = problem.X
        self.squares, self.kernel = np.vecdot(X, X), None
        if len(X) < X.shape[1]:
            self.kernel = X @ X.T if problem.gram is None else problem.gram
            inverse = solver(self.kernel, 1e-12 * self.squares.sum())(np.eye(len(X)))
            self.inverse_kernel = (inverse + inverse.T) / 2

    def solve(self, D: NDArray, delta: NDArray, T: NDArray) -> tuple[NDArray, NDArray]:
        X, D = self.X, D[:, None]
        # Δ is zero at the start when λ = α. A floor at the rounding error of S² stands in for the
        # pseudo-inverse.
        shift = delta**2 + EPS * (self.squares @ D) ** 2
        if self.kernel is None:
            S = X.T @ (D * X)
            Y = solver(S @ S.T, shift)(X.T @ (D * T))
            return S @ Y, delta[:, None] * Y
        if np.ptp(shift) == 0:  # as in the first round, where G = I
            H = self.kernel / shift[0]
        else:
            scaled = X / np.sqrt(shift)
            H = scaled @ scaled.T
        H *= D
        H *= D.T
        B = solver(H + self.inverse_kernel)(self.inverse_kernel @ T)
        return X.T @ (H @ B), (delta / shift)[:, None] * (X.T @ (D * B))


def iterate(
    problem: Regression,
    system: BlockSystem,
    d: int,
    alpha: float,
    lam: float,
    random: np.random.RandomState,
) -> Iterator[tuple[Fit, float]]:
    """The fit and its objective after each round, from random Q and P with F = W and G = I."""
    # The first round reads only P: (14) and (15) overwrite Q before it is used.
    P = random.standard_normal((d, problem.targets.Y.shape[1]))
    U, PPt = problem.targets.Y @ P.T, P @ P.T
    weights, G = Weights(problem.W), np.ones(problem.X.shape[1])
    while True:
        # (15) is (E₁PPᵀ + E₂)((PPᵀ)² + I)⁻¹, and then its polar factor. Only the span matters, as
        # P absorbs any rotation. So work in the eigenbasis of PPᵀ, leave the last factor out, and
        # take any orthonormal basis.
        curvatures, basis = falling_eigh(PPt)
        E1, E2 = system.solve(weights.D, alpha * G - lam, weights.pool(U @ basis))
        fit = problem.reconstruction_step(orthonormal(E1 * curvatures + E2), weights)
        yield fit, sparse_objective(fit, alpha)
        U, PPt, weights, G = fit.U, fit.PPt, fit.weights, row_weights(fit.Q)
