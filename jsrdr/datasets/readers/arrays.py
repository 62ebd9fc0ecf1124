"""Work out which variables of a file are the samples and the labels, and how they lie."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jsrdr.datasets.dataset import Dataset, RefusedError, check_total
from jsrdr.datasets.readers.by_person import refuse_by_person
from jsrdr.datasets.readers.upright import upright
from jsrdr.datasets.readers.variables import SAVE_LESS, Variable, open_variables, read_dense
from jsrdr.datasets.shapes import Shape

SAMPLE_WORDS = {"fea", "x", "data", "features", "images", "imgs", "faces", "samples"}
LABEL_WORDS = {"gnd", "y", "label", "labels", "target", "targets", "class", "classes", "gt"}
# What a missing label becomes when Python, pandas, R or MATLAB turns it into text.
MISSING_LABELS = ("", "nan", "NaN", "None", "NA", "N/A", "<NA>", "<undefined>", "<missing>")

Keys = str | Sequence[str] | None


def load_array_file(
    path: Path,
    image_shape: Shape | None,
    order: str | None,
    x_key: Keys,
    y_key: Keys,
    sample_axis: int | None,
) -> Dataset:
    """Load a .mat or .npz file. See `load_dataset` for the arguments."""
    is_matlab = path.suffix.lower() == ".mat"
    parts, labels = [], []
    with open_variables(path) as listing:
        variables = {name: item for name, item in listing.items() if isinstance(item, Variable)}
        found = "; ".join(
            f"{name!r} {item.shape if isinstance(item, Variable) else f'is {item}'}"
            for name, item in listing.items()
        )
        found = f"Found: {found or 'nothing'}."
        x_keys, y_keys = _as_list(x_key), _as_list(y_key)
        x_names, y_names = _candidates(variables, x_keys, y_keys, found)
        if sample_axis is None:
            shapes = [variables[name].shape for name in y_names]
            counts = {count for shape in shapes for count in (*shape, math.prod(shape))}
            for name in x_names:
                refuse_by_person(path, name, variables[name], counts, found)
        if len(x_keys) <= 1 and len(y_keys) <= 1:
            pairs = [_only_pair(variables, x_names, y_names, found)]
        elif len(x_keys) == len(y_keys):
            pairs = list(zip(x_keys, y_keys, strict=True))
        else:
            raise RefusedError("To join parts, x_key and y_key must be lists of the same length.")
        total = sum(math.prod(variables[x_name].shape) for x_name, _ in pairs)
        check_total(total, "The samples", SAVE_LESS)
        for x_name, y_name in pairs:
            y = _labels(read_dense(variables[y_name], y_name), y_name)
            if y_key is None and not _words(y_name) & LABEL_WORDS and len(set(y)) == len(y):
                raise RefusedError(f"No variable looks like labels: give y_key. {found}")
            values, axis = read_dense(variables[x_name], x_name), sample_axis
            if variables[x_name].is_cell:
                values, axis = _stack_cell(values, x_name), 0
            elif axis is None:
                label_shape = variables[y_name].shape
                axis = _sample_axis(x_name, values.shape, label_shape, len(y), is_matlab)
            if not -values.ndim <= axis < values.ndim or values.shape[axis] != len(y):
                raise RefusedError(
                    f"{y_name!r} has {len(y)} labels, but {x_name!r} has shape {values.shape}: "
                    "there must be one label for each sample."
                )
            if x_key is None and y_key is None:
                _refuse_other_parts(variables, x_name, y_name, axis)
            _check_numbers(values, x_name)
            parts.append(np.moveaxis(values, axis, 0))
            labels.append(y)
        if len({y.dtype.kind for y in labels}) > 1:
            raise RefusedError("Labels that are whole numbers cannot be joined with other labels.")
        # Parts are joined first, so that all of them are read in the same way.
        X = upright(_joined(parts), x_name, image_shape, order, "F" if is_matlab else "C")
    X = np.ascontiguousarray(X, dtype=np.float64)
    shape = (X.shape[1], X.shape[2]) if X.ndim == 3 else None
    return Dataset(X.reshape(len(X), -1), np.concatenate(labels), shape, path.stem)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    if len(shapes := {part[0].squeeze().shape for part in parts}) > 1:
        raise RefusedError(f"Samples of shapes {sorted(shapes)} cannot be joined.")
    sides = shapes.pop()
    parts = [part.reshape(len(part), *sides) for part in parts]
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _words(name: str) -> set[str]:
    """Split a variable's name: "set.Xtrain", "trainX", "x_test" and "Xte" all hold the word "x"."""
    field = re.sub(r"([a-z])([A-Z])", r"\1_\2", name.rpartition(".")[2])
    breaks = r"[\W\d_]+|train(?:ing)?|test(?:ing)?|val(?:id)?|(?<=^[xy])t[ers]?$"
    return set(re.split(breaks, field.lower()))


