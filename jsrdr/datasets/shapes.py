"""The (height, width) of the images that rows hold: check a given one, or recognise it."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

Shape = tuple[int, int]

# Below this side there are too few pixels to tell a picture from a table.
SMALLEST_GUESS = 8
# Neighbours' mean difference over far pixels': about 0.4 in faces and 1 in tables.
NEIGHBOUR_LIKENESS = 0.85


def check_shape(shape: Any, argument: str) -> Shape:
    """Return an argument that should be (height, width) as two built-in integers."""
    sides = list(shape) if np.iterable(shape) else []
    if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise ValueError(f"{argument} must be (height, width) in whole pixels, got {shape!r}.")
    return int(sides[0]), int(sides[1])


def check_fit(X: np.ndarray, image_shape: Any) -> Shape:
    """Return `image_shape` if X's rows have that many pixels."""
    height, width = check_shape(image_shape, "image_shape")
    if height * width != X.shape[1]:
        raise ValueError(
            f"image_shape={image_shape!r} has {height * width} pixels, but X has {X.shape[1]} "
            "features. Give (height, width) of grey images, one image a row."
        )
    return height, width


def find_shape(X: np.ndarray, image_shape: Shape | None = None) -> Shape | None:
    """Check a given shape against X's rows. With none, recognise square pictures and nothing else.

    In a picture a pixel is more like those beside and below it than the one half a row on. That is
    untrue of tables, where order means nothing, and of spectra, where nearer is more alike.

    >>> from jsrdr.datasets import make_faces
    >>> find_shape(make_faces(n_people=2, per_person=2).X)
    (32, 32)
    >>> find_shape(np.random.default_rng(0).random((50, 1024))) is None
    True
    """
    if image_shape is not None:
        return check_fit(X, image_shape)
    n_features = X.shape[1]
    side = math.isqrt(n_features)
    if side * side != n_features or side < SMALLEST_GUESS:
        return None
    beside, below, far = mean_differences(X, (1, side, side // 2))
    # Rows of 900 values may be pictures of 36 x 25, whose pixel below is 25 on and not 30.
    widths = [w for w in range(side // 2 + 1, 2 * side) if w != side and n_features % w == 0]
    is_square = all(below <= other for other in mean_differences(X, widths))
    return (side, side) if is_square and max(beside, below) < NEIGHBOUR_LIKENESS * far else None


def mean_differences(X: np.ndarray, lags: Iterable[int]) -> list[float]:
    """For each lag, return the mean absolute difference of a row's values that far apart.

    It is the median over the rows, so that one wild pixel changes nothing.
    """
    sample = X[:: len(X) // 100 + 1].astype(np.float64)  # A hundred rows are enough to tell.
    return [np.median(np.abs(sample[:, lag:] - sample[:, :-lag]).mean(axis=1)) for lag in lags]
