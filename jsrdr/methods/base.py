"""What the five estimators share: checking input, the graph, iterating and projecting."""

from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from jsrdr.graphs import knn_graph, l1_coefficients, unit_rows
from jsrdr.graphs.samples import class_members, narrow_indices, require_pairs
from jsrdr.methods.training import Memo, TrainingSet
from jsrdr.numerics.linalg import blas_for, rank_up_to, row_lengths

State = TypeVar("State")
Graph = str | Callable[[NDArray, NDArray | None], Any]
Rule = tuple[str, Callable[[Any], bool]]

# The paper's choice: d = classes + 20.
EXTRA_COMPONENTS = 20
# Without normalize, fourth powers of the data must stay inside float64's range.
RAW_SCALES = (1e-30, 1e30)
# Pixels are transformed this many at a time, which fits the cache and needs no copy of X.
BATCH_PIXELS = 2**19
# The L1 graph's W from its coefficients C.
EDGE_WEIGHTS = {
    "magnitude": lambda C: (abs(C) + abs(C).T) / 2,
    "positive": lambda C: C.maximum(0),
    "binary": lambda C: (abs(C) + abs(C).T).sign(),
}


def _one_of(*allowed: object) -> Rule:
    return " or ".join(map(repr, allowed)), lambda v: np.isscalar(v) and v in allowed


def _number(wanted: str, test: Callable[[Any], bool], kind: type = Real) -> Rule:
    return wanted, lambda v: isinstance(v, kind) and not isinstance(v, bool) and test(v)