def _matrices_and_vectors(variables: dict[str, Variable]) -> tuple[list[str], list[str]]:
    """Name the variables that could hold samples, and those that could hold a label for each."""
    n_axes = {name: sum(side > 1 for side in item.shape) for name, item in variables.items()}
    matrices = [name for name, item in variables.items() if n_axes[name] > 1 or item.is_cell]
    return matrices, [name for name in variables if n_axes[name] == 1]


def _as_list(key: Keys) -> list[str]:
    return [key] if isinstance(key, str) else list(key or ())


def _candidates(
    variables: dict[str, Variable], x_keys: list[str], y_keys: list[str], found: str
) -> tuple[list[str], list[str]]:
    """Name the possible samples and labels: those given, else those of usual names, else all."""
    for name in x_keys + y_keys:
        if name not in variables:
            raise RefusedError(f"There is no readable variable {name!r}. {found}")
    matrices, vectors = _matrices_and_vectors(variables)
    usual_x = [name for name in matrices if _words(name) & SAMPLE_WORDS]
    usual_y = [name for name in vectors + matrices if _words(name) & LABEL_WORDS]
    return x_keys or usual_x or matrices, y_keys or usual_y or vectors


def _only_pair(
    variables: dict[str, Variable], x_names: list[str], y_names: list[str], found: str
) -> tuple[str, str]:
    """Return the one pair of samples and labels that fit each other."""
    pairs = sorted({(x, y) for x in x_names for y in y_names if x != y})
    if not pairs:
        raise RefusedError(
            f"Samples and labels are both needed: give x_key and y_key, or build "
            f"Dataset(X, y) from what jsrdr.datasets.read_variable(path, name) returns. {found}"
        )
    fitting = [(x, y) for x, y in pairs if max(variables[y].shape, default=1) in variables[x].shape]
    if len(pairs := fitting or pairs) > 1:
        options = " or ".join(f"x_key={x!r}, y_key={y!r}" for x, y in pairs[:4])
        raise RefusedError(
            f"It can be read in several ways. Choose one, such as {options}. "
            f"Lists of names join parts, such as a training and a test set. {found}"
        )
    return pairs[0]


def _refuse_other_parts(
    variables: dict[str, Variable], x_name: str, y_name: str, axis: int
) -> None:
    """Stop if, whatever its name, another variable looks like more samples than those chosen."""
    chosen = variables[x_name]
    rest = {name: item for name, item in variables.items() if name not in (x_name, y_name)}
    matrices, vectors = _matrices_and_vectors(rest)
    for name in matrices:
        shape = rest[name].shape
        lengths = {max(rest[vector].shape) for vector in vectors if vector != name}
        if rest[name].is_cell:  # one of names, unless the samples too are in a cell
            is_part = chosen.is_cell and max(shape) in lengths
        else:
            has_own_labels = bool((lengths - set(chosen.shape)) & {shape[0], shape[-1]})
            has_like_samples = len(shape) == len(chosen.shape) and np.array_equal(
                np.delete(shape, axis), np.delete(chosen.shape, axis)
            )
            is_part = has_own_labels or has_like_samples
        if is_part:
            raise RefusedError(
                f"Beside {x_name!r}, {name!r} {shape} may hold samples too. To load {x_name!r} "
                f"alone, give x_key={x_name!r}, y_key={y_name!r}. Lists of names join parts, such "
                f"as a training and a test set. The other variables are {list(rest)}."
            )


def _labels(values: np.ndarray, name: str) -> np.ndarray:
    """Return a vector of whole numbers or of strings."""
    if values.dtype == object:  # a cell array
        if any(np.size(item) != 1 for item in values.flat):
            raise RefusedError(f"Each cell of {name!r} must hold one label.")
        values = np.array([np.ravel(item)[0] for item in values.ravel(order="F")])
    values = np.atleast_1d(values.squeeze())
    if values.dtype.kind in "SU" and values.ndim == 1:
        text = np.char.decode(values, "utf-8") if values.dtype.kind == "S" else values
        text = np.char.strip(text)  # MATLAB pads the rows of a char matrix
        if (missing := np.flatnonzero(np.isin(text, MISSING_LABELS))).size:
            raise RefusedError(
                f"{name!r} lacks {missing.size} of its labels, first at index {missing[0]}, where "
                f"it holds {str(text[missing[0]])!r}: fill them in, or remove those samples."
            )
        return text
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
