"""Read image files as upright grey pixels, and resize them."""

import struct
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps

from jsrdr.datasets.dataset import RefusedError, check_total, reading
from jsrdr.datasets.shapes import Shape

# Above the 108 megapixels of large phone cameras, and below the size that Pillow itself refuses.
MAX_PIXELS = 150_000_000
# EPS is a program, which Pillow hands to Ghostscript, and IPTC can wrap it. For the others
# Pillow knows the header alone.
UNREAD_FORMATS = {"EPS", "IPTC", "BUFR", "GRIB", "HDF5", "MPEG", "WMF"}
# In these, further frames are previews or layers of one picture.
ONE_PICTURE_FORMATS = ("MPO", "PSD")
# JPEG can decode at a fraction of its size; stopping at this multiple of the target loses nothing.
DRAFT_MARGIN = 4
# Pictures that Pillow does not decode. Of a camera's raw file it would read the thumbnail alone.
CAMERA_RAW_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".raf", ".raw", ".rw2")
UNREAD_SUFFIXES = (".heic", ".heif", ".avif", ".jxl", ".eps", ".dcm", *CAMERA_RAW_SUFFIXES)
AR_ADVICE = (
    " For the AR database, with ImageMagick: "
    "magick -size 768x576 -depth 8 -interlace plane rgb:m-001-1.raw m-001-1.png"
)
WHITE_IS_ZERO = 0  # a TIFF's photometric interpretation


def image_suffixes() -> dict[str, str]:
    """Map each file suffix that we read to Pillow's name for the format."""
    Image.preinit()  # registers the common formats first, so that they are tried first
    return {
        suffix: name
        for suffix, name in Image.registered_extensions().items()
        if name in Image.OPEN and name not in UNREAD_FORMATS
    }


def is_unread(path: Path) -> bool:
    """Say whether a file is named as a picture that neither Pillow nor a plug-in of it reads."""
    suffix = path.suffix.lower()
    return suffix in UNREAD_SUFFIXES and suffix not in image_suffixes()


def refuse_unread(path: Path) -> None:
    """Stop at a kind of picture that we cannot read, and say what to do about it."""
    if is_unread(path):
        advice = AR_ADVICE if path.suffix.lower() == ".raw" else ""
        raise ValueError(
            f"Cannot load {path}. Convert {path.suffix} files to PNG or JPEG first.{advice}"
        )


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


def resize(
    image: np.ndarray, size: tuple[int, ...], method: Image.Resampling = Image.Resampling.BILINEAR
) -> np.ndarray:
    """Resample one grey image to (height, width), by default averaging where it shrinks."""
    if image.shape == size:
        return image
    height, width = size
    picture = Image.fromarray(image.astype(np.float32, copy=False))
    return np.asarray(picture.resize((width, height), method))


def read_images(paths: Sequence[Path], size: Shape | None) -> tuple[np.ndarray, np.ndarray]:
    """Return (n, height, width) grey levels from 0 to 255, and each file's two sides, sorted."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        first, first_sides, first_has_scale = _read(paths[0], size, len(paths))
        images, sizes = np.empty((len(paths), *first.shape)), [first_sides]
        images[0] = first
        for index, path in enumerate(paths[1:], 1):
            image, sides, has_scale = _read(path, size, 1)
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
            sizes.append(sides)
    return images, np.array(sizes)


def _read(path: Path, size: Shape | None, n_alike: int) -> tuple[np.ndarray, list[int], bool]:
    """Return the pixels, the sorted sides as stored, and whether there is a fixed white.

    The image is refused if n_alike such images would be past the limit.
    """
    refuse_unread(path)
    too_large = f"An image may have {MAX_PIXELS:,} pixels at most: shrink this one first."
    with reading(path), path.open("rb") as file:
        try:
            image = _open(file)
        except Image.DecompressionBombError as error:
            raise RefusedError(too_large) from error
        if image.width * image.height > MAX_PIXELS:
            raise RefusedError(too_large)
        sides = sorted(image.size)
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
        image.load()  # turns a TIFF upright, and drops its orientation
        pixels, has_scale = _grey(image)
        pixels = _turned(pixels, image)
    return resize(pixels, size or pixels.shape), sides, has_scale


def _turned(pixels: np.ndarray, image: Image.Image) -> np.ndarray:
    """Apply an image's EXIF orientation to its pixels."""
    try:
        orientation = image.getexif()[ExifTags.Base.Orientation]
    except (KeyError, SyntaxError, ValueError, struct.error):  # viewers then show it as stored
        return pixels
    # On a picture with no other tag, since `exif_transpose` rewrites all and fails on a bad one.
    picture = Image.fromarray(pixels)
    picture.getexif()[ExifTags.Base.Orientation] = orientation
    return np.asarray(ImageOps.exif_transpose(picture))


def _grey(image: Image.Image) -> tuple[np.ndarray, bool]:
    # Pillow neither stretches nor inverts a TIFF of more than 8 bits.
    tiff_tags = getattr(image, "tag_v2", {})
    is_negative = tiff_tags.get(ExifTags.Base.PhotometricInterpretation) == WHITE_IS_ZERO
    # It gives 16-bit PGM files the 32-bit mode, stretched to the full 16-bit range.
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in ("PPM", "PNG")):
        white = 2 ** tiff_tags.get(ExifTags.Base.BitsPerSample, (16,))[0] - 1
        levels = white - np.asarray(image) if is_negative else np.asarray(image)
        return levels / np.float32(white / 255), True
    if image.mode in ("I", "F"):
        pixels = np.asarray(image)
        if not np.isfinite(pixels).all():
            raise RefusedError("It contains NaN or infinity.")
        if is_negative:
            raise RefusedError("It has white at 0 and no fixed black: save it with black at 0.")
        return pixels, False
    if not image.has_transparency_data:
        return np.asarray(image.convert("L")), True
    grey, alpha = map(np.asarray, image.convert("RGBA").convert("LA").split())
    if not grey[alpha > 0].any() and alpha.min() < alpha.max():
        raise RefusedError("It is black on a transparent ground: give it a background.")
    return grey * (alpha / np.float32(255)), True
