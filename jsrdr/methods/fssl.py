"""Joint feature selection and subspace learning (Gu, Li and Han, 2011)."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from jsrdr.methods.base import Task
from jsrdr.methods.graph import Graph, GraphProjection, embedding, undirected
from jsrdr.methods.regression import row_weights
from jsrdr.numerics.linalg import (
    Ridge,
    column_signs,
    principal_rotation,
    refined_ridge,
    row_lengths,
    tied_runs,
)

# Reweighting shrinks a row slowly, so each round takes this power of the change in its weight.
# That reaches the same minimum in fewer rounds. From 2 up, the weights would oscillate.
OVERRELAXATION = 1.8


class ZeroProjectionError(ValueError):
    """``mu`` is so small that the best projection is zero."""


class FSSL(GraphProjection):
    """Embeds the graph as Z, then minimises ``‖A‖₂,₁ + mu · ‖XA − Z‖²``.

    A small ``mu`` gives a sparser A. The penalty couples A's columns, so the first k of them are
    not the fit with k components. By default ``mu`` and ``n_neighbors`` are 100 and 5 with labels,
    and 10 and 1 without. The other parameters and attributes are as in :class:`L1GJSRDR`.

    Attributes
    ----------
    embedding_ : array of shape (n_connected_samples, n_components_)
        Z: the top solutions of ``Wz = ηDz``, for the samples that have an edge.

    References
    ----------
    Q. Gu, Z. Li and J. Han, "Joint feature selection and subspace learning", IJCAI, 2011.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> FSSL(2).fit_transform(*load_iris(return_X_y=True)).shape
    (150, 2)
    """

    _may_be_none = (*GraphProjection._may_be_none, "mu")
    _with_labels: ClassVar = {"mu": 100.0, "n_neighbors": 5}
    _without_labels: ClassVar = {"mu": 10.0, "n_neighbors": 1}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        mu: float | None = None,
        supervised: bool = True,
        graph: Graph = "knn",
        n_neighbors: int | None = None,
        graph_penalty: float = 0.01,
        edge_weights: str | None = None,
        max_iter: int = 50,
        tol: float = 2e-3,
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

    def _fit(self, task: Task) -> NDArray:
        mu = self._setting("mu")
        X, W = undirected(task.X, self.graph_, task.memo)
        d = self._dimension(X, task.wanted, task.memo.within("connected samples"))
        values, Z = embedding(W, d, task.memo)
        A = task.memo.get(("ridge", mu), lambda: Ridge(X).factor(1 / mu)).regress(Z)
        # Where d cuts through equal eigenvalues, this first fit decides which directions stay.
        _order_ties(values, X, A, Z)
        values, A, Z = values[:d], A[:, :d], Z[:, :d]

        smallest = 1 / (2 * row_lengths(X.T @ Z).max())
        if mu <= smallest:
            raise ZeroProjectionError(
                f"mu={mu} makes the projection zero. These data need mu above {smallest:.3g}."
            )
        A = self._iterate(_reweight(X, Z, A, mu), self.max_iter, self.tol)
        _order_ties(values, X, A, Z)
        signs = column_signs(A)
        self.embedding_ = Z * signs
        return A * signs


def _order_ties(values: NDArray, X: NDArray, A: NDArray, Z: NDArray) -> None:
    """Rotate the columns of equal eigenvalues, in place, to falling feature variance."""
    for run in tied_runs(values):
        rotation = principal_rotation(X @ A[:, run])
        A[:, run], Z[:, run] = A[:, run] @ rotation, Z[:, run] @ rotation


def _reweight(X: NDArray, Z: NDArray, A: NDArray, mu: float) -> Iterator[tuple[NDArray, float]]:
    """A and its objective after each round of reweighted ridge regression."""
    G = row_weights(A)
    while True:
        A, misfit = refined_ridge(X, G, 1 / mu, Z)
        yield A, row_lengths(A).sum() + mu * np.vdot(misfit, misfit)
        G = G * (row_weights(A) / G) ** OVERRELAXATION
