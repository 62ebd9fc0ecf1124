"""Explain a variable that is arranged by person, where one label for each sample is needed.

The file does not say which axis counts the people, so we show the lines that would load it.
"""

import math
from pathlib import Path

import numpy as np

from jsrdr.datasets.dataset import RefusedError
from jsrdr.datasets.readers.variables import Variable, read_dense

# A matrix this many times as long as it is wide is a person's flattened shots, and no picture.
STRIP = 10
LINES = """
import numpy as np
from jsrdr.datasets import Dataset, read_variable

stored = read_variable({path!r}, {name!r})
people = {people}  # each person's shots
shape = {shape}  # (height, width) of an image, or None for a table
X = [np.reshape(shot, shape or -1, order={order!r}).ravel() for shots in people for shot in shots]
y = [person for person, shots in enumerate(people) for shot in shots]
faces = Dataset(np.array(X, dtype=float), np.array(y), shape)"""

# The arrangement in words, the code that lists each person's shots, and the shape of a shot.
Reading = tuple[str, str, tuple[int, ...]] | None


def refuse_by_person(
    path: Path, name: str, variable: Variable, counts: set[int], found: str
) -> None:
    """Stop if a variable seems to hold people. `counts` are the numbers of labels on offer."""
    is_matlab = path.suffix.lower() == ".mat"
    if variable.is_cell:
        reading = _cell_reading(read_dense(variable, name), counts)
    else:
        reading = _array_reading(variable.shape, counts, is_matlab)
    if reading is None:
        return
    arrangement, people, shot = reading
    shape = tuple(side for side in shot if side > 1)
    if len(shape) != 2:
        side = math.isqrt(math.prod(shape))
        shape = (side, side) if side * side == math.prod(shape) else ()
    order = "F" if is_matlab else "C"
    lines = LINES.format(path=str(path), name=name, people=people, shape=shape or None, order=order)
    raise RefusedError(
        f"{name!r} seems to be arranged by person, as {arrangement}. {found} If it is not, "
        f"give sample_axis. If it is, check `people` and `shape`, and run:\n{lines}"
    )


def _cell_reading(cell: np.ndarray, counts: set[int]) -> Reading:
    """Read a cell or an array of structs."""
    item = np.asarray(cell.flat[0] if cell.size else ())
    if item.dtype == object and item.size and np.ndim(item.flat[0]) >= 2:
        people = "[person.ravel() for person in stored.ravel()]"
        return "a cell of shots for each person", people, np.shape(item.flat[0])
    if item.ndim < 2 or item.size == 1:
        return None
    if cell.squeeze().ndim == 2 and cell.size not in counts:
        if len(cell) < cell.shape[1]:
            return "shots x people", "stored.T", item.shape
        return "people x shots", "stored", item.shape
    is_strip = min(item.shape) > 1 and max(item.shape) >= STRIP * min(item.shape)
    is_stack = item.ndim == 3 and item.shape[-1] not in (3, 4)  # those would be colours
    if is_stack or (item.ndim == 2 and is_strip):
        axis = int(np.argmin(item.shape)) if item.ndim == 2 else 2
        people = f"[np.moveaxis(person, {axis}, 0) for person in stored.ravel()]"
        return "a cell for each person", people, item.shape[:axis] + item.shape[axis + 1 :]
    return None


def _array_reading(shape: tuple[int, ...], counts: set[int], is_matlab: bool) -> Reading:
    """Read an array whose people come last in MATLAB, and first in NumPy."""
    if len(shape) not in (3, 4) or 1 in shape:
        return None
    shot, n_shots = (shape[:-2], shape[-2]) if is_matlab else (shape[2:], shape[1])
    if len(shape) == 3 and (shot[0] < STRIP * n_shots or shot[0] in counts):
        return None  # a stack of images
    if len(shape) == 4 and {3, 4} & set(shape[1:]) and {shape[0], shape[-1]} & counts:
        return None  # a stack of colour images
    if is_matlab:
        return "pixels x shots x people", "np.moveaxis(stored, (-1, -2), (0, 1))", shot
    return "people x shots x pixels", "stored", shot
