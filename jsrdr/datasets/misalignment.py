"""Seeded misalignment of images, like that of a loose crop."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import affine_transform

from jsrdr.datasets.shapes import Shape, copy_as_images

MAX_TURN = np.radians(8)
MAX_SCALING = 0.06
MAX_SHIFT = 0.07  # as a share of the height, and of the width


def misalign(
    X: ArrayLike, image_shape: Shape | None, random_state: int | np.random.Generator | None = None
) -> np.ndarray:
    """Return a float64 copy of X with each image turned, scaled and moved at random.

    An image is turned by up to 8 degrees and scaled by up to 6% about its centre, then moved by up
    to 7% of each side, all uniformly and either way. Edge pixels are repeated to fill the frame.

    Parameters
    ----------
    X : array of shape (n_images, height * width)
        Row-major images.
    image_shape : (height, width)
    random_state : int, Generator or None

    Examples
    --------
    >>> misalign(np.ones((3, 64)), (8, 8), random_state=0).shape
    (3, 64)
    """
    if image_shape is None:
        raise ValueError("Only images can be misaligned: give an image_shape.")
    images = copy_as_images(X, image_shape)
    sides = np.array(images.shape[1:])
    centre = (sides - 1) / 2
    draws = np.random.default_rng(random_state).uniform(-1, 1, (len(images), 4))
    angles = MAX_TURN * draws[:, 0]
    scales = 1 + MAX_SCALING * draws[:, 1]
    shifts = MAX_SHIFT * sides * draws[:, 2:]
    for image, angle, scale, shift in zip(images, angles, scales, shifts, strict=True):
        # SciPy takes the inverse map: from a pixel of the result to its place in the original.
        cosine, sine = np.cos(angle), np.sin(angle)
        inverse = np.array([[cosine, sine], [-sine, cosine]]) / scale
        offset = centre - inverse @ (centre + shift)
        image[:] = affine_transform(image, inverse, offset, order=1, mode="nearest")
    return images.reshape(len(images), sides.prod())
