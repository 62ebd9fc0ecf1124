"""Turn a file's samples into upright grey images, if they are images."""

import numpy as np

from jsrdr.datasets.dataset import RefusedError
from jsrdr.datasets.shapes import NEIGHBOUR_LIKENESS, Shape, find_shape, mean_differences

# The weights of red, green and blue in grey (ITU-R 601), which Pillow uses for image files too.
LUMA = np.array([299, 587, 114])
CHANNEL_COUNTS = (3, 4)


def upright(
    samples: np.ndarray, name: str, image_shape: Shape | None, order: str | None, usual_order: str
) -> np.ndarray:
    """Return (n, height, width) grey images, or (n, m) rows as stored if they are not images.

    `order` is the user's word on how rows were flattened, and `usual_order` the format's custom.
    """
    n, sides = len(samples), [side for side in samples.shape[1:] if side > 1] or [1]
    samples = samples.reshape(n, *sides)
    if len(sides) == 3 and (sides[-1] in CHANNEL_COUNTS or sides[0] in CHANNEL_COUNTS):
        colour = samples if sides[-1] in CHANNEL_COUNTS else np.moveaxis(samples, 1, -1)
        samples = np.einsum("nhwc,c->nhw", colour[..., :3], LUMA.astype(float)) / LUMA.sum()
    if samples.ndim > 3:
        raise RefusedError(f"A sample of {name!r} has shape {tuple(sides)}, which is no image.")
    if samples.ndim == 3:
        if image_shape not in (None, samples.shape[1:]):
            raise RefusedError(
                f"{name!r} holds images of {samples.shape[1:]}, not image_shape={image_shape}. "
                "To resize them, give size instead."
            )
        return samples
    if (shape := image_shape or find_shape(samples)) is None:
        return samples
    height, width = shape
    if height * width != sides[0]:
        raise RefusedError(
            f"image_shape={image_shape} has {height * width} pixels, but a sample of {name!r} "
            f"has {sides[0]}. To resize images, give size."
        )
    if (order or _evident_order(samples, shape) or usual_order) == "F":
        return samples.reshape(n, width, height).transpose(0, 2, 1)
    return samples.reshape(n, height, width)


def _evident_order(rows: np.ndarray, shape: Shape) -> str | None:
    """Return "C" or "F" if the other order would scramble the images, as it does oblong ones."""
    height, width = shape
    if min(shape) == 1:
        return None
    along_rows, down_columns = mean_differences(rows, (width, height))
    if min(along_rows, down_columns) < NEIGHBOUR_LIKENESS * max(along_rows, down_columns):
        return "C" if along_rows < down_columns else "F"
    return None
