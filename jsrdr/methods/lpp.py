"""Locality preserving projections (He and Niyogi)."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from jsrdr.methods.base import Task
from jsrdr.methods.graph import Graph, GraphProjection, undirected
from jsrdr.numerics.linalg import (
    EPS,
    RANK_TOLERANCE,
    column_signs,
    orthonormal,
    principal_axes,
    principal_rotation,
    tied_runs,
)


class LPP(GraphProjection):
    """The top solutions of ``XᵀWXa = ηXᵀDXa`` after PCA, scaled to unit length.

    ``variance`` is the share of the variance that the PCA keeps. By default it and
    ``n_neighbors`` are 0.99 and 5 with labels, and 0.95 and 1 without. The other parameters and
    attributes are as in :class:`L1GJSRDR`; nothing is iterated.

    Attributes
    ----------
    mean_ : array of shape (n_features,)
        Subtracted from the normalised samples before they are projected.
    eigenvalues_ : array of shape (n_components_,)

    References
    ----------
    X. He and P. Niyogi, "Locality preserving projections", NIPS, 2003.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> LPP(2).fit_transform(*load_iris(return_X_y=True)).shape
    (150, 2)
    """

    _may_be_none = (*GraphProjection._may_be_none, "variance")
    _with_labels: ClassVar = {"variance": 0.99, "n_neighbors": 5}
    _without_labels: ClassVar = {"variance": 0.95, "n_neighbors": 1}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        variance: float | None = None,
        supervised: bool = True,
        graph: Graph = "knn",
        n_neighbors: int | None = None,
        graph_penalty: float = 0.01,
        edge_weights: str | None = None,
        normalize: bool = True,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.variance = variance
        self.supervised = supervised
        self.graph = graph
        self.n_neighbors = n_neighbors
        self.graph_penalty = graph_penalty
        self.edge_weights = edge_weights
        self.normalize = normalize
        self.verbose = verbose

    def _fit(self, task: Task) -> NDArray:
        X, W = undirected(task.X, self.graph_, task.memo)
        self.mean_ = X.mean(axis=0)
        centred = X - self.mean_
        noise = len(X) * EPS**2 * np.vdot(X, X)
        variances, axes = task.memo.get("principal axes", lambda: _scaled_axes(centred, noise))
        share = self._setting("variance")
        k = min(len(variances), np.searchsorted(np.cumsum(variances), share * variances.sum()) + 1)
        d = self._settle(task.wanted, int(k), f"variance={share} keeps {k} directions")

        axes = axes[:, :k]
        scores = centred @ axes
        spread = scores.T @ (W.sum(axis=0)[:, None] * scores)
        spread += k * EPS * np.trace(spread) * np.eye(k)  # degrees may be vanishingly small
        values, vectors = linalg.eigh(scores.T @ (W @ scores), spread)
        values, A = values[::-1], axes @ vectors[:, ::-1]
        for run in tied_runs(values):
            if run[0] < d:
                basis = orthonormal(A[:, run])
                A[:, run] = basis @ principal_rotation(centred @ basis)
        self.eigenvalues_, A = values[:d], A[:, :d]
        return A * (column_signs(A) / np.linalg.norm(A, axis=0))


def _scaled_axes(X: NDArray, noise: float) -> tuple[NDArray, NDArray]:
    """The variances above the noise, and their axes, scaled to give scores of unit length."""
    values, axes = principal_axes(X, len(X) - 1)  # centring took one direction
    present = values > max(noise, RANK_TOLERANCE**2 * values[0])
    return values[present], axes[:, present] / np.sqrt(values[present])
