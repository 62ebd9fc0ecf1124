"""Find the pixels that the training images cannot explain, and fill them in.

As in the L1 graph, an image is a mix of the others plus an error on few pixels. Here the mix is a
ridge code, which costs two small matrix products, and the errors may lie side by side. The
constants are shares of the image's size or variance, or odds; docs/recognition.md has their source.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import gen_batches

from jsrdr.datasets.shapes import Shape
from jsrdr.graphs import unit_rows
from jsrdr.recognition.images import (
    NEIGHBOURHOOD,
    batch_size,
    foreground,
    neighbour_sum,
    smooth,
    tone_map,
)
from jsrdr.recognition.steps import ImageStep, in_batches
from jsrdr.recognition.subspace import Subspace

# Light's noise grows as its square root, so in this tone errors are of like size everywhere.
TONE = "square root"
# The code's ridge in the first and last rounds, as a share of the images' variance. A stiff code
# cannot follow an occluder; once that is masked, a supple one follows the face.
FIRST_RIDGE, LAST_RIDGE = 0.05, 0.001
# Times a round refills the masked pixels from the code and codes the image again.
REFILLS = 3
# Directions that a code may use. Four times as many recognised no better.
RANK = 32
# A region's evidence is pooled over this share of the image's side.
REGION_WIDTH = 0.05
# No single pixel counts for more than these odds, so one speck does not make a region.
MOST_ODDS = 20.0
# A region's log odds are the pixel's own, this many times the pooled ones, and a prior.
REGION_WEIGHT, REGION_PRIOR = 4.0, -2.0
# The share of lone bad pixels: assumed at first, then estimated for each image within limits.
FIRST_SPECK_SHARE, SPECK_SHARES = 0.05, (1e-4, 0.5)
# Errors below this share of the range of tones are rounding, however clean the image.
LEAST_ERROR = 0.002
# Draws the local correction to zero where a pixel has no trusted neighbour.
LEAST_TRUST = 0.05
# With fewer features than this, a sample's median error says too little to single any out.
FEWEST_FEATURES = 32


class Repair(NamedTuple):
    """What the repair of some rows finds, value by value."""

    filled: np.ndarray  # The level that it should have.
    damaged: np.ndarray  # Whether it is more likely damaged than not,
    lone: np.ndarray  # and whether it also stands out from its neighbours.


class OcclusionRepair(ImageStep):
    """Fill in the pixels that the training images cannot explain, and leave the rest unchanged.

    The training images may all be occluded too. `fit_transform` repairs each by the others.

    Parameters
    ----------
    image_shape : (height, width), optional
        The shape of the grey image in each row. Without it, square images are recognised as such
        and other rows are taken as plain features, whose wild values are repaired one by one.

    Attributes
    ----------
    image_shape_ : (height, width), or None if the rows were not taken as images

    References
    ----------
    Wright, Yang, Ganesh, Sastry and Ma, "Robust face recognition via sparse representation",
    IEEE TPAMI 31(2), 2009: an image as a mix of others plus an error on few pixels.

    Examples
    --------
    >>> from jsrdr.datasets import make_faces, occlude
    >>> faces = make_faces(n_people=5, per_person=12)
    >>> hidden = occlude(faces.X, faces.image_shape, block=8, kind="noise", random_state=0)
    >>> repaired = OcclusionRepair(faces.image_shape).fit_transform(hidden)
    >>> bool(np.linalg.norm(repaired - faces.X) < 0.5 * np.linalg.norm(hidden - faces.X))
    True
    """

    most_learnt = 1000

    def occlusion_mask(self, X: ArrayLike) -> np.ndarray:
        """A boolean array of X's shape, true where `transform` replaces a value."""
        samples = self._checked(X)
        return in_batches(self._change, samples) != samples

    def mend_specks(self, samples: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        """Fill in the lone damaged values of a batch of checked rows, and leave regions alone."""
        return self._change(samples, own, regions=False)

    def _learn(self, levels: np.ndarray) -> None:
        self._model = OcclusionModel(levels, self.image_shape_)

    def _change(
        self, samples: np.ndarray, own: np.ndarray | None, regions: bool = True
    ) -> np.ndarray:
        if samples.shape[1] < FEWEST_FEATURES:
            return samples
        scale = self._reader.scale(samples)
        filled, damaged, lone = self._model.repair(scale.levels(samples), own)
        return np.where(damaged if regions else lone, scale.values(filled), samples)


class OcclusionModel:
    """What undamaged rows look like, learnt from rows that may all be damaged.

    Parameters
    ----------
    levels : array of shape (n_samples, n_features), from 0 (black) to 1 (white)
    shape : (height, width), or None for rows whose values have no neighbours
    rounds : how many times a row is coded and masked
    """

    def __init__(self, levels: np.ndarray, shape: Shape | None, rounds: int = 6) -> None:
        X = tone_map(levels, TONE)
        self.shape, self.ridges = shape, np.geomspace(FIRST_RIDGE, LAST_RIDGE, rounds)
        self.spread = np.ones(X.shape[1])
        self.foreground = foreground(X)
        self._learn(X)
        # Repair each row by the others and learn again, so that occluders leave the model.
        repaired, total, weight = np.empty_like(X), np.ones(X.shape[1]), np.ones(X.shape[1])
        for rows in gen_batches(len(X), batch_size(X)):
            errors, _, trust, _ = self._explain(X[rows], np.arange(len(X))[rows])
            repaired[rows] = X[rows] - (1 - trust) * errors
            total += np.sum(trust * np.abs(errors) / self._deviation(errors), axis=0)
            weight += np.sum(trust, axis=0)
        self._learn(repaired)
        # Eyes and outlines vary more than cheeks, and must not pass for occlusion.
        spread = total / weight
        if shape:
            spread = smooth(spread.reshape(shape), NEIGHBOURHOOD).ravel()
        self.spread = spread / spread[self.foreground].mean()

    def repair(self, levels: np.ndarray, own: np.ndarray | None) -> Repair:
        """Explain each row by the learnt ones, but for the one that `own` names."""
        X = tone_map(levels, TONE)
        errors, local, trust, speck_odds = self._explain(X, own)
        return Repair(np.square(np.maximum(X - errors + local, 0)), trust < 0.5, speck_odds > 1)

    def _learn(self, X: np.ndarray) -> None:
        rows = unit_rows(X)
        self.variance = max(len(X) * rows.var(axis=0).sum(), LEAST_ERROR**2)
        self.faces = Subspace(rows, RANK)

    def _explain(self, X: np.ndarray, own: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """The code's errors, the part that neighbours share, each value's trust and speck odds."""
        local, regions = np.zeros((2, *X.shape))
        trust, specks = np.ones_like(X), np.full((len(X), 1), FIRST_SPECK_SHARE)
        # Nothing is masked yet, so keep values beyond the training range from swaying the code.
        errors = X - self.faces.reconstruct(np.clip(X, 0, 1), own, FIRST_RIDGE * self.variance)
        for done, ridge in enumerate(self.ridges * self.variance):
            doubt = 1 - trust
            for _ in range(REFILLS if done else 0):
                errors = X - self.faces.reconstruct(X - doubt * errors, own, ridge)
            if self.shape:
                evidence = np.log(np.clip(self._odds(errors), 1 / MOST_ODDS, MOST_ODDS))
                pooled = smooth(evidence.reshape(-1, *self.shape), REGION_WIDTH * X.shape[1] ** 0.5)
                evidence += REGION_WEIGHT * pooled.reshape(X.shape) + REGION_PRIOR
                regions = 1 / (1 + np.exp(-evidence))
                # A speck stands out from its neighbours' errors, which a shadow's edge does not.
                local = neighbour_sum(trust * errors, self.shape)
                local /= neighbour_sum(trust, self.shape) + LEAST_TRUST
            outside = 1 - regions
            speck_odds = self._odds(errors - local) * (specks / (1 - specks))
            trust = outside / (1 + speck_odds)
            specks = np.clip((outside - trust).mean(axis=1, keepdims=True), *SPECK_SHARES)
        return errors, local, trust, speck_odds

    def _odds(self, errors: np.ndarray) -> np.ndarray:
        """How much likelier each value is under an occluder than on a face.

        An occluder may have any tone, so its density is 1. A face's errors follow Student's t with
        4 degrees of freedom, whose density is 3/8 (1 + z²/4)^(-5/2), at the image's own scale.
        """
        errors = errors / self.spread
        scale = self._deviation(errors)
        base = 1 + np.square(errors * (0.5 / scale))
        return base * base * np.sqrt(base) * (self.spread * (scale * 8 / 3))

    def _deviation(self, errors: np.ndarray) -> np.ndarray:
        """Each row's standard deviation, from its median error so that occluders do not count."""
        sizes = np.abs(errors.compress(self.foreground, axis=1))
        middle = sizes.shape[1] // 2
        return np.maximum(1.4826 * np.partition(sizes, middle)[:, middle, None], LEAST_ERROR)
