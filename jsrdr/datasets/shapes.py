"""The (height, width) of the images that rows hold: check a given one, or recognise it."""

import math
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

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
    n_features = X.shape[1]
    if image_shape is not None:
        height, width = check_shape(image_shape, "image_shape")
        if height * width != n_features:
            raise ValueError(
                f"image_shape={image_shape!r} has {height * width} pixels, but X has {n_features} "
                "features. Give (height, width) of grey images, one image a row."
            )
        return height, width
    side = math.isqrt(n_features)
    if side * side != n_features or side < SMALLEST_GUESS:
        return None
    sample = X[:: len(X) // 100 + 1].astype(np.float64)  # A hundred rows are enough to tell.
    lags = (1, side, side // 2)
    beside, below, far = (np.abs(sample[:, k:] - sample[:, :-k]).mean() for k in lags)
    return (side, side) if max(beside, below) < NEIGHBOUR_LIKENESS * far else None


def copy_as_images(X: ArrayLike, image_shape: Shape) -> np.ndarray:
    """Return a float64 copy of X's rows, of shape (n_images, height, width)."""
    height, width = check_shape(image_shape, "image_shape")
    rows = np.array(X, dtype=np.float64, order="C")
    if rows.ndim != 2 or rows.shape[1] != height * width:
        raise ValueError(
            f"Images of {height} x {width} need X of shape (n, {height * width}), got {rows.shape}."
        )
    return rows.reshape(-1, height, width)
