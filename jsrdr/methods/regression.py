"""The robust low-rank regression that L1G-JSRDR, RDR and SAIR share.

    Σᵢⱼ Wᵢⱼ loss(‖yᵢ − xⱼQP‖)   with QᵀQ = I

The targets Y are the samples themselves for the graph methods, and the labels for SAIR. The best P
is always a mix of the targets, P = CᵀY, so the solvers carry C and need only Y's inner products.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.linalg.blas import dtrmm

from jsrdr.methods.losses import Loss, values_and_slopes
from jsrdr.numerics.linalg import cholesky, row_lengths, solver, take_rows

# Reweighting divides by lengths, which are kept above this share of their natural size.
FLOOR = 1e-6
# It also divides by sums of weights, so where a loss is flat they keep this share of the largest.
LEAST_WEIGHT = 1e-12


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


class Targets:
    """Y, and products with a matrix L whose rows have the same inner products as Y's.

    With fewer targets than pixels L is the Cholesky factor of YYᵀ, which is smaller than Y and
    triangular. Otherwise it is Y itself.
    """

    def __init__(self, Y: NDArray) -> None:
        self.Y, self.squares = Y, np.vecdot(Y, Y)
        self.gram = Y @ Y.T if len(Y) < Y.shape[1] else None
        self.L = Y if self.gram is None else cholesky(self.gram)

    def times(self, V: NDArray) -> NDArray:
        """LV."""
        return (
            self.L @ V if self.gram is None else dtrmm(1, self.L, V.T, side=1, lower=1, trans_a=1).T
        )

    def transposed_times(self, C: NDArray) -> NDArray:
        """LᵀC."""
        return self.L.T @ C if self.gram is None else dtrmm(1, self.L, C.T, side=1, lower=1).T


@dataclass(frozen=True)
class Weights:
    """A weighted least-squares problem, Σ Fᵢⱼ‖yᵢ − xⱼQP‖², that stands in for the loss."""

    F: sparse.csr_array

    @cached_property
    def D(self) -> NDArray:
        """F's column sums. F is not symmetric, even where W is."""
        return np.bincount(self.F.indices, self.F.data, self.F.shape[1])

    def pool(self, A: NDArray) -> NDArray:
        """D⁻¹FᵀA: for each input, the weighted mean of A over its targets."""
        return self.F.T @ A / self.D[:, None]


@dataclass(frozen=True)
class Fit:
    """Q and P, with the products and the loss that every solver needs next."""

    Q: NDArray
    C: NDArray  # P = CᵀY
    PPt: NDArray  # PPᵀ
    Z: NDArray  # XQ
    U: NDArray  # YPᵀ
    loss: float
    weights: Weights  # reweighted at this Q and P


@dataclass(frozen=True)
class Regression:
    """Inputs X, their targets, and W with a row for each target and a column for each input."""

    X: NDArray
    targets: Targets
    W: sparse.csr_array
    loss: str | Loss = "l21"
    gram: NDArray | None = None  # XXᵀ, where it is already known

    @classmethod
    def on_graph(cls, X: NDArray, W: sparse.csr_array) -> "Regression":
        """Reconstruct each sample from its neighbours. The inputs are W's nonzero columns."""
        rows = np.flatnonzero(W.sum(axis=0) + W.sum(axis=1))
        targets, W = Targets(take_rows(X, rows)), W[rows][:, rows]
        inputs, gram = np.flatnonzero(W.sum(axis=0)), targets.gram
        if gram is not None and len(inputs) < len(rows):
            gram = gram[np.ix_(inputs, inputs)]
        return cls(take_rows(targets.Y, inputs), targets, W[:, inputs], gram=gram)

    def on_features(self, kept: NDArray) -> "Regression":
        """The same targets, reconstructed from some of the features."""
        return replace(self, X=self.X[:, kept], gram=None)

    def evaluate(self, Q: NDArray, C: NDArray, Z: NDArray) -> Fit:
        """Measure the residuals, on W's edges alone and in d dimensions, and reweight."""
        W, targets = self.W, self.targets
        Pt = targets.transposed_times(C)  # Pᵀ, in L's coordinates
        U, PPt = targets.times(Pt), Pt.T @ Pt
        squares = targets.squares.repeat(np.diff(W.indptr)) + np.vecdot(Z @ PPt, Z)[W.indices]
        squares -= 2 * _compiled_edge_products()(U, Z, W.indptr, W.indices)
        lengths = np.sqrt(np.maximum(squares, FLOOR**2 * targets.squares.mean()))
        values, slopes = values_and_slopes(self.loss, lengths)
        weights = slopes / (2 * lengths)  # so that weight · length² has the loss's slope
        weights = np.maximum(weights, LEAST_WEIGHT * weights.max())
        F = sparse.csr_array((W.data * weights, W.indices, W.indptr), shape=W.shape)
        return Fit(Q, C, PPt, Z, U, float(W.data @ values), Weights(F))

    def reconstruction_step(self, Q: NDArray, weights: Weights, ridge: float = 0.0) -> Fit:
        """Equation (11): P = (QᵀSQ + ridge · I)⁻¹ QᵀM."""
        Z = self.X @ Q
        solve = solver(Z.T @ (weights.D[:, None] * Z), ridge)
        return self.evaluate(Q, solve((weights.F @ Z).T).T, Z)

    def reconstruction(self, fit: Fit) -> NDArray:
        """P itself."""
        return fit.C.T @ self.targets.Y

    def gradient(self, fit: Fit) -> NDArray:
        """SQPPᵀ − MPᵀ: half the loss's gradient in Q."""
        misfit = fit.Z @ fit.PPt - fit.weights.pool(fit.U)
        return self.X.T @ (fit.weights.D[:, None] * misfit)


def sparse_objective(fit: Fit, alpha: float) -> float:
    """Equation (5): L1G-JSRDR's J."""
    return fit.loss + alpha * float(row_lengths(fit.Q).sum())


def row_weights(Q: NDArray) -> NDArray:
    """G's diagonal, 1 / (2‖qⁱ‖), with which tr(QᵀGQ) stands in for ‖Q‖₂,₁."""
    lengths = row_lengths(Q)
    return 1 / (2 * np.maximum(lengths, FLOOR * lengths.max()))
