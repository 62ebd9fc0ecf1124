"""Seeded corruption of images: occluders of a given size, noise of a given level, loose crops."""

from functools import cache
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image
from scipy.ndimage import affine_transform
from sklearn.utils import check_array

from jsrdr.datasets.shapes import Shape, check_fit

OCCLUSIONS = ("black", "noise", "patch", "sunglasses", "scarf", "pixels")
# The kinds that take a level instead of a block, each with its default level.
NOISE_LEVELS = {"salt-and-pepper": 0.1, "gaussian": 0.1}
# Where a band's middle may fall, as shares of the height: the eyes and mouth of a cropped face.
BAND_MIDDLES = {"sunglasses": (0.25, 0.45), "scarf": (0.75, 0.9)}
# How far `misalign` goes. The shift is a share of the height, and of the width.
MAX_TURN, MAX_SCALING, MAX_SHIFT = np.radians(8), 0.06, 0.07


def occlude(
    X: ArrayLike,
    image_shape: Shape | None,
    block: int = 5,
    *,
    kind: str = "black",
    level: float | None = None,
    random_state: int | np.random.Generator | None = None,
) -> np.ndarray:
    """Return a float64 copy of X with part of each image covered, or with noise all over it.

    An occluder's place and pattern come from the seed alone, never from the image under it.
    Its values run from black (0, or X's least value if that is negative) to X's greatest value.

    Parameters
    ----------
    X : array of shape (n_images, height * width)
        Row-major images.
    image_shape : (height, width)
    block : int
        About ``block * block`` pixels of each image are covered. 0 covers nothing, and needs no
        image shape. The two kinds that take a `level` use neither the block nor the shape.
    kind : str
        A square at a random place that is "black", filled with "noise" or a "patch" of a
        landscape photograph; a full-width band that is black ("sunglasses") or like cloth
        ("scarf"); or scattered "pixels" of noise. Or "salt-and-pepper" or "gaussian" noise.
    level : float from 0 to 1, optional
        For "salt-and-pepper", the share of each image's pixels that turn black or white. For
        "gaussian", the standard deviation as a share of the range from black to white, to which
        the result is clipped. The defaults are in `NOISE_LEVELS`.
    random_state : int, Generator or None

    Examples
    --------
    >>> int((occlude(np.ones((1, 64)), (8, 8), block=3) == 0).sum())
    9
    """
    if kind not in (kinds := (*OCCLUSIONS, *NOISE_LEVELS)):
        raise ValueError(f"The kind of occlusion must be one of {kinds}, got {kind!r}.")
    rng, rows = np.random.default_rng(random_state), _copy(X)
    black, white = rows.min(initial=0), rows.max(initial=-np.inf)
    if kind in NOISE_LEVELS:
        level = NOISE_LEVELS[kind] if level is None else level
        return _add_noise(rows, kind, level, black, white, rng)
    if level is not None:
        raise ValueError(
            f"level={level!r} applies to {tuple(NOISE_LEVELS)} only. The size of {kind!r} is block."
        )
    if not isinstance(block, Integral) or block < 0:
        raise ValueError(f"block must be a whole number of pixels from 0 up, got {block!r}.")
    if block == 0:
        return rows
    if image_shape is None:
        raise ValueError("Only images can be occluded: give their image_shape, or use block=0.")
    height, width = check_fit(rows, image_shape)
    if block > min(height, width):
        raise ValueError(f"block={block} is larger than the {height} x {width} images.")
    for image in rows.reshape(-1, height, width):
        region = _region(rng, kind, int(block), height, width)
        image[region] = black + (white - black) * _pattern(rng, kind, image[region].shape)
    return rows


def misalign(
    X: ArrayLike, image_shape: Shape | None, random_state: int | np.random.Generator | None = None
) -> np.ndarray:
    """Return a float64 copy of X with each image turned, scaled and moved at random.

    An image is turned by up to 8 degrees and scaled by up to 6% about its centre, then moved by up
    to 7% of each side, all uniformly and either way. Edge pixels are repeated to fill the frame.
    The arguments are those of `occlude`.

    >>> misalign(np.ones((3, 64)), (8, 8), random_state=0).shape
    (3, 64)
    """
    rows = _copy(X)
    sides = np.array(check_fit(rows, image_shape))
    images = rows.reshape(-1, *sides)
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
    return rows


def _copy(X: ArrayLike) -> np.ndarray:
    return check_array(X, dtype=np.float64, order="C", copy=True, ensure_min_samples=0)


def _add_noise(
    rows: np.ndarray, kind: str, level: float, black: float, white: float, rng: np.random.Generator
) -> np.ndarray:
    if not isinstance(level, Real) or not 0 <= level <= 1:
        raise ValueError(f"level must be a share from 0 to 1, such as 0.1 for 10%, got {level!r}.")
    for row in rows:
        if kind == "gaussian":
            row[:] = np.clip(row + rng.normal(0, level * (white - black), len(row)), black, white)
        else:
            chosen = rng.choice(len(row), round(level * len(row)), replace=False)
            row[chosen] = np.where(rng.random(len(chosen)) < 0.5, black, white)
    return rows


def _region(rng: np.random.Generator, kind: str, block: int, height: int, width: int) -> tuple:
    """Pick the pixels to cover, as an index into one image."""
    if kind == "pixels":
        return np.divmod(rng.choice(height * width, block**2, replace=False), width)
    if kind in BAND_MIDDLES:
        rows = max(1, round(block**2 / width))
        top = round(height * rng.uniform(*BAND_MIDDLES[kind]) - rows / 2)
        top = min(max(top, 0), height - rows)
        return np.s_[top : top + rows, :]
    top, left = (int(rng.integers(side - block + 1)) for side in (height, width))
    return np.s_[top : top + block, left : left + block]


def _pattern(rng: np.random.Generator, kind: str, shape: tuple[int, ...]) -> np.ndarray:
    """Make an occluder's brightness, from 0 to 1."""
    if kind in ("black", "sunglasses"):
        return np.zeros(shape)
    if kind == "scarf":  # one tone with a faint weave
        return 0.8 * rng.random() + 0.2 * rng.random(shape)
    if kind == "patch":
        picture = _landscape()
        # Indices wrap round, so that a block of any size can be filled.
        rows, columns = (
            (rng.integers(max(side - length, 0) + 1) + np.arange(length)) % side
            for side, length in zip(picture.shape, shape, strict=True)
        )
        return picture[np.ix_(rows, columns)]
    return rng.random(shape)


@cache
def _landscape() -> np.ndarray:
    """Return a photograph that ships with scikit-learn, shrunk until a small patch has detail."""
    from sklearn.datasets import load_sample_image

    return np.asarray(Image.fromarray(load_sample_image("china.jpg")).convert("L").reduce(4)) / 255
