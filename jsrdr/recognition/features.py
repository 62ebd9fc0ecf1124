"""The ways to describe a repaired image, among which validation chooses."""

from typing import NamedTuple

import numpy as np

from jsrdr.graphs import unit_rows
from jsrdr.recognition.images import Shape, shrunk, smooth, tone_map

# Larger images are read at about this side. Twice as much recognised no better, and a fixed side
# bounds the number of features.
SIDE = 32
# A gradient this far below the image's mean one is mostly noise, and is not scaled up in full.
FAINT_EDGE = 0.3
# Pooling blurs by this share of a cell, so that an edge crosses into the next one gradually.
CELL_BLUR = 0.7


class View(NamedTuple):
    """One description of a sample.

    Attributes
    ----------
    features : "edges" (their directions), "unit values" (rows of length one) or "values"
    pooling : the side of the cells that features are averaged over; larger ones forgive shifts
    tone : a key of `TONES`
    """

    features: str
    pooling: int = 1
    tone: str = "square root"

    def describe(self, levels: np.ndarray, shape: Shape | None) -> np.ndarray:
        """Features of shape (n_samples, channels, places)."""
        values = tone_map(levels, self.tone)[:, None]
        if shape:
            images = _read(values, shape)
            values = self._pool(edge_directions(images) if self.features == "edges" else images)
        if self.features == "values":
            return values
        return unit_rows(values.reshape(len(values), -1)).reshape(values.shape)

    def average(self, X: np.ndarray, shape: Shape) -> np.ndarray:
        """A value for each pixel, such as a mask, averaged over each place of `describe`."""
        return self._pool(_read(X, shape))

    def _pool(self, images: np.ndarray) -> np.ndarray:
        height, width = (-(-side // self.pooling) for side in images.shape[2:])
        pooled = smooth(images, CELL_BLUR * (self.pooling - 1), (height, width))
        return pooled.reshape(len(images), -1, height * width)


def edge_directions(images: np.ndarray) -> np.ndarray:
    """How far each pixel's gradient points down, right, up and left, whatever its strength.

    Light changes an edge's strength far more than its direction, and an occluder's edges, however
    strong, count no more than the face's. (n, 1, height, width) becomes (n, 4, height, width).
    """
    slopes = np.zeros((len(images), 2, *images.shape[2:]))
    slopes[:, :1, :-1], slopes[:, 1:, :, :-1] = np.diff(images, axis=2), np.diff(images, axis=3)
    energy = np.square(slopes).sum(axis=1, keepdims=True)
    faint = FAINT_EDGE * np.sqrt(energy).mean(axis=(2, 3), keepdims=True)
    slopes /= np.sqrt(energy + faint**2 + np.finfo(float).eps)
    return np.maximum(np.concatenate([slopes, -slopes], axis=1), 0)


def _read(X: np.ndarray, shape: Shape) -> np.ndarray:
    return smooth(X.reshape(-1, 1, *shape), 0, shrunk(shape, SIDE))