_COUNT = _number("an integer, 1 or more", lambda v: v >= 1, Integral)
_WEIGHT = _number("a number from 0 to 1e30", lambda v: 0 <= v <= 1e30)
# A parameter's name means the same in every estimator, and so do the values that it takes.
RULES: dict[str, Rule] = {
    **dict.fromkeys(["n_components", "n_neighbors", "max_iter", "n_features_to_select"], _COUNT),
    **dict.fromkeys(["alpha", "lam", "graph_penalty", "tol"], _WEIGHT),
    **dict.fromkeys(["supervised", "normalize"], _one_of(True, False)),
    "mu": _number("a number above 0, up to 1e30", lambda v: 0 < v <= 1e30),
    "variance": _number("a share above 0, up to 1", lambda v: 0 < v <= 1),
    "edge_weights": _one_of(*EDGE_WEIGHTS),
    "loss": _one_of("l21", "squared"),
    "solver": _one_of("descent", "paper"),
    "graph": (
        "'l1', 'knn' or a callable (X, y) -> W",
        lambda v: callable(v) or (isinstance(v, str) and v in ("l1", "knn")),
    ),
}


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A learnt linear map from pixels to features. Subclasses give ``_fit``."""

    _may_be_none: ClassVar[tuple[str, ...]] = ("n_components",)
    n_components: int | None
    normalize: bool
    supervised: bool
    verbose: bool

    def _fit(self, X: NDArray, classes: list[NDArray], memo: Memo) -> NDArray:
        """Set any attributes of the method's own, and return the projection, m × d."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn the projection from X, of shape (n_samples, n_features), and its labels."""
        return self.fit_shared(TrainingSet(X, y))

    def fit_shared(self, training: TrainingSet) -> Self:
        """The same as ``fit``, reusing the work of earlier fits on this training set."""
        for name, value in self.get_params(deep=False).items():
            wanted, test = RULES.get(name, ("anything", lambda _: True))
            if not (test(value) or (value is None and name in self._may_be_none)):
                raise ValueError(f"{type(self).__name__}: {name} must be {wanted}, got {value!r}.")
        y = training.y
        if y is None and self.supervised:
            way_out = " Pass labels, or set supervised=False." if hasattr(self, "graph") else ""
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None.{way_out}"
            )
        memo = training.memo.within(self.normalize)
        samples = memo.get("samples", lambda: self._checked(training.X))
        validate_data(self, training.X, skip_check_array=True)  # records the features' names
        classes = [] if y is None else memo.get("classes", lambda: class_members(y, len(samples)))
        if self.supervised:
            require_pairs(classes)
        if isinstance(self, GraphProjection):
            memo = self._set_graph(
                samples, np.asarray(y).ravel() if self.supervised else None, memo
            )
        with blas_for(samples):
            projection = self._fit(samples, classes, memo)
        self.components_ = np.ascontiguousarray(projection.T)
        self.feature_importances_ = row_lengths(projection)
        self.n_components_ = self._n_features_out = projection.shape[1]
        return self

    def _checked(self, X: ArrayLike) -> NDArray:
        samples = self._scaled(
            check_array(
                X, ensure_min_samples=2, ensure_min_features=2, estimator=self, input_name="X"
            )
        )
        largest = max(samples.max(), -samples.min())
        if largest == 0:
            raise ValueError("X is all zeros, so there is nothing to learn from.")
        if not RAW_SCALES[0] <= largest <= RAW_SCALES[1]:
            raise ValueError(
                f"With normalize=False, X's largest value must lie between {RAW_SCALES[0]} and "
                f"{RAW_SCALES[1]}, got {largest:.3g}. Rescale X, or set normalize=True."
            )
        return samples

    def transform(self, X: ArrayLike) -> NDArray:
        """The features of X, of shape (n_samples, n_components_)."""
        check_is_fitted(self, "components_")
        samples = validate_data(self, X, reset=False)
        features = np.empty((len(samples), self.n_components_))
        for rows in gen_batches(len(samples), max(64, BATCH_PIXELS // self.n_features_in_)):
            np.matmul(self._scaled(samples[rows]), self.components_.T, out=features[rows])
        if hasattr(self, "mean_"):
            features -= self.components_ @ self.mean_
        return features

    def _scaled(self, X: NDArray) -> NDArray:
        return unit_rows(X) if self.normalize else np.ascontiguousarray(X, np.float64)

    def _wanted(self, classes: list[NDArray]) -> int:
        return self.n_components or len(classes) + EXTRA_COMPONENTS

    def _settle(self, wanted: int, allowed: int, reason: str) -> int:
        """The dimension. The default shrinks to fit the data, but a user's own never does."""
        if allowed == 0:
            raise ValueError(f"These data allow no components: {reason}.")
        if self.n_components is not None and allowed < wanted:
            raise ValueError(
                f"n_components={wanted} is more than these data allow, which is {allowed}: "
                f"{reason}."
            )
        return min(wanted, allowed)

    def _dimension(self, X: NDArray, wanted: int) -> int:
        rank = rank_up_to(X, min(wanted, *X.shape))
        return self._settle(wanted, rank, f"the samples in use span {rank} directions")

    def _iterate(
        self, states: Iterator[State], objective: Callable[[State], float], steps: int, tol: float
    ) -> State:
        """Run a solver until its objective's relative change is within tol."""
        values: list[float] = []
        for _ in tqdm(range(steps), type(self).__name__, disable=not self.verbose):
            values.append(objective(state := next(states)))
            converged = len(values) > 1 and abs(values[-2] - values[-1]) <= tol * values[-2]
            if converged:
                break
        self.objective_, self.n_iter_, self.converged_ = np.array(values), len(values), converged
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = bool(self.supervised)
        return tags


class GraphProjection(Projection):
    """A projection that keeps a graph's neighbours close."""

    graph: Graph
    graph_penalty: float
    edge_weights: str | None
    n_neighbors: int
    graph_: sparse.csr_array

    def _edge_weights(self) -> str:
        return self.edge_weights or "magnitude"

    def _set_graph(self, X: NDArray, y: NDArray | None, memo: Memo) -> Memo:
        """Set ``graph_``, and return the memo for what depends on it."""
        memo = memo.within(self.supervised)
        key: tuple
        if self.graph == "l1":
            key = ("l1", self.graph_penalty, self._edge_weights())
        elif self.graph == "knn":
            key = ("knn", self.n_neighbors)
        else:
            key = ("callable", id(self.graph))
            memo.get(("keeps the id in use", key), lambda: self.graph)
        self.graph_ = memo.within(*key).get("graph", lambda: self._build_graph(X, y, memo))
        return memo.within(*key)

    def _build_graph(self, X: NDArray, y: NDArray | None, memo: Memo) -> sparse.csr_array:
        if self.graph == "l1":
            C = memo.get(
                ("codes", self.graph_penalty),
                lambda: l1_coefficients(X, y, self.graph_penalty, verbose=self.verbose),
            )
            W = EDGE_WEIGHTS[self._edge_weights()](C)
        elif self.graph == "knn":
            W = knn_graph(X, y, self.n_neighbors)
        elif callable(self.graph):
            made = check_array(self.graph(X, y), "csr", dtype=np.float64, input_name="graph")
            W = narrow_indices(sparse.csr_array(made, copy=True))
            if W.shape != (len(X), len(X)) or (W.data < 0).any():
                raise ValueError(
                    f"graph must return a {len(X)} × {len(X)} matrix with no negative weights, "
                    f"got shape {W.shape} with smallest weight {W.min():.3g}."
                )
            W.sum_duplicates()
        W.eliminate_zeros()
        if W.nnz == 0:
            raise ValueError(
                "The graph has no edges. In the L1 graph this means that no sample resembles "
                "another enough to help code it: lower graph_penalty, or use graph='knn'."
            )
        return W

    def _undirected(self, X: NDArray) -> tuple[NDArray, sparse.csr_array]:
        """The samples that have an edge, and the symmetric graph among them."""
        W = (self.graph_ + self.graph_.T) / 2
        used = W.sum(axis=0) > 0
        return (X, W) if used.all() else (X[used], W[used][:, used])
