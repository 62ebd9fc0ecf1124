"""List the variables of a .npz or MATLAB file without reading them, and without running code."""

import math
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import MatlabOpaque, matfile_version, varmats_from_mat
from scipy.sparse import csc_array, issparse

from jsrdr.datasets.dataset import RefusedError, check_total, reading
from jsrdr.datasets.readers.mat_tags import check_tags

SAVE_LESS = "Save fewer samples or smaller images."
MATLAB_OBJECT = (
    "a MATLAB object (categorical, string or table), which only MATLAB can read: "
    "save double(...) or cellstr(...) of it"
)


class Variable(NamedTuple):
    """A stored array, with the shape that its author saw. Cells are read as arrays of arrays."""

    shape: tuple[int, ...]
    read: Callable[[], Any]
    is_cell: bool = False


# A string stands for a variable that cannot be read, and says what it is.
Listing = Iterator[tuple[str, Variable | str]]


@contextmanager
def open_variables(path: Path) -> Iterator[dict[str, Variable | str]]:
    """Yield a file's variables by name. The fields of a struct are named "struct.field"."""
    if path.suffix.lower() == ".npz":
        with reading(path), zipfile.ZipFile(path) as archive:
            yield dict(_list_npz(archive))
        return
    # Imported outside `reading`, so that a broken installation is not blamed on the file.
    import h5py

    with reading(path):
        if h5py.is_hdf5(path):
            with h5py.File(path, "r") as file:
                yield dict(_list_hdf5(file))
        else:
            yield dict(_list_mat(path))


def read_variable(path: str | Path, name: str) -> np.ndarray:
    """Return one variable of a .npz file, or of a .mat file of any version, as its author saw it.

    A cell is an array of arrays, and so is a field of an array of structs, named "struct.field".
    """
    with open_variables(Path(path).expanduser()) as listing:
        if not isinstance(variable := listing.get(name), Variable):
            raise RefusedError(f"There is no readable variable {name!r} among {list(listing)}.")
        return read_dense(variable, name)


def read_dense(variable: Variable, name: str) -> np.ndarray:
    """Read a variable as a dense array, unless it is past the limit."""
    check_total(math.prod(variable.shape), repr(name), SAVE_LESS)
    value = variable.read()
    if issparse(value):
        value = value.tocsc()
        value.check_format(full_check=True)  # a damaged index would write outside the array
        return value.toarray()
    return value


def _list_npz(archive: zipfile.ZipFile) -> Listing:
    npy = np.lib.format

    def read(member: str, n_bytes: int) -> np.ndarray:
        check_total(n_bytes // 8, repr(member), SAVE_LESS)  # one string can be of any length
        with archive.open(member) as stream:
            return npy.read_array(stream, allow_pickle=False)

    for member in archive.namelist():
        if not member.endswith(".npy"):
            continue
        with archive.open(member) as stream:
            is_old = npy.read_magic(stream) == (1, 0)
            read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
            shape, _, dtype = read_header(stream)
        name = member.removesuffix(".npy")
        if dtype.hasobject:
            advice = "save it with .astype(str) or .astype(float)"
            yield name, f"pickled objects, which could run code if loaded: {advice}"
        else:
            yield name, Variable(shape, partial(read, member, math.prod(shape) * dtype.itemsize))


def _list_mat(path: Path) -> Listing:
    """List a MATLAB file older than v7.3."""

    @cache  # a cell is read to see what it holds, and again to load it
    def read(source: Any, name: str) -> Any:
        return loadmat(source, variable_names=[name])[name]

    headers: list[tuple[Any, ...]] = []
    with path.open("rb") as file:
        if matfile_version(file)[0] == 1:  # versions 5 to 7
            check_tags(file)
        try:
            headers = [(str(path), *header) for header in whosmat(file)]
        except TypeError:
            # One MATLAB object stops whosmat, so take the variables one at a time.
            for name, part in varmats_from_mat(file):
                try:
                    headers += [(part, *header) for header in whosmat(part)]
                except TypeError:
                    yield name or "(unnamed)", MATLAB_OBJECT
    for source, name, shape, matlab_class in headers:
        if matlab_class == "struct":
            check_total(math.prod(shape), repr(name), SAVE_LESS)
            yield from _list_fields(name, read(source, name))
        elif not name.startswith("__"):
            yield name, Variable(shape, partial(read, source, name), matlab_class == "cell")


def _list_fields(name: str, value: Any) -> Listing:
    if isinstance(value, MatlabOpaque):
        yield name, MATLAB_OBJECT
    elif value.dtype.names is None:
        yield name, Variable(value.shape, lambda: value, value.dtype == object)
    else:
        for field in value.dtype.names:
            # In an array of structs, each field is in effect a cell array.
            content = value[field].item() if value.size == 1 else value[field]
            yield from _list_fields(f"{name}.{field}", content)


def _list_hdf5(file: Any) -> Listing:
    """List a MATLAB v7.3 file, in which every array is stored transposed."""
    import h5py

    paths: list[str] = []
    file.visit(paths.append)  # follows no link to another file
    for path in paths:
        if path.startswith("#"):  # MATLAB's own storage for cells and objects
            continue
        node, name = file[path], path.replace("/", ".")
        if "MATLAB_object_decode" in node.attrs:
            yield name, MATLAB_OBJECT
        elif "MATLAB_sparse" in node.attrs:
            shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
            yield name, Variable(shape, partial(_read_hdf5_sparse, node, shape))
        elif isinstance(node, h5py.Dataset) and "MATLAB_sparse" not in node.parent.attrs:
            shape = node.shape[-1:] if _is_text(node) else node.shape[::-1]
            yield name, Variable(shape, cache(partial(_read_hdf5_array, node)), _is_cell(node))


def _is_cell(node: Any) -> bool:
    """A cell is stored as references to its items."""
    import h5py

    return h5py.check_ref_dtype(node.dtype) is not None


def _is_text(node: Any) -> bool:
    return node.attrs.get("MATLAB_class") in (b"char", "char")


def _read_hdf5_array(node: Any) -> np.ndarray:
    if node.external or node.is_virtual:
        raise RefusedError(f"{node.name} refers to other files, which are never opened.")
    check_total(node.size, node.name, SAVE_LESS)
    if node.attrs.get("MATLAB_empty"):  # what is stored is then the shape
        return np.empty(0)
    value = node[...].T
    if _is_cell(node):
        items = [node.file[reference] for reference in value.ravel()]
        check_total(sum(item.size for item in items), node.name, SAVE_LESS)
        cell = np.fromiter(map(_read_hdf5_array, items), dtype=object, count=len(items))
        return cell.reshape(value.shape)
    if _is_text(node):
        return np.array([row.astype("<u2").tobytes().decode("utf-16-le") for row in value])
    return value


def _read_hdf5_sparse(node: Any, shape: tuple[int, int]) -> Any:
    return csc_array(tuple(_read_hdf5_array(node[part]) for part in ("data", "ir", "jc")), shape)
