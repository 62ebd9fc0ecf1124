"""Work out which variables of a file are the samples and the labels, and how they lie."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jsrdr.datasets.dataset import Dataset, RefusedError, check_total
from jsrdr.datasets.variables import SAVE_LESS, Variable, open_variables, read_dense

SAMPLE_WORDS = {"fea", "x", "data", "features", "images", "imgs", "faces", "samples"}
LABEL_WORDS = {"gnd", "y", "label", "labels", "target", "targets", "class", "classes", "gt"}
# The weights of red, green and blue in grey (ITU-R 601), which Pillow uses for image files too.
LUMA = np.array([299, 587, 114])
CHANNEL_COUNTS = (3, 4)

Keys = str | Sequence[str] | None


def load_array_file(
    path: Path,
    image_shape: tuple[int, int] | None,
    order: str | None,
    x_key: Keys,
    y_key: Keys,
    sample_axis: int | None,
) -> Dataset:
    """Load a .mat or .npz file. See `load_dataset` for the arguments."""
    is_matlab = path.suffix.lower() == ".mat"
    order = order or ("F" if is_matlab else "C")
    parts, labels = [], []
    with open_variables(path) as listing:
        variables = {name: item for name, item in listing.items() if isinstance(item, Variable)}
        found = "; ".join(
            f"{name!r} {item.shape if isinstance(item, Variable) else f'is {item}'}"
            for name, item in listing.items()
        )
        pairs = _choose(variables, x_key, y_key, f"Found: {found or 'nothing'}.")
        total = sum(math.prod(variables[x_name].shape) for x_name, _ in pairs)
        check_total(total, "The samples", SAVE_LESS)
        for x_name, y_name in pairs:
            y = _labels(read_dense(variables[y_name], y_name), y_name)
            if y_key is None and not _words(y_name) & LABEL_WORDS and len(set(y)) == len(y):
                raise RefusedError(f"No variable looks like labels: give y_key. Found: {found}.")
            values, axis = read_dense(variables[x_name], x_name), sample_axis
            if variables[x_name].is_cell:
                values, axis = _stack_cell(values, x_name), 0
            elif axis is None:
                axis = _sample_axis(
                    x_name, values.shape, variables[y_name].shape, len(y), is_matlab
                )
            if not -values.ndim <= axis < values.ndim or values.shape[axis] != len(y):
                raise RefusedError(
                    f"{y_name!r} has {len(y)} labels, but {x_name!r} has shape {values.shape}: "
                    "there must be one label for each sample."
                )
            parts.append(_upright(np.moveaxis(values, axis, 0), x_name, image_shape, order))
            labels.append(y)
        if len(shapes := {part.shape[1:] for part in parts}) > 1:
            raise RefusedError(f"Samples of shapes {sorted(shapes)} cannot be joined.")
    X = np.empty((sum(map(len, parts)), *parts[0].shape[1:]))
    np.concatenate(parts, out=X)
    shape = (X.shape[1], X.shape[2]) if X.ndim == 3 else None
    return Dataset(X.reshape(len(X), -1), np.concatenate(labels), shape, path.stem)


def _words(name: str) -> set[str]:
    """Split a variable's name: "set.Xtrain", "trainX", "x_test" and "Xte" all hold the word "x"."""
    field = re.sub(r"([a-z])([A-Z])", r"\1_\2", name.rpartition(".")[2])
    breaks = r"[\W\d_]+|train(?:ing)?|test(?:ing)?|val(?:id)?|(?<=^[xy])t[ers]?$"
    return set(re.split(breaks, field.lower()))


def _choose(
    variables: dict[str, Variable], x_key: Keys, y_key: Keys, found: str
) -> list[tuple[str, str]]:
    """Return the names of (samples, labels): one pair, unless the user gave lists to join."""
    x_names, y_names = (
        [key] if isinstance(key, str) else list(key or ()) for key in (x_key, y_key)
    )
    for name in x_names + y_names:
        if name not in variables:
            raise RefusedError(f"There is no readable variable {name!r}. {found}")
    if len(x_names) > 1 or len(y_names) > 1:
        if len(x_names) != len(y_names):
            raise RefusedError("To join parts, x_key and y_key must be lists of the same length.")
        return list(zip(x_names, y_names, strict=True))

    def candidates(usual_words: set[str], names: list[str]) -> list[str]:
        return [name for name in names if _words(name) & usual_words]

    n_axes = {name: sum(side > 1 for side in item.shape) for name, item in variables.items()}
    matrices = [name for name, item in variables.items() if n_axes[name] > 1 or item.is_cell]
    vectors = [name for name in variables if n_axes[name] == 1]
    y_names = y_names or candidates(LABEL_WORDS, vectors + matrices) or vectors
    x_names = x_names or candidates(SAMPLE_WORDS, matrices) or matrices
    pairs = sorted({(x, y) for x in x_names for y in y_names if x != y})
    if not pairs:
        raise RefusedError(f"Samples and labels are both needed: give x_key and y_key. {found}")
    fitting = [(x, y) for x, y in pairs if max(variables[y].shape, default=1) in variables[x].shape]
    if len(pairs := fitting or pairs) > 1:
        options = " or ".join(f"x_key={x!r}, y_key={y!r}" for x, y in pairs[:4])
        raise RefusedError(
            f"It can be read in several ways. Choose one, such as {options}. "
            f"Lists of names join parts, such as a training and a test set. {found}"
        )
    return pairs


