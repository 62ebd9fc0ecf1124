"""The loaded data set, and the limits on its size."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

# 4 GB as float64: six times the whole of Extended Yale B at full size.
MAX_VALUES = 500_000_000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled samples.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        One row a sample. Images are row-major, so ``X[0].reshape(image_shape)`` is upright.
    y : ndarray of shape (n_samples,)
        Each sample's class.
    image_shape : (height, width), or None for data that are not images
    name : str
        What to call the set in results and plots.
    """

    X: np.ndarray
    y: np.ndarray
    image_shape: tuple[int, int] | None = None
    name: str = "data"

    def __repr__(self) -> str:
        n_samples, n_features = np.shape(self.X)
        what = f"samples of {n_features} features"
        if self.image_shape is not None:
            what = f"images of {self.image_shape[0]} x {self.image_shape[1]}"
        return f"<Dataset {self.name!r}: {n_samples} {what} in {len(np.unique(self.y))} classes>"


def check_shape(shape: Any, argument: str) -> tuple[int, int]:
    """Return an argument that should be (height, width) as two built-in integers."""
    sides = list(shape) if np.iterable(shape) else []
    if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise ValueError(f"{argument} must be (height, width) in whole pixels, got {shape!r}.")
    return int(sides[0]), int(sides[1])


def check_total(n_values: int, what: str, way_out: str) -> None:
    """Refuse a set past the limit. Call this before allocating it."""
    if n_values > MAX_VALUES:
        raise ValueError(
            f"{what} would take {n_values:,} values ({8 * n_values / 1e9:,.1f} GB), "
            f"and the limit is {MAX_VALUES:,}. {way_out}"
        )
