"""What the five estimators share: checking input, the dimension, iterating and projecting."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from jsrdr.graphs import unit_rows
from jsrdr.graphs.samples import class_members, require_pairs
from jsrdr.methods.parameters import check_values
from jsrdr.methods.training import Memo, TrainingSet
from jsrdr.numerics.linalg import blas_for, rank_up_to, row_lengths

State = TypeVar("State")

# The paper's choice: d = classes + 20.
EXTRA_COMPONENTS = 20
# Without normalize, fourth powers of the data must stay inside float64's range.
RAW_SCALES = (1e-30, 1e30)
# Pixels are transformed this many at a time, which fits the cache and needs no copy of X.
BATCH_PIXELS = 2**19


@dataclass(frozen=True)
class Task:
    """What one fit is given."""

    X: NDArray  # checked and scaled
    y: NDArray | None  # None unless the estimator is supervised
    wanted: int  # the dimension to try for
    automatic: bool  # nobody asked for that dimension, so a better one may take its place
    memo: Memo  # for what depends on X and y alone


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A learnt linear map from pixels to features. Subclasses give ``_fit``."""

    _may_be_none: ClassVar[tuple[str, ...]] = ("n_components",)
    n_components: int | None
    normalize: bool
    supervised: bool
    verbose: bool

    def _fit(self, task: Task) -> NDArray:
        """Set any attributes of the method's own, and return the projection, m × d."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn the projection from X, of shape (n_samples, n_features), and its labels."""
        return self.fit_shared(TrainingSet(X, y))

    def fit_shared(self, training: TrainingSet, dimension: int | None = None) -> Self:
        """The same as ``fit``, reusing the work of earlier fits on this training set.

        With ``n_components=None``, a ``dimension`` replaces the estimator's own choice, and is
        lowered only if the data allow no such fit. A curve of accuracy against dimension needs it.
        """
        check_values(self, self._may_be_none)
        if training.y is None and self.supervised:
            way_out = " Pass labels, or set supervised=False." if hasattr(self, "graph") else ""
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None.{way_out}"
            )
        memo = training.memo.within(self.normalize)
        X = memo.get("samples", lambda: self._checked(training.X))
        validate_data(self, training.X, skip_check_array=True)  # records the features' names
        classes = [] if training.y is None else class_members(training.y, len(X))
        if self.supervised:
            require_pairs(classes)
        y = np.asarray(training.y).ravel() if self.supervised else None
        memo = memo.within(self.supervised)
        asked = self.n_components or dimension
        wanted = asked or len(classes) + EXTRA_COMPONENTS
        task = self._prepare(Task(X, y, wanted, automatic=not asked, memo=memo))
        with blas_for(X):
            projection = self._fit(task)
        self.components_ = np.ascontiguousarray(projection.T)
        self.feature_importances_ = row_lengths(projection)
        self.n_components_ = self._n_features_out = projection.shape[1]
        return self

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

    def _prepare(self, task: Task) -> Task:
        """Any work that comes before ``_fit`` and chooses its own threads."""
        return task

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

    def _scaled(self, X: NDArray) -> NDArray:
        return unit_rows(X) if self.normalize else np.ascontiguousarray(X, np.float64)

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

    def _dimension(self, X: NDArray, wanted: int, memo: Memo, drop_a_third: bool = False) -> int:
        """The dimension, at most X's rank. The memo must be one for this X.

        Orthonormal columns that span all the samples change no distance, so a method that has
        them must leave some directions out to learn anything. One of the rest holds the mean.
        """
        limit = min(wanted + wanted // 2 if drop_a_third else wanted, *X.shape)
        rank = memo.get(("rank", limit), lambda: rank_up_to(X, limit))
        if drop_a_third and rank > 0:
            wanted = min(wanted, rank - (rank - 1) // 3)
        return self._settle(wanted, rank, f"the samples in use span {rank} directions")

    def _iterate(self, rounds: Iterator[tuple[State, float]], steps: int, tol: float) -> State:
        """Take a solver's states until their objective's relative change is within tol."""
        values: list[float] = []
        for _ in tqdm(range(steps), type(self).__name__) if self.verbose else range(steps):
            state, objective = next(rounds)
            values.append(objective)
            converged = len(values) > 1 and abs(values[-2] - values[-1]) <= tol * abs(values[-2])
            if converged:
                break
        self.objective_, self.n_iter_, self.converged_ = np.array(values), len(values), converged
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = bool(self.supervised)
        return tags
