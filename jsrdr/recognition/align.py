"""Turn, scale and move each face until the training images explain its edges best.

A pose is four numbers: a zoom, a turn, a move right and a move down. Each is measured by how far
it carries a typical pixel, as a share of the image's side, so it means the same at any size.
docs/recognition.md has the source of the constants.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import affine_transform

from jsrdr.datasets.shapes import Shape
from jsrdr.recognition.discriminant import TINY
from jsrdr.recognition.features import edge_directions, pool, read
from jsrdr.recognition.images import batches, tone_map
from jsrdr.recognition.steps import ImageStep
from jsrdr.recognition.subspace import Subspace


class Stage(NamedTuple):
    """One level of detail."""

    blur: float  # Edge directions are blurred by this many pixels,
    cell: int  # then averaged over cells of this side.
    steps: int  # The Gauss-Newton steps that a new image takes.


# Blurred edges overlap from far apart, and sharp ones then fix the pose.
STAGES = (Stage(blur=1.2, cell=2, steps=4), Stage(blur=0.0, cell=1, steps=3))
# Times that a stage moves every training image a step towards the others and learns again.
ROUNDS = 6
# It opens the shadows, where harsh light hides half of a face.
TONE = "fourth root"
# The code's ridge, as a share of one image's squared length.
RIDGE = 1.0
# The pull towards no move at all, as a share of the pull of the image's edges. It keeps an image
# that resembles nothing, and a small training set as a whole, from drifting.
PULL = 0.03
# The longest step, and the width of the border that counts less, as shares of the side.
LONGEST_STEP, BORDER = 0.05, 0.05
# An image with a shorter side than this is left as it is.
SHORTEST_SIDE = 8


class FaceAligner(ImageStep):
    """Turn, scale and move loosely cropped faces into the mean pose of the training images.

    It needs no landmarks, labels or pretrained model, and the training images may themselves be
    misaligned, occluded and harshly lit. `fit_transform` aligns each to the others. Edge pixels are
    repeated to fill the frame.

    Parameters
    ----------
    image_shape : (height, width), optional
        The shape of the grey image in each row. Without it, square images are recognised as such
        and other rows are left as they are.

    Attributes
    ----------
    image_shape_ : (height, width), or None if the rows were not taken as images

    References
    ----------
    Peng, Ganesh, Wright, Xu and Ma, "RASL: robust alignment by sparse and low-rank decomposition
    for linearly correlated images", IEEE TPAMI 34(11), 2012: aligning a set to its own subspace.

    Examples
    --------
    >>> from jsrdr.datasets import make_faces, misalign
    >>> faces = make_faces(n_people=5, per_person=12)
    >>> loose = misalign(faces.X, faces.image_shape, random_state=0)
    >>> aligned = FaceAligner(faces.image_shape).fit_transform(loose)
    >>> bool(aligned.var(axis=0).sum() < loose.var(axis=0).sum())
    True
    """

    most_learnt = 200

    def _learn(self, levels: np.ndarray) -> None:
        self._models: list[Subspace] = []
        if not self.image_shape_ or min(self.image_shape_) < SHORTEST_SIDE:
            return
        images = read(tone_map(levels, TONE), self.image_shape_)
        poses, own = np.zeros((len(images), 4)), np.arange(len(images))
        for stage in STAGES:
            for _ in range(ROUNDS):
                edges = _describe(images, poses, stage)
                model = _model(edges)
                for rows in batches(levels):
                    poses[rows] += _step(edges[rows], poses[rows], model, own[rows])
                poses -= poses.mean(axis=0)
        self._models = [_model(_describe(images, poses, stage)) for stage in STAGES]

    def _change(self, samples: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        if not self.image_shape_ or not self._models:
            return samples
        scale = self._reader.scale(samples)
        tones = tone_map(scale.levels(samples), TONE)
        images, poses = read(tones, self.image_shape_), np.zeros((len(samples), 4))
        for stage, model in zip(STAGES, self._models, strict=True):
            for _ in range(stage.steps):
                poses += _step(_describe(images, poses, stage), poses, model, own)
        # A cubic spline keeps more detail than straight lines, but overshoots at sharp edges. In
        # tones, a bright occluder's overshoot does not swamp the shadow beside it.
        moved = warp(tones.reshape(-1, *self.image_shape_), poses, order=3).reshape(samples.shape)
        moved = np.clip(moved, 0, tones.max(axis=1, keepdims=True))
        return scale.values(moved**4)  # The inverse of TONE.


def warp(images: np.ndarray, poses: np.ndarray, order: int) -> np.ndarray:
    """Resample each image at its pose, by a spline of this order."""
    shape = images.shape[1:]
    changes = np.tensordot(poses, _generators(shape), axes=1)
    moved = np.empty(images.shape)
    for image, matrix, output in zip(images, np.eye(2, 3) + changes, moved, strict=True):
        affine_transform(image, matrix, output=output, order=order, mode="nearest")
    return moved


def _model(edges: np.ndarray) -> Subspace:
    # With no direction dropped, leaving an image out leaves no trace of it.
    return Subspace(edges.reshape(len(edges), -1), rank=len(edges))


def _describe(images: np.ndarray, poses: np.ndarray, stage: Stage) -> np.ndarray:
    """The cosine and sine of each edge's angle and of twice that: (n, 4, height, width).

    Light from the other side reverses many edges, which leaves the doubled angle unchanged.
    """
    down, right = edge_directions(warp(images, poses, order=1))
    edges = np.stack([right, down, right**2 - down**2, 2 * right * down], axis=1)
    return pool(edges, stage.cell, stage.blur)


def _step(
    edges: np.ndarray, poses: np.ndarray, model: Subspace, own: np.ndarray | None
) -> np.ndarray:
    """The Gauss-Newton step of each pose towards the model's reconstruction of the edges."""
    rows = edges.reshape(len(edges), -1)
    targets = model.reconstruct(rows, own, RIDGE * model.energies.sum() / len(model.atoms) + TINY)
    # The ridge shrinks a reconstruction, and too faint a target would make the step too long.
    gains = np.maximum(np.vecdot(rows, targets) / (np.vecdot(targets, targets) + TINY), 1)
    targets = (gains[:, None] * targets).reshape(edges.shape)
    motions, products = _motions(edges.shape[2:])
    # How the targets change downwards and rightwards: (2, n, channels, height, width).
    slopes = np.array(np.gradient(targets, axis=(2, 3)))
    gradient = np.einsum("anchw,nchw->nahw", slopes, edges - targets).reshape(len(edges), -1)
    curvature = np.einsum("anchw,bnchw->nabhw", slopes, slopes).reshape(len(edges), -1)
    gradient, hessian = gradient @ motions, (curvature @ products).reshape(-1, 4, 4)
    pull = PULL * np.trace(hessian, axis1=1, axis2=2)[:, None] / 4 + TINY
    hessian += pull[:, :, None] * np.eye(4)
    steps = -np.linalg.solve(hessian, (gradient + pull * poses)[:, :, None])[:, :, 0]
    return steps / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True) / LONGEST_STEP, 1)


