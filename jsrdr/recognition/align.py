"""Turn, scale and move each face until the training images explain its edges best.

A pose is four numbers: a zoom, a turn, a move right and a move down. Each is measured by how far
it carries a typical pixel, as a share of the image's side, so it means the same at any size.
docs/recognition.md has the source of the constants.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import affine_transform, distance_transform_edt, grey_opening
from sklearn.utils import gen_batches

from jsrdr.datasets.shapes import Shape
from jsrdr.recognition.discriminant import TINY
from jsrdr.recognition.edges import EdgeModel, blank, edges_near
from jsrdr.recognition.features import SHORTEST_SIDE, edge_directions, pool, read
from jsrdr.recognition.images import batch_size, foreground, smooth, tone_map
from jsrdr.recognition.repair import OcclusionModel
from jsrdr.recognition.steps import ImageStep


class Stage(NamedTuple):
    """One level of detail."""

    blur: float  # Edge directions are blurred by this many pixels,
    cell: int  # then averaged over cells of this side.
    steps: int  # The Gauss-Newton steps that a new image takes.
    tolerance: float  # A place is hidden if it fits this many times worse than is usual.


# Blurred edges overlap from far apart, and sharp ones then fix the pose.
STAGES = (
    Stage(blur=1.2, cell=2, steps=4, tolerance=4.0),
    Stage(blur=0.0, cell=1, steps=2, tolerance=2.8),
)
# Times that a stage moves every training image a step towards the others and learns again.
ROUNDS = 6
# Rounds of the repair that first marks damaged pixels. A rough mask is enough here.
MASK_ROUNDS = 3
# Where the grey levels look damaged too, a stage tolerates less misfit by this share.
DOUBT = 0.6
# It opens the shadows, where harsh light hides half of a face.
TONE = "fourth root"
# The pull towards no move at all, as a share of the pull of the image's edges. It keeps an image
# that resembles nothing, and a small training set as a whole, from drifting.
PULL = 0.015
# The longest step, and the width of the border that counts less, as shares of the side.
LONGEST_STEP, BORDER = 0.05, 0.05
# An image is a face if it is like the mean one by this share of what the training images are.
LEAST_LIKENESS = 0.4


class Look(NamedTuple):
    """What aligning finds, for each image."""

    aligned: np.ndarray  # The image after its move, as a row.
    poses: np.ndarray
    visible: np.ndarray  # A map of the moved image, from 0 where the face is hidden to 1.
    is_face: np.ndarray


class FaceAligner(ImageStep):
    """Turn, scale and move loosely cropped faces into the mean pose of the training images.

    It needs no landmarks, labels or pretrained model, and the training images may themselves be
    misaligned, occluded and harshly lit. `fit_transform` aligns each to the others. Hidden places
    have no say. Edge pixels are repeated to fill the frame, and a plain background stays put.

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

    def look(self, samples: np.ndarray, own: np.ndarray | None = None) -> Look:
        """Align a batch of checked rows, leaving hidden places out, and say where those are."""
        shape, scale = self._shape, self._reader.scale(samples)
        levels = scale.levels(samples)[:, self._sources]
        tones = tone_map(levels, TONE)
        images = read(tones, shape)
        # The pixel mask marks an occluder's inside, and the strongest edges lie just outside it.
        damaged = self._occlusion.repair(_small_rows(levels, shape), own).damaged
        damaged = edges_near(damaged.reshape(images.shape), reach=2)
        textured = 1 - edges_near(blank(images), reach=1)
        poses, visible = np.zeros((len(samples), 4)), textured * (1 - damaged)
        for stage, model in zip(STAGES, self._models, strict=True):
            # The maps are coarse, so it is enough to move them once a stage.
            maps = (pool(part, stage.cell, stage.blur) for part in (damaged, textured))
            damaged_now, textured_now = (warp(part, poses, order=1) for part in maps)
            tolerance = stage.tolerance * (1 - damaged_now * DOUBT)
            targets, visible = model.mean, smooth(visible, 0, model.mean.shape[1:])
            for _ in range(stage.steps):
                edges = _describe(images, poses, stage)
                # Where the face is hidden, the last targets stand in for its edges.
                targets = model.targets(targets + visible[:, None] * (edges - targets), own)
                visible = textured_now * model.visible(edges, targets, tolerance)
                poses += _step(edges, targets, poses, visible)
        # A cubic spline keeps more detail than straight lines, but overshoots at sharp edges. In
        # tones, a bright occluder's overshoot does not swamp the shadow beside it.
        moved = warp(tones.reshape(-1, *shape), poses, order=3).reshape(samples.shape)
        moved = np.clip(moved, 0, tones.max(axis=1, keepdims=True))
        aligned = np.where(self._background, samples, scale.values(moved**4))  # TONE, undone.
        return Look(aligned, poses, visible, model.likeness(edges, visible) > self._least_likeness)

    def _learn(self, levels: np.ndarray) -> None:
        self._models: list[EdgeModel] = []
        if not self.image_shape_ or min(self.image_shape_) < SHORTEST_SIDE:
            return
        self._shape = shape = self.image_shape_
        self._background, self._sources = _find_background(levels, shape)
        levels = levels[:, self._sources]
        images = read(tone_map(levels, TONE), shape)
        _, height, width = images.shape
        self._occlusion = OcclusionModel(_small_rows(levels, shape), (height, width), MASK_ROUNDS)
        poses, own = np.zeros((len(images), 4)), np.arange(len(images))
        for stage in STAGES:
            for _ in range(ROUNDS):
                edges = _describe(images, poses, stage)
                model, everywhere = EdgeModel(edges, stage.cell), np.ones_like(edges[:, 0])
                for rows in gen_batches(len(levels), batch_size(levels)):
                    targets = model.targets(edges[rows], own[rows])
                    poses[rows] += _step(edges[rows], targets, poses[rows], everywhere[rows])
                poses -= poses.mean(axis=0)
        for stage in STAGES:
            edges = _describe(images, poses, stage)
            self._models.append(EdgeModel(edges, stage.cell))
        usual = np.median(self._models[-1].likeness(edges, everywhere))
        self._least_likeness = LEAST_LIKENESS * usual

    def _change(self, samples: np.ndarray, own: np.ndarray | None) -> np.ndarray:
        return self.look(samples, own).aligned if self._models else samples


