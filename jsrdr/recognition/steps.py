"""What `FaceAligner` and `OcclusionRepair` share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from jsrdr.datasets.shapes import Shape
from jsrdr.graphs import copy_groups, unit_rows
from jsrdr.numerics.threads import serial_blas
from jsrdr.recognition.images import Reader, batch_size


def distinct_rows(levels: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
    """The number of the first row in each group of copies and near copies."""
    return np.unique(copy_groups(levels, y), return_index=True)[1]


def evenly(rows: np.ndarray, most: int) -> np.ndarray:
    """All the rows, or else `most` of them at even steps."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


# Here and below the products are small and many, and BLAS's threads would only slow them.
@serial_blas()
def in_batches(change: Callable, samples: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
    """The rows of `change(samples, own)`, worked out a few at a time."""
    changed = np.empty(samples.shape)
    for rows in gen_batches(len(samples), batch_size(samples)):
        changed[rows] = change(samples[rows], None if own is None else own[rows])
    return changed


class ImageStep(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, ABC):
    """A transformer from images to images that changes each to agree with the training images."""

    most_learnt: int  # Training images that the model is built from, at most.

    def __init__(self, image_shape: Shape | None = None) -> None:
        self.image_shape = image_shape

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Learn from images X of shape (n_samples, n_features). Labels are not used."""
        self._fit(X)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The changed images, as float64 in X's own units. Each is handled on its own."""
        return in_batches(self._change, self._checked(X))

    def fit_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> np.ndarray:
        """Fit, and change each training image without help from itself or a copy of itself."""
        return in_batches(self._change, *self.fit_and_trace(X))

    def fit_and_trace(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Fit, and return the checked X and, for each row, the learnt image that it may not use."""
        samples, learnt = self._fit(X)
        own = np.empty(len(samples), dtype=int)
        for rows in gen_batches(len(samples), batch_size(samples)):
            # The nearest image learnt from is the image itself or its copy, if either is there.
            own[rows] = (self._reader.levels(samples[rows]) @ learnt.T).argmax(axis=1)
        return samples, own

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "image_shape_")

    @abstractmethod
    def _learn(self, levels: np.ndarray) -> None:
        """Build the model from distinct images."""

    @abstractmethod
    def _change(self, samples: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        """Change a batch. `own` names, for each row, the learnt image that it may not use."""

    @serial_blas()
    def _fit(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Fit, and return the checked X and the images learnt from, as unit rows."""
        self.__dict__.pop("image_shape_", None)  # A failed fit must not leave half of an older one.
        samples = validate_data(self, X)
        self._reader = Reader(samples, self.image_shape)
        self.image_shape_ = self._reader.shape
        levels = self._reader.levels(evenly(samples, self.most_learnt))
        levels = levels[distinct_rows(levels)]
        self._learn(levels)
        return samples, unit_rows(levels)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, X, reset=False)
