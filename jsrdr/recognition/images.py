"""Rows as pictures: their shape, their tones, and smoothing them."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from numbers import Integral

import numpy as np
from scipy.ndimage import gaussian_filter1d
from sklearn.utils import gen_batches

Shape = tuple[int, int]

# Each maps levels (0 is black, 1 is white) to tones; later ones open the shadows more. The
# logarithm turns linear below one step of an 8-bit image, where only noise is left.
TONES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda levels: levels,
    "square root": np.sqrt,
    "fourth root": lambda levels: np.sqrt(np.sqrt(levels)),
    "logarithm": lambda levels: np.log1p(255 * levels),
}
# Values worked on at a time: the temporaries of a batch then stay in the processor's cache.
BATCH_VALUES = 2**15
# The width in pixels of a Gaussian that falls mostly on the eight nearest neighbours.
NEIGHBOURHOOD = 0.8
# Below this side there are too few pixels to tell a picture from a table.
SMALLEST_GUESS = 8
# Neighbours' mean difference over far pixels': about 0.4 in faces and 1 in tables.
NEIGHBOUR_LIKENESS = 0.85


def tone_map(levels: np.ndarray, tone: str) -> np.ndarray:
    """Apply one of `TONES`. A level below black keeps its sign."""
    return np.copysign(TONES[tone](np.abs(levels)), levels)


def batches(X: np.ndarray) -> Iterator[slice]:
    """Slices of X's rows, small enough for the cache."""
    return gen_batches(len(X), max(BATCH_VALUES // X.shape[1], 8))


def find_shape(X: np.ndarray, image_shape: Shape | None) -> Shape | None:
    """Check a given shape against X. With none, recognise square pictures and nothing else.

    In a picture a pixel is more like those beside and below it than the one half a row on. That is
    untrue of tables, where order means nothing, and of spectra, where nearer is more alike.
    """
    m = X.shape[1]
    if image_shape is None:
        side = round(m**0.5)
        if side * side != m or side < SMALLEST_GUESS:
            return None
        sample = X[:: len(X) // 100 + 1].astype(np.float64)  # A hundred rows are enough to tell.
        lags = (1, side, side // 2)
        beside, below, far = (np.abs(sample[:, k:] - sample[:, :-k]).mean() for k in lags)
        return (side, side) if max(beside, below) < NEIGHBOUR_LIKENESS * far else None
    sides = np.ravel(np.asarray(image_shape, dtype=object))
    if len(sides) != 2 or not all(isinstance(side, Integral) and int(side) > 0 for side in sides):
        raise ValueError(
            f"image_shape must be None or (height, width) in whole pixels, got {image_shape!r}."
        )
    height, width = map(int, sides)
    if height * width != m:
        raise ValueError(
            f"image_shape={image_shape!r} has {height * width} pixels, but X has {m} features. "
            "Give (height, width) of grey images, one image a row."
        )
    return height, width


def shrunk(shape: Shape, side: int) -> Shape:
    """The shape of the same proportions with about side x side pixels, or `shape` if smaller."""
    scale = min(1.0, side / (shape[0] * shape[1]) ** 0.5)
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def smooth(images: np.ndarray, sigma: float, shape: Shape | None = None) -> np.ndarray:
    """Blur a stack of images by a Gaussian of `sigma` pixels, then average down to `shape`."""
    *stack, height, width = images.shape
    new_height, new_width = shape or (height, width)
    if not sigma and (new_height, new_width) == (height, width):
        return images
    # At the size of faces two matrix products are several times as fast as a convolution.
    rows = images.reshape(-1, width) @ _smoother(width, new_width, sigma).T
    return _smoother(height, new_height, sigma) @ rows.reshape(*stack, height, new_width)


def neighbour_sum(X: np.ndarray, shape: Shape) -> np.ndarray:
    """For each pixel of each row, a weighted sum of the pixels round it, without its own."""
    own = np.outer(*(_smoother(side, side, NEIGHBOURHOOD).diagonal() for side in shape))
    return smooth(X.reshape(-1, *shape), NEIGHBOURHOOD).reshape(X.shape) - own.ravel() * X


@lru_cache(maxsize=64)
def _smoother(old: int, new: int, sigma: float) -> np.ndarray:
    """The new x old matrix that blurs a line of pixels and then averages it over `new` cells."""
    edges = np.linspace(0, old, new + 1)
    cells = np.diff(np.clip(edges[:, None] - np.arange(old), 0, 1), axis=0) * new / old
    return gaussian_filter1d(cells, sigma, axis=1) if sigma else cells
