"""What the edges of aligned faces look like, and where an image's edges are not a face's."""

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

from jsrdr.graphs import unit_rows
from jsrdr.recognition.discriminant import TINY
from jsrdr.recognition.images import smooth
from jsrdr.recognition.subspace import Subspace

# The code's ridge, as a share of one image's squared length.
RIDGE = 1.0
# Edges are compared with their targets over about this many pixels.
MISFIT_WIDTH = 2.5
# An image's usual misfit is this quantile of them, which lies on the face if half of that shows.
USUAL_QUANTILE = 0.25
# It counts as no less than this, or among very like faces all that sets one apart would be hidden.
LEAST_MISFIT = 0.25
# Beyond the misfit that is tolerated, a place's weight falls as this power of it.
STEEPNESS = 6
# A face is told by the detail that a blur of this many pixels removes. A ramp of light has none.
DETAIL = 3.0
# A square of this side is blank if its tones are equal but for rounding. Skin never is.
BLANK_SIDE, ROUNDING = 5, 1e-6


class EdgeModel:
    """Learns from `edges` of shape (n_images, n_channels, height, width), in cells of this side."""

    def __init__(self, edges: np.ndarray, cell: int) -> None:
        self.mean = edges.mean(axis=0)
        self.width, self.least_misfit = MISFIT_WIDTH / cell, LEAST_MISFIT / cell
        # With no direction dropped, leaving an image out leaves no trace of it.
        self.faces = Subspace(edges.reshape(len(edges), -1), rank=len(edges))
        self.ridge = RIDGE * self.faces.energies.sum() / len(edges) + TINY

    def targets(self, edges: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        """The edges as a mix of the training images' edges."""
        rows = edges.reshape(len(edges), -1)
        mix = self.faces.reconstruct(rows, own, self.ridge)
        # The ridge shrinks a reconstruction, and too faint a target would make a step too long.
        gains = np.maximum(np.vecdot(rows, mix) / (np.vecdot(mix, mix) + TINY), 1)
        return (gains[:, None] * mix).reshape(edges.shape)

    def visible(self, edges: np.ndarray, targets: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
        """Maps that fall from 1 to 0 where the misfit passes `tolerance` times the usual one."""
        shared = smooth(_dot(edges, targets), self.width)
        total = smooth(_dot(edges, edges) + _dot(targets, targets), self.width)
        misfit = 1 - 2 * shared / (total + TINY)  # 0 for equal edges, and 1 for unrelated ones.
        rank = int(USUAL_QUANTILE * misfit[0].size)
        usual = np.partition(misfit.reshape(len(misfit), -1), rank)[:, rank, None, None]
        usual = np.maximum(usual, self.least_misfit)
        return 1 / (1 + (misfit / (tolerance * usual)) ** STEEPNESS)

    def likeness(self, edges: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """The cosine between the visible detail of each image's edges and of the mean face's."""
        details = (visible[:, None] * (part - smooth(part, DETAIL)) for part in (edges, self.mean))
        own, mean = (unit_rows(detail.reshape(len(edges), -1)) for detail in details)
        return np.vecdot(own, mean)


def blank(images: np.ndarray) -> np.ndarray:
    """Whether each pixel lies in a patch of a single tone, as in a censor's bar."""
    square = (1, BLANK_SIDE, BLANK_SIDE)
    centres = maximum_filter(images, square) - minimum_filter(images, square) < ROUNDING
    return maximum_filter(centres, square)


def edges_near(pixels: np.ndarray, reach: int) -> np.ndarray:
    """A map of the corners between pixels: 1 within `reach` of a marked pixel, and otherwise 0."""
    n, height, width = pixels.shape
    corners = np.zeros((n, height + 1, width + 1))
    corners[:, :-1, :-1] = pixels
    return maximum_filter(corners, (1, 2 * reach, 2 * reach))


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("nchw,nchw->nhw", a, b)
