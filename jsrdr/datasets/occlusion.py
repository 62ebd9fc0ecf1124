"""Seeded occlusion of images."""

from functools import cache
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from jsrdr.datasets.dataset import check_shape

OCCLUSIONS = ("black", "noise", "patch", "sunglasses", "scarf", "pixels")
# Where a band's middle may fall, as shares of the height: the eyes and mouth of a cropped face.
BAND_MIDDLES = {"sunglasses": (0.25, 0.45), "scarf": (0.75, 0.9)}


def occlude(
    X: ArrayLike,
    image_shape: tuple[int, int] | None,
    block: int = 5,
    *,
    kind: str = "black",
    random_state: int | np.random.Generator | None = None,
) -> np.ndarray:
    """Return a float64 copy of X with about ``block * block`` pixels of each image covered.

    An occluder's place and pattern come from the seed alone, never from the image under it.
    Its values run from black (0, or X's least value if that is negative) to X's greatest value.

    Parameters
    ----------
    X : array of shape (n_images, height * width)
        Row-major images.
    image_shape : (height, width)
    block : int
        The side of the square. 0 covers nothing, and needs no image shape.
    kind : str
        A square at a random place that is "black", filled with "noise" or a "patch" of a
        landscape photograph; a full-width band that is black ("sunglasses") or like cloth
        ("scarf"); or scattered "pixels" of noise.
    random_state : int, Generator or None

    Examples
    --------
    >>> int((occlude(np.ones((1, 64)), (8, 8), block=3) == 0).sum())
    9
    """
    if kind not in OCCLUSIONS:
        raise ValueError(f"The kind of occlusion must be one of {OCCLUSIONS}, got {kind!r}.")
    if not isinstance(block, Integral) or block < 0:
        raise ValueError(f"block must be a whole number of pixels from 0 up, got {block!r}.")
    block = int(block)
    occluded = np.array(X, dtype=np.float64, order="C")
    if block == 0:
        return occluded
    if image_shape is None:
        raise ValueError("Only images can be occluded: give an image_shape, or use block=0.")
    height, width = check_shape(image_shape, "image_shape")
    if occluded.ndim != 2 or occluded.shape[1] != height * width:
        raise ValueError(
            f"Images of {height} x {width} need X of shape (n, {height * width}), "
            f"got {occluded.shape}."
        )
    if block > min(height, width):
        raise ValueError(f"block={block} is larger than the {height} x {width} images.")
    black, white = occluded.min(initial=0), occluded.max(initial=-np.inf)
    if not np.isfinite(black) or white == np.inf:
        raise ValueError("X contains NaN or infinity.")

    rng = np.random.default_rng(random_state)
    for image in occluded.reshape(-1, height, width):
        region = _region(rng, kind, block, height, width)
        image[region] = black + (white - black) * _pattern(rng, kind, image[region].shape)
    return occluded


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
    from PIL import Image
    from sklearn.datasets import load_sample_image

    return np.asarray(Image.fromarray(load_sample_image("china.jpg")).convert("L").reduce(4)) / 255
