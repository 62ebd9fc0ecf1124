"""Rows as pictures: their grey levels, their tones, and smoothing them."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.ndimage import gaussian_filter1d

from jsrdr.datasets.shapes import Shape, find_shape

# Each maps levels (0 is black, 1 is white) to tones; later ones open the shadows more. The
# logarithm turns linear below one step of an 8-bit image, where only noise is left.
TONES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": lambda levels: levels,
    "square root": np.sqrt,
    "fourth root": lambda levels: np.sqrt(np.sqrt(levels)),
    "logarithm": lambda levels: np.log1p(255 * levels),
}
# Values worked on at a time, so that they stay in the processor's cache, and the fewest rows.
BATCH_VALUES, SMALLEST_BATCH = 2**15, 8
# The width in pixels of a Gaussian that falls mostly on the eight nearest neighbours.
NEIGHBOURHOOD = 0.8
# At most this share of the values at either end may be wild, as a dead or saturated pixel is.
WILD_SHARE = 0.02
# Levels are cut this far beyond black and white: still clearly wrong, but too small to sway a fit.
MARGIN = 1.0
# A place that varies by less than this share of the usual amount is background.
BACKGROUND_SPREAD = 0.2


class Scale(NamedTuple):
    """The value of black, and how far above it white lies, for each row or each column."""

    black: np.ndarray
    span: np.ndarray

    def levels(self, values: np.ndarray) -> np.ndarray:
        """The values as levels, where 0 is black and 1 is white."""
        return np.clip((values - self.black) / self.span, -MARGIN, 1 + MARGIN, order="C")

    def values(self, levels: np.ndarray) -> np.ndarray:
        """Levels in the units that they came from."""
        return self.black + self.span * levels


def find_scale(X: np.ndarray, wild_share: float = WILD_SHARE) -> Scale:
    """Each row's least and greatest value, but for a few that lie far beyond all the others."""
    ranked = np.sort(X, axis=1).astype(np.float64, copy=False)
    few = round(wild_share * X.shape[1])
    low, high = ranked[:, [few]], ranked[:, [-1 - few]]
    reach = np.where(high > low, MARGIN * (high - low), np.inf)
    usual = (ranked >= low - reach) & (ranked <= high + reach)
    black = ranked.min(axis=1, keepdims=True, where=usual, initial=np.inf)
    white = ranked.max(axis=1, keepdims=True, where=usual, initial=-np.inf)
    return Scale(black, np.where(white > black, white - black, 1.0))


class Reader:
    """Puts rows on the scale of levels.

    Each image has its own black and white, so its units and exposure do not matter. In a table,
    each column keeps the whole range of the `training` rows, since its rare values may matter.
    """

    def __init__(self, training: np.ndarray, image_shape: Shape | None) -> None:
        self.shape = find_shape(training, image_shape)
        self.columns: Scale | None = None
        if not self.shape:
            black, span = find_scale(training.T, wild_share=0)
            self.columns = Scale(black.T, span.T)

    def scale(self, X: np.ndarray) -> Scale:
        """The scale of these rows."""
        return self.columns or find_scale(X)

    def levels(self, X: np.ndarray) -> np.ndarray:
        """These rows as levels."""
        return self.scale(X).levels(X)


def tone_map(levels: np.ndarray, tone: str) -> np.ndarray:
    """Apply one of `TONES`. A level below black keeps its sign."""
    return np.copysign(TONES[tone](np.abs(levels)), levels)


def batch_size(X: np.ndarray) -> int:
    """How many of X's rows fit the cache."""
    return max(BATCH_VALUES // X.shape[1], SMALLEST_BATCH)


def foreground(rows: np.ndarray) -> np.ndarray:
    """Whether each column varies from row to row, as a plain background does not."""
    spread = stats.iqr(rows, axis=0)
    # The usual spread is a mean weighted by itself, so that the background has no say in it.
    return spread * spread.sum() >= BACKGROUND_SPREAD * np.square(spread).sum()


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
