"""The data that the benchmarks run on. Seed 7 was used in no tuning."""

import os
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from jsrdr import load_dataset
from jsrdr.datasets import make_faces, occlude
from jsrdr.experiments import split_per_class

SEED = 7


def occluded(faces):
    return occlude(faces.X, faces.image_shape, 5, random_state=SEED), faces.y


def yale(part="training"):
    """Yale B with 5 × 5 blocks: 20 "training" images a person, the "test" images, or "all"."""
    X, y = occluded(load_dataset("yaleb"))
    train, test = split_per_class(y, 20, SEED)
    rows = {"training": train, "test": test, "all": slice(None)}[part]
    return X[rows], y[rows]


def generated(people, per_person, side=32):
    return occluded(make_faces(people, per_person, (side, side), random_state=SEED))


def cropped_yale():
    """Six people at full size, from the folder `CroppedYale` in JSRDR_DATA."""
    faces = load_dataset(Path(os.environ.get("JSRDR_DATA", "data"), "CroppedYale"))
    six = np.isin(faces.y, np.unique(faces.y)[:6])
    return faces.X[six], faces.y[six]


def gaussian(n, m):
    return np.random.default_rng(SEED).normal(size=(n, m))


def subspaces(n, m, count=10, dimension=8):
    """Points near a union of random subspaces."""
    rng = np.random.default_rng(SEED)
    points = rng.normal(size=(count, n // count, dimension)) @ rng.normal(
        size=(count, dimension, m)
    )
    return points.reshape(n, m) + 0.1 * rng.normal(size=(n, m))


def whitened(n, m):
    """Yale B faces as a user has them after PCA."""
    X = np.random.default_rng(SEED).permutation(yale("all")[0])[:n]
    return PCA(m, whiten=True, svd_solver="covariance_eigh").fit_transform(X)


# A name, the samples and the penalty.
GRAPHS = [
    ("Yale B", lambda: yale()[0], 0.01),
    ("Yale B", lambda: yale()[0], 0.001),
    ("All of Yale B", lambda: yale("all")[0], 0.01),
    ("ORL", lambda: load_dataset("orl").X, 0.01),
    ("Yale B after whitened PCA", lambda: whitened(900, 120), 0.01),
    ("Digits", lambda: load_digits().data, 0.01),
    ("Gaussian", lambda: gaussian(800, 128), 0.01),
    ("Gaussian", lambda: gaussian(900, 120), 0.01),
    ("Gaussian", lambda: gaussian(300, 500), 0.01),
    ("Subspaces", lambda: subspaces(500, 1000), 0.01),
    ("Subspaces", lambda: subspaces(1500, 200), 0.01),
    ("Tiny", lambda: gaussian(10, 8), 0.01),
]
