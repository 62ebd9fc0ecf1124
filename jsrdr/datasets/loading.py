"""One way in for every kind of data."""

import numpy as np

from jsrdr.datasets.dataset import Dataset
from jsrdr.datasets.named import locate
from jsrdr.datasets.synthetic import make_faces


def load_dataset(name_or_path: str) -> Dataset:
    """Load "yaleb", "orl" or "synthetic"."""
    if name_or_path == "synthetic":
        return make_faces()
    from scipy.io import loadmat

    found = loadmat(locate(name_or_path))
    X, y = (found["fea"], found["gnd"]) if "fea" in found else (found["X"], found["Y"])
    X = X.reshape(-1, 32, 32).transpose(0, 2, 1).reshape(len(X), -1)
    return Dataset(X.astype(np.float64), y.ravel().astype(np.int64), (32, 32), name_or_path)