@lru_cache(maxsize=16)
def _generators(shape: Shape) -> np.ndarray:
    """For each number of a pose, the 2 x 3 matrix from (row, column, 1) to that pixel's motion."""
    height, width = shape
    side = (height * width) ** 0.5
    radius = ((height**2 + width**2) / 12) ** 0.5  # The root mean square distance from the centre.
    centre = (np.array(shape) - 1) / 2
    zoom, turn = np.eye(2) / radius, np.array([[0, 1], [-1, 0]]) / radius
    about_centre = [np.column_stack([matrix, -matrix @ centre]) for matrix in (zoom, turn)]
    right, down = [[0, 0, 0], [0, 0, 1]], [[0, 0, 1], [0, 0, 0]]
    return side * np.array([*about_centre, right, down])


@lru_cache(maxsize=16)
def _motions(shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's motion under each number of a pose, and the products of two such motions.

    Both fade towards the border, where pixels leave the frame.
    """
    rows, columns = np.indices(shape)
    motions = np.tensordot(_generators(shape), [rows, columns, np.ones(shape)], axes=1)
    inward = np.minimum(*(np.minimum(place, place.max() - place) for place in (rows, columns)))
    weights = np.minimum(inward / (BORDER * rows.size**0.5), 1)
    products = np.einsum("pahw,qbhw->abhwpq", weights * motions, motions)
    return (weights * motions).reshape(4, -1).T, products.reshape(-1, 16)
