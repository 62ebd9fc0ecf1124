"""What the four estimators with a graph share: building it, and its leading eigenvectors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from sklearn.utils import check_array

from jsrdr.graphs import knn_graph, l1_coefficients
from jsrdr.graphs.copies import shared_graph
from jsrdr.graphs.samples import narrow_indices
from jsrdr.methods.base import Projection, Task
from jsrdr.methods.training import Memo
from jsrdr.numerics.linalg import TIE_TOLERANCE, blas_for, falling_eigh, probe, take_rows

Graph = str | Callable[[NDArray, NDArray | None], Any]

# W from the L1 graph's coefficients C, or from another graph's weights.
EDGE_WEIGHTS = {
    "magnitude": lambda C: (abs(C) + abs(C).T) / 2,
    "positive": lambda C: C.maximum(0),
    "binary": lambda C: (abs(C) + abs(C).T).sign(),
}
# Connected parts up to this size are solved densely; larger ones by Lanczos iteration.
MAX_DENSE = 1000
# An edge between two copies asks a projection to keep all that a sample shows, its light and its
# occlusion too. Its weight is divided by at least this, so it counts only in a large group.
COPY_EDGE_DIVISOR = 32


class GraphProjection(Projection):
    """A projection that keeps a graph's neighbours close."""

    _may_be_none: ClassVar[tuple[str, ...]] = ("n_components", "edge_weights", "n_neighbors")
    # What None means in each mode. benchmarks/defaults.py chooses the values.
    _with_labels: ClassVar[dict[str, Any]]
    _without_labels: ClassVar[dict[str, Any]]
    graph: Graph
    graph_penalty: float
    edge_weights: str | None
    n_neighbors: int | None
    graph_: sparse.csr_array

    def _defaults(self) -> dict[str, Any]:
        return self._with_labels if self.supervised else self._without_labels

    def _setting(self, name: str) -> Any:
        """A parameter's value, with None resolved."""
        value = getattr(self, name)
        return self._defaults()[name] if value is None else value

    def _edge_weights(self) -> str | None:
        """The rule for W's weights. None leaves them as the graph gives them."""
        return self.edge_weights or ("magnitude" if self.graph == "l1" else None)

    def _stops_at_graph_rank(self) -> bool:
        """Whether the default dimension is at most the number of W's positive eigenvalues.

        A direction past those has no neighbours to keep close, and only brings back the variation
        that the others remove. The L1 graph's uneven weights give such directions a use.
        """
        return self.graph != "l1"

    def _prepare(self, task: Task) -> Task:
        """Set ``graph_``. From here on the task's memo is for what depends on that graph too."""
        if self.graph == "l1":
            memo = task.memo.within("l1", self.graph_penalty)
        elif self.graph == "knn":
            memo = task.memo.within("knn", self._setting("n_neighbors"))
        else:
            memo = task.memo.within("callable", id(self.graph))
            memo.get("callable", lambda: self.graph)  # keeps its id from being used again
        memo = memo.within(self._edge_weights())
        self.graph_ = memo.get("graph", lambda: self._build_graph(task))
        task = replace(task, memo=memo)
        if task.automatic and self._stops_at_graph_rank():
            with blas_for(task.X):
                values, _ = embedding(undirected(task.X, self.graph_, memo)[1], task.wanted, memo)
            task = replace(task, wanted=min(task.wanted, int((values > TIE_TOLERANCE).sum())))
        return task

    def _build_graph(self, task: Task) -> sparse.csr_array:
        if callable(self.graph):  # which may know its samples by position, so it is given them all
            W = self._weights(task.X, task.y)
        else:
            W = shared_graph(self._weights, task.X, task.y, COPY_EDGE_DIVISOR)
        W.eliminate_zeros()
        if W.nnz == 0:
            raise ValueError(
                "The graph has no edges. In the L1 graph this means that no sample resembles "
                "another enough to help code it: lower graph_penalty, or use graph='knn'."
            )
        return narrow_indices(W)

    def _weights(self, X: NDArray, y: NDArray | None) -> sparse.csr_array:
        if callable(self.graph):
            C = _call(self.graph, X, y)
        elif self.graph == "knn":
            C = knn_graph(X, y, self._setting("n_neighbors"))
        else:
            C = l1_coefficients(X, y, self.graph_penalty, verbose=self.verbose)
        rule = self._edge_weights()
        return EDGE_WEIGHTS[rule](C) if rule else C


def _call(graph: Callable, X: NDArray, y: NDArray | None) -> sparse.csr_array:
    made = check_array(graph(X, y), "csr", dtype=np.float64, input_name="graph")
    W = sparse.csr_array(made, copy=True)
    if W.shape != (len(X), len(X)) or (W.data < 0).any():
        raise ValueError(
            f"graph must return a {len(X)} × {len(X)} matrix with no negative weights, "
            f"got shape {W.shape} with smallest weight {W.min():.3g}."
        )
    W.sum_duplicates()
    return W


def undirected(X: NDArray, W: sparse.csr_array, memo: Memo) -> tuple[NDArray, sparse.csr_array]:
    """The samples that have an edge, and the symmetric graph among them."""

    def compute() -> tuple[NDArray, sparse.csr_array]:
        symmetric = (W + W.T) / 2
        used = np.flatnonzero(symmetric.sum(axis=0))
        return take_rows(X, used), symmetric[used][:, used]

    return memo.get("undirected", compute)


def embedding(W: sparse.csr_array, d: int, memo: Memo) -> tuple[NDArray, NDArray]:
    """The top d solutions of Wz = ηDz with ZᵀDZ = I, and any that tie with the last of them.

    Each connected part is solved alone, since Lanczos iteration can miss repeated eigenvalues.
    """
    scale, parts = 1 / np.sqrt(W.sum(axis=0)), memo.get("parts", lambda: _connected_parts(W))
    most = max(1, d - len(parts) + 1)  # from one part, as each has one eigenvalue of 1, the largest
    solutions = []
    for number, (rows, block) in enumerate(parts):
        if len(rows) <= max(MAX_DENSE, 2 * most):
            # All of them, since LAPACK's drivers for a subset fail on repeated eigenvalues.
            values, vectors = memo.get(("part", number), partial(_dense_eigh, block))
        else:
            values, vectors = eigsh(block, most, which="LA", v0=probe(len(rows), 1))
        solutions += [(v, rows, z) for v, z in zip(values[:most], vectors.T, strict=False)]
    solutions.sort(key=lambda solution: -solution[0])
    last = solutions[:d][-1][0]
    solutions = [solution for solution in solutions if solution[0] >= last - TIE_TOLERANCE]
    Z = np.zeros((W.shape[0], len(solutions)))
    for column, (_, rows, z) in enumerate(solutions):
        Z[rows, column] = z * scale[rows]
    return np.array([value for value, _, _ in solutions]), Z


def _connected_parts(W: sparse.csr_array) -> list[tuple[NDArray, sparse.csr_array]]:
    """The rows of each part, and its block of W scaled by the roots of the degrees."""
    scale = 1 / np.sqrt(W.sum(axis=0))
    normalised = (W * scale * scale[:, None]).tocsr()
    count, part = connected_components(W, directed=False)
    members = [np.flatnonzero(part == k) for k in range(count)]
    return [(rows, normalised[rows][:, rows]) for rows in members]


def _dense_eigh(A: sparse.csr_array) -> tuple[NDArray, NDArray]:
    return falling_eigh(A.toarray())
