"""Read image files as upright grey pixels, and resize them."""

import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from jsrdr.datasets.dataset import RefusedError, check_total, reading

# Above the 108 megapixels of large phone cameras, and below the size that Pillow itself refuses.
MAX_PIXELS = 150_000_000
# EPS is a program, which Pillow hands to Ghostscript, and IPTC can wrap it. For the others
# Pillow knows the header alone.
UNREAD_FORMATS = {"EPS", "IPTC", "BUFR", "GRIB", "HDF5", "MPEG", "WMF"}
# In these, further frames are previews or layers of one picture.
ONE_PICTURE_FORMATS = ("MPO", "PSD")
# JPEG can decode at a fraction of its size; stopping at this multiple of the target loses nothing.
DRAFT_MARGIN = 4


def image_suffixes() -> dict[str, str]:
    """Map each file suffix that we read to Pillow's name for the format."""
    Image.preinit()  # registers the common formats first, so that they are tried first
    return {
        suffix: name
        for suffix, name in Image.registered_extensions().items()
        if name in Image.OPEN and name not in UNREAD_FORMATS
    }


@cache
def _formats(n_registered: int) -> tuple[str, ...]:
    """List the formats to try. The count renews the list when the user adds a Pillow plug-in."""
    return tuple(dict.fromkeys(image_suffixes().values()))


def _open(file: BinaryIO) -> Image.Image:
    # Given a path instead, Pillow maps the file into memory and scrambles rotated TIFFs.
    return Image.open(file, formats=_formats(len(Image.OPEN)))


def is_image(path: Path) -> bool:
    """Say whether a file begins like an image, whatever its name."""
    try:
        with path.open("rb") as file:
            _open(file)
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError):
        return False
    return True


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resample one grey image to (height, width), averaging where it shrinks."""
    if image.shape == size:
        return image
    picture = Image.fromarray(image.astype(np.float32, copy=False))
    return np.asarray(picture.resize(size[::-1], Image.Resampling.BILINEAR))


def read_images(paths: Sequence[Path], size: tuple[int, int] | None) -> np.ndarray:
    """Return an array of shape (n, height, width), in grey levels from 0 to 255."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        first, first_has_scale = _read(paths[0], size, len(paths))
        images = np.empty((len(paths), *first.shape))
        images[0] = first
        for index, path in enumerate(paths[1:], 1):
            image, has_scale = _read(path, size, 1)
            if image.shape != first.shape:
                raise ValueError(
                    f"The images differ in (height, width): {paths[0]} is {first.shape} but "
                    f"{path} is {image.shape}. Give size=(height, width) to resize them all."
                )
            if has_scale != first_has_scale:
                raise ValueError(
                    f"Of {paths[0]} and {path}, one holds raw numbers with no fixed white, so "
                    "their brightness cannot be compared. Save all the images in one format."
                )
            images[index] = image
    return images


def _read(path: Path, size: tuple[int, int] | None, n_alike: int) -> tuple[np.ndarray, bool]:
    """Read one image, if n_alike such images are within the limits. Say if it has a fixed white."""
    too_large = f"An image may have {MAX_PIXELS:,} pixels at most: shrink this one first."
    with reading(path), path.open("rb") as file:
        try:
            image = _open(file)
        except Image.DecompressionBombError as error:
            raise RefusedError(too_large) from error
        if image.width * image.height > MAX_PIXELS:
            raise RefusedError(too_large)
        height, width = size or (image.height, image.width)
        what = f"{n_alike:,} images of {height} x {width}"
        check_total(n_alike * height * width, what, "Give a smaller size=(height, width).")
        if image.format == "PNG":  # decoding alone skips the checksums
            image.verify()
            image = _open(file)
        if getattr(image, "is_animated", False) and image.format not in ONE_PICTURE_FORMATS:
            raise RefusedError("It holds several frames: save each sample as its own file.")
        if size is not None:
            image.draft(None, (DRAFT_MARGIN * max(size),) * 2)
        ImageOps.exif_transpose(image, in_place=True)
        pixels, has_scale = _grey(image)
    return (pixels if size is None else resize(pixels, size)), has_scale


def _grey(image: Image.Image) -> tuple[np.ndarray, bool]:
    # Pillow gives 16-bit PGM files the 32-bit mode, stretched to the full 16-bit range.
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PPM", "PNG")):
        return np.asarray(image) / np.float32(65535 / 255), True
    if image.mode in ("I", "F"):
        pixels = np.asarray(image)
        if not np.isfinite(pixels).all():
            raise RefusedError("It contains NaN or infinity.")
        return pixels, False
    if not image.has_transparency_data:
        return np.asarray(image.convert("L")), True
    grey, alpha = map(np.asarray, image.convert("RGBA").convert("LA").split())
    if not grey[alpha > 0].any() and alpha.min() < alpha.max():
        raise RefusedError("It is black on a transparent ground: give it a background.")
    return grey * (alpha / np.float32(255)), True
