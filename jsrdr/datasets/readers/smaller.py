"""Find the images that are smaller copies of others: in a test set they would lift the score.

Two frames of one sitting can be more alike than a photo and its thumbnail, so likeness only picks
the pairs to look at. An image is a copy if shrinking the other gives it back.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from jsrdr.datasets.readers.images import read_images, resize

# The correlations from which to look at a pair whose names are related, and at any other.
ALIKE, NEARLY_EQUAL = 0.8, 0.99
# The errors that rounding to grey levels and JPEG leave, as shares of the brightest pixel.
ROUNDING, COMPRESSION = 0.0035, 0.04
METHODS = [Image.Resampling[name] for name in ("BOX", "BICUBIC", "LANCZOS", "BILINEAR", "NEAREST")]


def smaller_copies(files: list[Path], X: np.ndarray, sizes: np.ndarray, ask: bool) -> list[Path]:
    """Return the copies among one person's files, given as rows X and their sizes as stored.

    With `ask`, stop at a file that has the name and the look of a copy, but not its exact pixels.
    """
    shorter, longer = sizes.T
    scales = longer[:, None] / longer  # of the row's image, against the column's
    may_be_copy = (scales < 1) & (np.abs(scales * shorter - shorter[:, None]) < 2)
    if not may_be_copy.any():
        return []
    with np.errstate(invalid="ignore"):  # a blank image is like no other
        likeness = np.corrcoef(X)
    may_be_copy &= likeness > ALIKE

    @cache
    def stored(index: int) -> np.ndarray:
        return read_images([files[index]], None)[0][0]

    def shrinks_to(large: int, small: int, tolerance: float) -> bool:
        return any(error < tolerance for error in _shrinking_errors(stored(large), stored(small)))

    copies = []
    for small, file in enumerate(files):
        larger = np.flatnonzero(may_be_copy[small]).tolist()
        larger.sort(key=lambda i: -likeness[small, i])
        named = [i for i in larger if _keeps_name(file, files[i], sizes[i])]
        closest = [i for i in larger[:1] if likeness[small, i] > NEARLY_EQUAL]
        if any(shrinks_to(i, small, ROUNDING) for i in named + closest):
            copies.append(file)
        elif ask and named and shrinks_to(named[0], small, COMPRESSION):
            raise ValueError(
                f"{file} may be a smaller copy of {files[named[0]]}. If so, move the copies out. "
                "If not, give y_key, such as '([^/]+)/[^/]+$' for one subfolder a person."
            )
    return copies


def _keeps_name(copy: Path, original: Path, size: np.ndarray) -> bool:
    """x_2 keeps the name x, and x_small x_large. But frame_2 has lost the number of frame_1."""
    kept, words = (set(re.findall(r"\d+|[^\W\d_]+", path.stem)) for path in (copy, original))
    lost = words - kept - set(map(str, size))
    return len(lost) <= 1 and not any(map(str.isdecimal, lost))


def _shrinking_errors(large: np.ndarray, small: np.ndarray) -> Iterator[float]:
    """Shrink an image in each usual way, and yield its distance from another, brightness aside."""
    step = round(max(large.shape) / max(small.shape))
    ways = [(large, method) for method in METHODS] + [(large[::step, ::step], METHODS[0])]
    for source, method in ways:
        image = resize(source, small.shape, method).clip(large.min(), large.max())
        gain = small.std() / image.std() if image.std() else 0
        yield np.std(small - gain * image) / np.abs(small).max()
