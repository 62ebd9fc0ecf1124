"""One way in for every kind of data."""

import os
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from pathlib import Path

import numpy as np

from jsrdr.datasets.dataset import Dataset, check_total
from jsrdr.datasets.named import SOURCES, locate
from jsrdr.datasets.readers.arrays import Keys, load_array_file
from jsrdr.datasets.readers.folders import load_folder
from jsrdr.datasets.readers.images import read_images, resize
from jsrdr.datasets.shapes import check_shape
from jsrdr.datasets.synthetic import make_faces

NAMES = (*SOURCES, "synthetic")

FilePath = str | os.PathLike[str]


def load_dataset(
    name_or_path: FilePath,
    *,
    size: tuple[int, int] | None = None,
    image_shape: tuple[int, int] | None = None,
    order: str | None = None,
    x_key: Keys = None,
    y_key: Keys = None,
    sample_axis: int | None = None,
) -> Dataset:
    """Load a named face database, a .mat or .npz file, or a folder of images.

    Parameters
    ----------
    name_or_path : str or path
        "yaleb", "orl", "ar", "synthetic", or a path. Named sets are looked for in the folder
        that JSRDR_DATA names; Yale B and ORL are downloaded if they are not there.
    size : (height, width), optional
        Resize the images to this.
    image_shape : (height, width), optional
        The shape of the images that a file holds as flat rows. Square pictures of 8 x 8 or
        more need none.
    order : "F" or "C", optional
        Whether flat images run down the columns ("F") or along the rows ("C"). The default is
        "F" for .mat and "C" for .npz, unless that would scramble oblong images.
    x_key, y_key : str or list of str, optional
        The variables that hold the samples and the labels. Lists join parts in that order.
        For a folder, y_key is a regular expression whose group is the person in an image's path.
    sample_axis : int, optional
        The axis that counts the samples, where the number of labels fits more than one.

    Raises
    ------
    DatasetNotFoundError
        A named set can be neither found nor downloaded.
    ValueError
        The data are damaged, too large or ambiguous. The message says what settles it.

    Examples
    --------
    >>> load_dataset("synthetic", size=(16, 16))
    <Dataset 'synthetic': 450 images of 16 x 16 in 15 classes: 0, 1, 2, ..., 14>
    """
    size = None if size is None else check_shape(size, "size")
    image_shape = None if image_shape is None else check_shape(image_shape, "image_shape")
    if order not in (None, "C", "F"):
        raise ValueError(f"order must be 'C' (row-major) or 'F' (column-major), got {order!r}.")
    if not (sample_axis is None or isinstance(sample_axis, Integral)):
        raise ValueError(f"sample_axis must be a whole number, got {sample_axis!r}.")

    for_files = dict(image_shape=image_shape, order=order, x_key=x_key, sample_axis=sample_axis)
    path, name = Path(name_or_path).expanduser(), None
    if name_or_path in NAMES or (str(name_or_path).lower() in NAMES and not path.exists()):
        name = str(name_or_path).lower()
        if name == "synthetic":
            _refuse_arguments("the generated faces", y_key=y_key, **for_files)
            return _resized(make_faces(), size)
        path = locate(name)

    if name_or_path == "" or not path.exists():
        raise FileNotFoundError(
            f"'{name_or_path}' is not a file or folder (the working directory is {Path.cwd()}), "
            f"nor one of the named sets {NAMES}."
        )
    if path.is_dir():
        _refuse_arguments("a folder of images", **for_files)
        if not (y_key is None or isinstance(y_key, str)):
            raise ValueError(f"For a folder, y_key is one regular expression, got {y_key!r}.")
        data = load_folder(path, size, y_key)
    elif path.suffix.lower() in (".mat", ".npz"):
        data = _resized(load_array_file(path, image_shape, order, x_key, y_key, sample_axis), size)
    else:
        raise ValueError(
            f"Cannot load {path}: give a .mat file, a .npz file or a folder of images. Unpack an "
            "archive first. For anything else, read it yourself and build Dataset(X, y)."
        )
    return replace(data, name=name or data.name)


def load_images(
    paths: FilePath | Iterable[FilePath], size: tuple[int, int] | None = None
) -> np.ndarray:
    """Read image files that have no labels, exactly as `load_dataset` reads those of a folder.

    Give the training set's ``image_shape`` as `size`. The result has one row an image, in order.
    """
    size = None if size is None else check_shape(size, "size")
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    files = [Path(path).expanduser() for path in paths]
    if not files:
        raise ValueError("paths is empty: give at least one image file.")
    for file in files:
        if file.is_dir():
            raise ValueError(f"{file} is a folder: give a list of the image files in it.")
        if not file.exists():
            raise FileNotFoundError(f"There is no file '{file}' (working directory: {Path.cwd()}).")
    images, _ = read_images(files, size)
    return images.reshape(len(files), -1)


def _refuse_arguments(source: str, **arguments: object) -> None:
    for argument, value in arguments.items():
        if value is not None:
            raise ValueError(f"{argument}={value!r} does not apply to {source}; size resizes.")


def _resized(data: Dataset, size: tuple[int, int] | None) -> Dataset:
    if size is None or size == data.image_shape:
        return data
    n, length = data.X.shape
    if data.image_shape is None:
        raise ValueError(
            f"Rows of {length} values do not look like square images, so size={size} needs "
            "their image_shape=(height, width) too."
        )
    check_total(n * size[0] * size[1], f"{n:,} images of size={size}", "Give a smaller size.")
    X = np.empty((n, size[0] * size[1]))
    for row, image in zip(X, data.X.reshape(n, *data.image_shape), strict=True):
        # Pillow works in float32, whose range is narrower. A power of two scales exactly.
        exponent = np.frexp(np.abs(image).max())[1]
        small = resize(np.ldexp(image, -exponent), size)
        row[:] = np.ldexp(small.ravel(), exponent, dtype=np.float64)
    return replace(data, X=X, image_shape=size)
