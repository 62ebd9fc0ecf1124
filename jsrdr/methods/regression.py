"""The robust low-rank regression that L1G-JSRDR, RDR and SAIR share.

    loss = Σᵢⱼ Wᵢⱼ ‖yᵢ − xⱼQP‖   with QᵀQ = I

The targets Y are the samples themselves for the graph methods, and the labels for SAIR.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jsrdr.numerics.linalg import (
    RANK_TOLERANCE,
    Ridge,
    falling_eigh,
    orthonormal,
    probe,
    row_lengths,
    solver,
)

# Reweighting divides by lengths, which are kept above this share of their natural size.
FLOOR = 1e-6
# The closed form's eigenvectors come from subspace iteration with at least this many spare
# columns.
SPARE_COLUMNS = 30


def _edge_products(A: NDArray, B: NDArray, starts: NDArray, columns: NDArray) -> NDArray:
    """The entries of ABᵀ on the edges of a CSR matrix."""
    products = np.empty(len(columns))
    for i in range(len(A)):
        for edge in range(starts[i], starts[i + 1]):
            j, total = columns[edge], 0.0
            for k in range(A.shape[1]):
                total += A[i, k] * B[j, k]
            products[edge] = total
    return products


@cache
def _compiled_edge_products() -> Any:
    from jsrdr.numerics.compiled import kernel  # importing Numba is left until it is needed

    return kernel(_edge_products)


@dataclass(frozen=True)
class Weights:
    """A weighted least-squares problem, Σ Fᵢⱼ‖yᵢ − xⱼQP‖², that stands in for the loss."""

    F: sparse.csr_array

    @cached_property
    def D(self) -> NDArray:
        """F's column sums. F is not symmetric, even where W is."""
        return self.F.sum(axis=0)

    def pool(self, A: NDArray) -> NDArray:
        """D⁻¹FᵀA: for each input, the weighted mean of A over its targets."""
        return self.F.T @ A / self.D[:, None]


@dataclass(frozen=True)
class Fit:
    """Q and P, with the products and the loss that every solver needs next."""

    Q: NDArray
    P: NDArray
    Z: NDArray  # XQ
    U: NDArray  # YPᵀ
    loss: float
    weights: Weights  # reweighted at this Q and P
    intercept: NDArray | float = 0.0


@dataclass(frozen=True)
class Regression:
    """Inputs X, targets Y, and W with a row for each target and a column for each input."""

    X: NDArray
    Y: NDArray
    W: sparse.csr_array
    squared: bool  # square each residual length, so that nothing is reweighted

    @classmethod
    def on_graph(cls, X: NDArray, W: sparse.csr_array, squared: bool) -> "Regression":
        """Reconstruct each sample from its neighbours. Nobody's neighbour is no input."""
        used = W.sum(axis=0) > 0
        return cls(X, X, W, squared) if used.all() else cls(X[used], X, W[:, used], squared)

    @cached_property
    def squares(self) -> NDArray:
        return np.vecdot(self.Y, self.Y)

    def evaluate(self, Q: NDArray, P: NDArray, Z: NDArray) -> Fit:
        """Measure the residuals, on W's edges alone and in d dimensions, and reweight."""
        W, U = self.W, self.Y @ P.T
        squares = self.squares.repeat(np.diff(W.indptr)) + np.vecdot(Z @ (P @ P.T), Z)[W.indices]
        squares -= 2 * _compiled_edge_products()(U, Z, W.indptr, W.indices)
        lengths = np.sqrt(np.maximum(squares, 0))
        if self.squared:
            return Fit(Q, P, Z, U, float(W.data @ lengths**2), Weights(W))
        weights = W.data / (2 * np.maximum(lengths, FLOOR * np.sqrt(self.squares.mean())))
        F = sparse.csr_array((weights, W.indices, W.indptr), shape=W.shape)
        return Fit(Q, P, Z, U, float(W.data @ lengths), Weights(F))

    def reconstruction_step(self, Q: NDArray, weights: Weights, ridge: float = 0.0) -> Fit:
        """Equation (11): P = (QᵀSQ + ridge · I)⁻¹ QᵀM."""
        Z = self.X @ Q
        solve = solver(Z.T @ (weights.D[:, None] * Z), ridge)
        return self.evaluate(Q, solve((weights.F @ Z).T @ self.Y), Z)

    def gradient(self, fit: Fit) -> NDArray:
        """SQPPᵀ − MPᵀ: half the loss's gradient in Q."""
        misfit = fit.Z @ (fit.P @ fit.P.T) - fit.weights.pool(fit.U)
        return self.X.T @ (fit.weights.D[:, None] * misfit)

    def closed_form(
        self,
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
        system = Ridge(self.X, weights.D).factor(ridge)
        n, width = self.Y.shape
        size = d + max(SPARE_COLUMNS, d // 2)
        if 3 * size >= min(width, n):  # then one exact pass costs no more than iterating
            size = min(width, n)
        if start is None:
            start = np.eye(width) if size == width else self.Y.T @ probe(n, size)
        V, previous = start, np.zeros(d)
        for _ in range(100):
            V = orthonormal(V)
            pooled = weights.pool(self.Y @ V)
            fitted = system.fitted(pooled)
            values, rotation = falling_eigh(pooled.T @ (weights.D[:, None] * fitted))
            V = self.Y.T @ (weights.F @ (fitted @ rotation))
            present = values[:d] > RANK_TOLERANCE**2 * values[0]
            moved = np.abs(values[:d] - previous) > tol * values[:d]
            if size == min(width, n) or not (moved & present).any():
                break
            previous = values[:d]
        A = system.regress(weights.pool(self.Y @ V[:, :d]))
        if not present.all():
            # M has fewer than d directions. Any others serve, so take stable ones from the data.
            A[:, ~present] = self.X.T @ (self.X @ probe(self.X.shape[1], int((~present).sum())))
        return orthonormal(A), V

    def ridge_rounds(self, d: int, alpha: float, intercept: bool = False) -> Iterator[Fit]:
        """Minimise loss + alpha‖P‖² by reweighting the closed form, from F = W.

        An ``intercept`` is for a diagonal W: centring by the weighted means removes it.
        """
        problem, weights, V = self, Weights(self.W), None
        x_mean, y_mean = np.zeros(self.X.shape[1]), np.zeros(self.Y.shape[1])
        while True:
            if intercept:
                share = weights.D / weights.D.sum()
                x_mean, y_mean = share @ self.X, share @ self.Y
                problem = replace(self, X=self.X - x_mean, Y=self.Y - y_mean)
            Q, V = problem.closed_form(weights, alpha, d, V)
            fit = problem.reconstruction_step(Q, weights, alpha)
            yield replace(fit, intercept=y_mean - x_mean @ Q @ fit.P)
            weights = fit.weights


def row_weights(Q: NDArray) -> NDArray:
    """G's diagonal, 1 / (2‖qⁱ‖), with which tr(QᵀGQ) stands in for ‖Q‖₂,₁."""
    lengths = row_lengths(Q)
    return 1 / (2 * np.maximum(lengths, FLOOR * lengths.max()))
