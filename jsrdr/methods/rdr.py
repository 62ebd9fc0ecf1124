"""Robust discriminant regression (Lai et al.)."""

from dataclasses import replace
from typing import ClassVar

from numpy.typing import NDArray

from jsrdr.methods.base import Task
from jsrdr.methods.graph import Graph, GraphProjection
from jsrdr.methods.losses import Loss
from jsrdr.methods.regression import Regression
from jsrdr.methods.ridge import ridge_rounds


class RDR(GraphProjection):
    """Minimises ``Σᵢⱼ Wᵢⱼ‖xᵢ − xⱼQP‖ + alpha · ‖P‖²`` subject to ``QᵀQ = I``.

    ``alpha`` is the ridge on P, and Q's columns come in the order of their eigenvalues. By
    default ``n_neighbors`` is 5 with labels and 1 without. The other parameters and the
    attributes are as in :class:`L1GJSRDR` without whitening.

    References
    ----------
    Z. Lai et al., "Robust discriminant regression for feature extraction".

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> RDR(2).fit_transform(*load_iris(return_X_y=True)).shape
    (150, 2)
    """

    _with_labels: ClassVar = {"n_neighbors": 5}
    _without_labels: ClassVar = {"n_neighbors": 1}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 0.1,
        supervised: bool = True,
        graph: Graph = "knn",
        n_neighbors: int | None = None,
        graph_penalty: float = 0.01,
        edge_weights: str | None = None,
        loss: str | Loss = "l21",
        max_iter: int = 5,
        tol: float = 1e-3,
        normalize: bool = True,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.supervised = supervised
        self.graph = graph
        self.n_neighbors = n_neighbors
        self.graph_penalty = graph_penalty
        self.edge_weights = edge_weights
        self.loss = loss
        self.max_iter = max_iter
        self.tol = tol
        self.normalize = normalize
        self.verbose = verbose

    def _fit(self, task: Task) -> NDArray:
        problem = task.memo.get("regression", lambda: Regression.on_graph(task.X, self.graph_))
        problem = replace(problem, loss=self.loss)
        d = self._dimension(problem.X, task.wanted, task.memo.within("inputs"), task.automatic)
        fit = self._iterate(ridge_rounds(problem, d, self.alpha), self.max_iter, self.tol)
        self.reconstruction_ = fit.P
        return fit.Q
