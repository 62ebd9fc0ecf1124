"""Joint feature selection and subspace learning (Gu, Li and Han, 2011)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh

from jsrdr.methods.base import Graph, GraphProjection
from jsrdr.methods.regression import row_weights
from jsrdr.methods.training import Memo
from jsrdr.numerics.linalg import (
    TIE_TOLERANCE,
    Ridge,
    column_signs,
    falling_eigh,
    principal_rotation,
    probe,
    row_lengths,
    tied_runs,
)

# Connected parts up to this size are solved densely; larger ones by Lanczos iteration.
MAX_DENSE = 1000


class FSSL(GraphProjection):
    """Embeds the graph as Z, then minimises ``‖A‖₂,₁ + mu · ‖XA − Z‖²``.

    A small ``mu`` gives a sparser A. The penalty couples A's columns, so the first k of them are
    not the fit with k components. The other parameters and attributes are as in
    :class:`L1GJSRDR`.

    Attributes
    ----------
    embedding_ : array of shape (n_connected_samples, n_components_)
        Z: the top solutions of ``Wz = ηDz``, for the samples that have an edge.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> FSSL(2).fit_transform(*load_iris(return_X_y=True)).shape
    (150, 2)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        mu: float = 100.0,
        supervised: bool = True,
        graph: Graph = "knn",
        n_neighbors: int = 5,
        graph_penalty: float = 0.01,
        edge_weights: str = "magnitude",
        max_iter: int = 50,
        tol: float = 1e-3,
        normalize: bool = True,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.mu = mu
        self.supervised = supervised
        self.graph = graph
        self.n_neighbors = n_neighbors
        self.graph_penalty = graph_penalty
        self.edge_weights = edge_weights
        self.max_iter = max_iter
        self.tol = tol
        self.normalize = normalize
        self.verbose = verbose

    def _fit(self, X: NDArray, classes: list[NDArray], memo: Memo) -> NDArray:
        X, W = self._undirected(X)
        d = self._dimension(X, self._wanted(classes))
        values, Z = _embedding(W, d)
        A = Ridge(X).factor(1 / self.mu).regress(Z)
        # Where d cuts through equal eigenvalues, this first fit decides which directions stay.
        _order_ties(values, X, A, Z)
        values, A, Z = values[:d], A[:, :d], Z[:, :d]

        smallest = 1 / (2 * row_lengths(X.T @ Z).max())
        if self.mu <= smallest:
            raise ValueError(
                f"mu={self.mu} makes the projection zero. These data need mu above {smallest:.3g}."
            )
        A, _ = self._iterate(_reweight(X, Z, A, self.mu), lambda s: s[1], self.max_iter, self.tol)
        _order_ties(values, X, A, Z)
        signs = column_signs(A)
        self.embedding_ = Z * signs
        return A * signs


def _embedding(W: sparse.csr_array, d: int) -> tuple[NDArray, NDArray]:
    """The top d solutions of Wz = ηDz with ZᵀDZ = I, and any that tie with the last of them.

    Each connected part is solved alone, since Lanczos iteration can miss repeated eigenvalues.
    """
    scale = 1 / np.sqrt(W.sum(axis=0))
    normalised = (W * scale * scale[:, None]).tocsr()
    count, part = connected_components(W, directed=False)
    solutions = []
    for rows in (np.flatnonzero(part == k) for k in range(count)):
        block, n = normalised[rows][:, rows], len(rows)
        k = min(n, max(1, d - count + 1))  # every part has one eigenvalue of 1, the largest
        if n <= max(MAX_DENSE, 2 * k):
            # All of them, since LAPACK's drivers for a subset fail on repeated eigenvalues.
            values, vectors = falling_eigh(block.toarray())
            values, vectors = values[:k], vectors[:, :k]
        else:
            values, vectors = eigsh(block, k, which="LA", v0=probe(n, 1))
        solutions += [(value, rows, z) for value, z in zip(values, vectors.T, strict=True)]
    solutions.sort(key=lambda solution: -solution[0])
    solutions = [s for s in solutions if s[0] >= solutions[d - 1][0] - TIE_TOLERANCE]
    Z = np.zeros((W.shape[0], len(solutions)))
    for column, (_, rows, z) in enumerate(solutions):
        Z[rows, column] = z * scale[rows]
    return np.array([value for value, _, _ in solutions]), Z


def _order_ties(values: NDArray, X: NDArray, A: NDArray, Z: NDArray) -> None:
    """Rotate the columns of equal eigenvalues, in place, to falling feature variance."""
    for run in tied_runs(values):
        rotation = principal_rotation(X @ A[:, run])
        A[:, run], Z[:, run] = A[:, run] @ rotation, Z[:, run] @ rotation


def _reweight(X: NDArray, Z: NDArray, A: NDArray, mu: float) -> Iterator[tuple[NDArray, float]]:
    """A and its objective after each round of reweighted ridge regression."""
    while True:
        A = Ridge(X, G=row_weights(A)).factor(1 / mu).regress(Z)
        yield A, row_lengths(A).sum() + mu * np.sum((X @ A - Z) ** 2)