def _labels(values: np.ndarray, name: str) -> np.ndarray:
    """Return a vector of whole numbers or of strings."""
    if values.dtype == object:  # a cell array
        if any(np.size(item) != 1 for item in values.flat):
            raise RefusedError(f"Each cell of {name!r} must hold one label.")
        values = np.array([np.ravel(item)[0] for item in values.flat]).reshape(values.shape)
    values = np.atleast_1d(values.squeeze())
    if values.dtype.kind in "SU" and values.ndim == 1:
        text = np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values
        return np.char.rstrip(text)  # MATLAB pads the rows of a char matrix
    _check_numbers(values, name)
    if values.ndim == 1:
        # Scikit-learn takes fractions for regression targets, so such labels become text.
        is_whole = (values % 1 == 0).all() and np.abs(values).max() < 2.0**63
        return values.astype(np.int64 if is_whole else str)
    if values.ndim == 2 and np.isin(values, (-1, 0, 1)).all():
        for axis in (1, 0):
            if ((values == 1).sum(axis) == 1).all():
                return values.argmax(axis)
    raise RefusedError(
        f"{name!r} has shape {values.shape}, but labels must be a vector or a one-hot matrix "
        "with one class a sample. y_key picks another variable."
    )


def _check_numbers(values: np.ndarray, name: str) -> None:
    if values.dtype.kind not in "biuf" or values.size == 0:
        what = f"{values.size} values of type {values.dtype}"
        raise RefusedError(f"{name!r} must hold real numbers, but holds {what}.")
    if not np.isfinite([values.min(), values.max()]).all():
        raise RefusedError(f"{name!r} contains NaN or infinity: fill in or remove those values.")


def _stack_cell(cell: np.ndarray, name: str) -> np.ndarray:
    items = cell.ravel(order="F")  # MATLAB's order
    if len(shapes := {np.shape(item) for item in items}) != 1:
        raise RefusedError(
            f"The cells of {name!r} must each hold one sample of the same size, "
            f"but have shapes such as {sorted(shapes)[:3]}."
        )
    check_total(len(items) * math.prod(shapes.pop()), repr(name), SAVE_LESS)
    return np.stack(list(items))


def _sample_axis(
    name: str, shape: tuple[int, ...], label_shape: tuple[int, ...], n: int, is_matlab: bool
) -> int:
    """Say whether the first or the last axis counts the n samples."""
    if len(shape) < 2 or shape[-1] != n:
        return 0
    if shape[0] != n:
        return -1
    # Both would do, so only a firm custom can decide.
    if not is_matlab or (len(shape) == 2 and name == "fea"):
        return 0
    if len(shape) == 2 and name == "DATA":
        return -1
    if len(shape) == 2 and name == "X" and label_shape == (n, 1):
        return 0
    raise RefusedError(
        f"{name!r} has shape {shape} and there are {n} labels, so the samples could lie along "
        "either end. Give sample_axis=0 (rows, or first) or sample_axis=-1 (columns, or last)."
    )


def _upright(
    samples: np.ndarray, name: str, image_shape: tuple[int, int] | None, order: str
) -> np.ndarray:
    """Return (n, height, width) grey images, or (n, m) rows if they are not images."""
    _check_numbers(samples, name)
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
    length, side = sides[0], math.isqrt(sides[0])
    if image_shape is None and (side**2 != length or length == 1):
        return samples
    height, width = image_shape or (side, side)
    if height * width != length:
        raise RefusedError(
            f"image_shape={image_shape} has {height * width} pixels, but a sample of {name!r} "
            f"has {length}. To resize images, give size."
        )
    if order == "F":
        return samples.reshape(n, width, height).transpose(0, 2, 1)
    return samples.reshape(n, height, width)