def warp(images: np.ndarray, poses: np.ndarray, order: int) -> np.ndarray:
    """Resample each image at its pose, by a spline of this order."""
    if not poses.any():
        return images
    shape = images.shape[1:]
    changes = np.einsum("np,pab->nab", poses, _generators(shape))
    moved = np.empty(images.shape)
    for image, matrix, output in zip(images, np.eye(2, 3) + changes, moved, strict=True):
        affine_transform(image, matrix, output=output, order=order, mode="nearest")
    return moved


def _find_background(levels: np.ndarray, shape: Shape) -> tuple[np.ndarray, np.ndarray]:
    """Whether each pixel is plain background, and the number of the nearest one that is not.

    A background's outline is the same in every image, and would hold each face where it is. So
    while a face is aligned its own pixels are repeated into the background, as beyond the frame.
    """
    background = grey_opening(~foreground(levels).reshape(shape), 3)  # Opening drops lone pixels.
    nearest = distance_transform_edt(background, return_distances=False, return_indices=True)
    return background.ravel(), np.ravel_multi_index(nearest, shape).ravel()


def _small_rows(X: np.ndarray, shape: Shape) -> np.ndarray:
    return read(X, shape).reshape(len(X), -1)


def _describe(images: np.ndarray, poses: np.ndarray, stage: Stage) -> np.ndarray:
    """The cosine and sine of each edge's angle and of twice that: (n, 4, height, width).

    Light from the other side reverses many edges, which leaves the doubled angle unchanged.
    """
    down, right = edge_directions(warp(images, poses, order=1))
    edges = np.stack([right, down, right**2 - down**2, 2 * right * down], axis=1)
    return pool(edges, stage.cell, stage.blur)


def _step(
    edges: np.ndarray, targets: np.ndarray, poses: np.ndarray, visible: np.ndarray
) -> np.ndarray:
    """The Gauss-Newton step of each pose that brings the visible edges towards their targets."""
    motions, products = _motions(edges.shape[2:])
    # How the targets change downwards and rightwards: (2, n, channels, height, width).
    slopes = np.array(np.gradient(targets, axis=(2, 3)))
    gradient = np.einsum("anchw,nchw->nahw", slopes, edges - targets) * visible[:, None]
    curvature = np.einsum("anchw,bnchw->nabhw", slopes, slopes) * visible[:, None, None]
    gradient, curvature = gradient.reshape(len(edges), -1), curvature.reshape(len(edges), -1)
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
