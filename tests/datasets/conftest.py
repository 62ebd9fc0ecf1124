import socket
from uuid import uuid4

import h5py
import numpy as np
import pooch
import pytest
import scipy.sparse
from PIL import Image
from scipy.io import savemat

from jsrdr.datasets.named import SOURCES


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path_factory):
    """Swap the real addresses for a closed local port, and the user's cache for an empty one."""
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr(pooch, "os_cache", lambda name: cache)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/file.mat"
        for name, source in SOURCES.items():
            if source.url:
                monkeypatch.setitem(SOURCES, name, source._replace(url=url))
        yield cache


def write_hdf5(group, name, value):
    """Store a value as MATLAB v7.3 does."""
    if isinstance(value, dict):
        node, kind = group.create_group(name), "struct"
        for field, content in value.items():
            write_hdf5(node, field, content)
    elif scipy.sparse.issparse(value):
        node, kind, value = group.create_group(name), "double", value.tocsc()
        node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
        node["data"] = value.data
        node["ir"], node["jc"] = value.indices.astype("u8"), value.indptr.astype("u8")
    elif (value := np.asarray(value)).dtype == object:
        refs = group.file.require_group("#refs#")
        items = [write_hdf5(refs, uuid4().hex, item).ref for item in value.flat]
        cell = np.array(items, dtype=h5py.ref_dtype).reshape(np.atleast_2d(value).shape)
        node, kind = group.create_dataset(name, data=cell.T, dtype=h5py.ref_dtype), "cell"
    elif value.dtype.kind == "U":
        width = max(map(len, value.flat))
        codes = np.array([[ord(c) for c in text.ljust(width)] for text in value.flat], "u2")
        node, kind = group.create_dataset(name, data=codes.T), "char"
    else:
        node, kind = group.create_dataset(name, data=np.atleast_2d(value).T), "double"
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node


@pytest.fixture
def save(tmp_path):
    """Write variables as "npz", "v5" or "v7.3", and return the path."""

    def write(form, **variables):
        path = tmp_path / ("set.npz" if form == "npz" else "set.mat")
        if form == "npz":
            np.savez_compressed(path, **variables)
        elif form == "v5":
            savemat(path, variables, do_compression=True)
        else:
            with h5py.File(path, "w", userblock_size=512) as file:
                for name, value in variables.items():
                    write_hdf5(file, name, value)
            with path.open("r+b") as file:
                file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
        return path

    return write


@pytest.fixture
def folder(tmp_path):
    """Write 6 x 4 images under the given names, the i-th all of grey level i."""

    def write(*names):
        root = tmp_path / "photos"
        for level, name in enumerate(names):
            path = root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            form = Image.registered_extensions().get(path.suffix.lower(), "GIF")
            Image.new("L", (4, 6), level).save(path, form)
        return root

    return write
