"""The paper's own iteration for L1G-JSRDR, under three readings of its lost (14) and (15).

Each round solves (13), SQPPᵀ + ΔQ = MPᵀ, for Q. Here S = XᵀDX, Δ = αG − λI and MPᵀ = XᵀDT.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dsyrk

from jsrdr.methods.regression import Fit, Regression, Weights, row_weights, sparse_objective
from jsrdr.numerics.linalg import EPS, falling_eigh, orthonormal, solver


class QStep:
    """The three readings, each a method that returns a matrix with Q's span.

    They work in the eigenbasis of PPᵀ, whose eigenvalues are the ``curvatures``. Only the span
    matters, since Q is made orthonormal next and P absorbs any rotation. Where Δ is zero, as in
    the first round if α = λ, each gives the limit of that span as Δ tends to zero.
    """

    def __init__(self, problem: Regression) -> None:
        self.X = X = problem.X
        self.squares, self.kernel = np.vecdot(X, X), None
        if len(X) < X.shape[1]:
            self.kernel = X @ X.T if problem.gram is None else problem.gram
            inverse = solver(self.kernel, 1e-12 * self.squares.sum())(np.eye(len(X)))
            self.inverse_kernel = (inverse + inverse.T) / 2

    def second(self, D: NDArray, delta: NDArray, T: NDArray, curvatures: NDArray) -> NDArray:
        """The second block, ΔY. A multiple of I does not change a span, however small it is."""
        Y = self._least_norm(D, delta, T)
        return delta[:, None] * Y if delta.any() else Y

    def both(self, D: NDArray, delta: NDArray, T: NDArray, curvatures: NDArray) -> NDArray:
        """The Q for which QPPᵀ and Q come closest to the blocks SY and ΔY."""
        Y = self._least_norm(D, delta, T)
        first_block = self.X.T @ (D[:, None] * (self.X @ Y))
        return first_block * curvatures + delta[:, None] * Y

    def exact(self, D: NDArray, delta: NDArray, T: NDArray, curvatures: NDArray) -> NDArray:
        """The solution of (13) itself: (σS + Δ)⁻¹XᵀDt for each curvature σ and column t of T.

        With S = BᵀB that is Δ⁻¹Bᵀ(σBΔ⁻¹Bᵀ + I)⁻¹√Dt, so one eigendecomposition serves every σ.
        """
        root = np.sqrt(D)[:, None]
        B, targets = root * self.X, root * T
        if len(B) > B.shape[1]:  # a square B with the same S is smaller
            basis, B = np.linalg.qr(B)
            targets = basis.T @ targets
        # Δ is inverted, so it is kept above the rounding error of σS.
        smallest = 1e-12 * (self.squares @ D) * curvatures[0]
        scaled = B / np.where(np.abs(delta) < smallest, smallest, delta)
        values, vectors = np.linalg.eigh(scaled @ B.T)
        return scaled.T @ (vectors @ (vectors.T @ targets / (np.outer(values, curvatures) + 1)))

    def _least_norm(self, D: NDArray, delta: NDArray, T: NDArray) -> NDArray:
        """Y = (S² + Δ²)⁻¹XᵀDT. The E₁ and E₂ of least norm with SE₁ + ΔE₂ = XᵀDT are SY and ΔY.

        With fewer samples than pixels and K = XXᵀ, Y = Δ⁻²XᵀD(DXΔ⁻²XᵀD + K⁻¹)⁻¹K⁻¹T, in which
        K⁻¹ is the same in every round.
        """
        X, D = self.X, D[:, None]
        # A floor at the rounding error of S² stands in for the pseudo-inverse where Δ is zero.
        shift = delta**2 + EPS * (self.squares @ D) ** 2
        if self.kernel is None:
            S = X.T @ (D * X)
            return solver(S @ S.T, shift)(X.T @ (D * T))
        if np.ptp(shift) == 0:  # as in the first round, where G = I
            H = self.kernel * (D / shift[0]) * D.T + self.inverse_kernel
        else:
            scaled = X * shift**-0.5
            scaled *= D
            # One BLAS call gives scaled @ scaled.T + K⁻¹, in the one triangle that solver reads.
            H = dsyrk(1, scaled.T, beta=1, c=self.inverse_kernel.T, trans=True, lower=True).T
        B = D * solver(H)(self.inverse_kernel @ T)
        return (B.T @ X / shift).T


def iterate(
    problem: Regression,
    q_step: Callable[[NDArray, NDArray, NDArray, NDArray], NDArray],
    d: int,
    alpha: float,
    lam: float,
    random: np.random.RandomState,
) -> Iterator[tuple[Fit, float]]:
    """The fit and its objective after each round, from random Q and P with F = W and G = I."""
    # The first round reads only P: the Q step overwrites Q before it is used.
    P = random.standard_normal((d, problem.targets.Y.shape[1]))
    U, PPt = problem.targets.Y @ P.T, P @ P.T
    weights, G = Weights(problem.W), np.ones(problem.X.shape[1])
    while True:
        curvatures, basis = falling_eigh(PPt)
        span = q_step(weights.D, alpha * G - lam, weights.pool(U @ basis), curvatures)
        fit = problem.reconstruction_step(orthonormal(span), weights)
        yield fit, sparse_objective(fit, alpha)
        U, PPt, weights, G = fit.U, fit.PPt, fit.weights, row_weights(fit.Q)
