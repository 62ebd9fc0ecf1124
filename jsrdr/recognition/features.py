"""The ways to describe a repaired image, among which validation chooses."""

import math
from typing import NamedTuple

import numpy as np

from jsrdr.datasets.shapes import Shape
from jsrdr.graphs import unit_rows
from jsrdr.recognition.images import shrunk, smooth, tone_map

# Larger images are read at about this side. Twice as much recognised no better, and a fixed side
# bounds the number of features.
SIDE = 32
# An image with a shorter side than this has too few edges to align or describe it by.
SHORTEST_SIDE = 8
# A gradient this far below the image's mean one is mostly noise, and is not scaled up in full.
FAINT_EDGE = 0.2
# The width in pixels over which an edge's strength is measured.
EDGE_WIDTH = 0.8
# Pooling blurs by this share of a cell, so that an edge crosses into the next one gradually.
CELL_BLUR = 0.7


class View(NamedTuple):
    """One description of a sample.

    Attributes
    ----------
    features : "edges" (their directions), "unit values" (rows of length one) or "values"
    pooling : the side of the cells that features are averaged over; larger ones forgive shifts
    tone : a key of `TONES`
    mirror : whether an image is described in two parts, as `describe` explains
    """

    features: str
    pooling: int = 1
    tone: str = "square root"
    mirror: bool = True

    def describe(self, levels: np.ndarray, shape: Shape | None) -> np.ndarray:
        """Features of shape (n_parts, n_samples, n_features).

        An image has two parts: the sum of its left half and its mirrored right half, and their
        difference. Whatever can happen to one side of a face can happen to the other, so the two
        are uncorrelated, and learning each apart is like having every image mirrored as well.
        """
        values = tone_map(levels, self.tone)
        if not shape:
            return (unit_rows(values) if self.features == "unit values" else values)[None]
        images = read(values, shape)
        if self.features == "edges":
            # Four channels, so that opposite edges in one cell do not cancel.
            down, right = edge_directions(images)
            channels = np.maximum(np.stack([right, down, -down, -right], axis=1), 0)
            opposite = [3, 1, 2, 0]  # A mirror swaps right and left.
        else:
            channels, opposite = images[:, None], [0]
        cells = self._pool(channels)
        cells = unit_rows(cells.reshape(len(cells), -1)).reshape(cells.shape)
        return mix(self._sides(cells, opposite))

    def weights(self, visible: np.ndarray, shape: Shape) -> np.ndarray:
        """How much of each feature shows, on each side of the face, given maps of what does."""
        channels, (height, width) = 1, shrunk(shape, SIDE)
        if self.features == "edges":  # They lie at the pixels' corners.
            channels, height, width = 4, height + 1, width + 1
        cells = self._pool(smooth(visible, 0, (height, width)))
        return self._sides(np.repeat(cells[:, None], channels, axis=1), list(range(channels)))

    def _pool(self, images: np.ndarray) -> np.ndarray:
        return pool(images, self.pooling, CELL_BLUR * (self.pooling - 1))

    def _sides(self, cells: np.ndarray, opposite: list[int]) -> np.ndarray:
        half = math.ceil(np.size(cells, axis=-1) / 2)
        left, mirrored = cells[..., :half], cells[..., ::-1][:, opposite, :, :half]
        sides = [left, mirrored] if self.mirror else [cells]
        return np.reshape(sides, (len(sides), len(cells), -1))


def mix(sides: np.ndarray) -> np.ndarray:
    """Turn two sides into their sum and difference, or those back into sides. One is left alone."""
    if len(sides) == 1:
        return sides
    return np.array([sides[0] + sides[1], sides[0] - sides[1]]) / 2**0.5


def read(X: np.ndarray, shape: Shape) -> np.ndarray:
    """Rows as images of about `SIDE` pixels a side, or fewer."""
    return smooth(X.reshape(-1, *shape), 0, shrunk(shape, SIDE))


def pool(images: np.ndarray, cell: int, blur: float) -> np.ndarray:
    """Blur images, and average them over cells of about this side."""
    height, width = (math.ceil(side / cell) for side in images.shape[-2:])
    return smooth(images, blur, (height, width))


def edge_directions(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient down and right at each corner between pixels, over the strength of those near.

    Light changes an edge's strength far more than its direction, and an occluder's edges, however
    strong, count no more than the face's.
    """
    n, height, width = images.shape
    down, right = np.zeros((2, n, height + 1, width + 1))
    falling = images[:, 1:, 1:] - images[:, :-1, :-1]
    rising = images[:, :-1, 1:] - images[:, 1:, :-1]
    down[:, 1:-1, 1:-1], right[:, 1:-1, 1:-1] = falling - rising, falling + rising
    energy = down**2 + right**2
    faint = FAINT_EDGE * np.sqrt(energy).mean(axis=(1, 2), keepdims=True)
    strength = np.sqrt(smooth(energy, EDGE_WIDTH) + faint**2 + np.finfo(float).eps)
    return down / strength, right / strength
