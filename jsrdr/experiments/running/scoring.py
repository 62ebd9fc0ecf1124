"""From a fitted model to its answer for each test image."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dgemm
from scipy.spatial.distance import cdist
from sklearn.utils import check_array, gen_batches

# Distances held at a time, which keeps them in the cache.
BATCH_DISTANCES = 2**16
# A fingerprint also ranks this many classes for this many test images. Longer rankings hold near
# ties, which another machine's rounding reverses.
RANKED_CLASSES, RANKED_IMAGES = 3, 16


def nearest_neighbours(train: np.ndarray, test: np.ndarray, cuts: Sequence[int]) -> np.ndarray:
    """For each rising k, each test row's nearest training row on the first k columns."""
    centre = train.mean(axis=0)
    train, test = train - centre, test - centre
    # A last column turns each product into minus half the squared distance, apart from the test
    # row's own norm, which ranks nothing.
    blocks = []
    for start, stop in zip([0, *cuts], cuts, strict=False):
        known, asked = train[:, start:stop], test[:, start:stop]
        known = np.column_stack([known, -0.5 * np.vecdot(known, known)])
        blocks.append((np.asfortranarray(known), np.column_stack([asked, np.ones(len(asked))])))
    nearest = np.empty((len(cuts), len(test)), dtype=np.int64)
    for rows in gen_batches(len(test), max(64, BATCH_DISTANCES // len(train))):
        closeness = np.zeros((len(train), rows.stop - rows.start), order="F")
        for k, (known, asked) in enumerate(blocks):
            closeness = dgemm(1.0, known, asked[rows].T, beta=1.0, c=closeness, overwrite_c=True)
            nearest[k, rows] = closeness.T.argmax(axis=1)
    return nearest


def distance_ranking(train: np.ndarray, test: np.ndarray, y_train: np.ndarray) -> list:
    """Some test rows' nearest classes, and those rows in the order of their least distance.

    Classes and not training rows, since a method may map a class to one point, up to rounding.
    """
    distances = cdist(train, test[:RANKED_IMAGES])
    to_classes = [distances[y_train == label].min(axis=0) for label in np.unique(y_train)]
    nearest = np.argsort(to_classes, axis=0, kind="stable")[:RANKED_CLASSES]
    return [nearest.tolist(), np.argsort(distances.min(axis=0), kind="stable").tolist()]


def features(model: Any, X: Any, count: int) -> np.ndarray:
    """A transformer's output for `count` images, as a table of finite numbers."""
    made = model.transform(X)
    made = made.toarray() if sparse.issparse(made) else made
    made = check_array(made, dtype=np.float64, input_name="of transformed samples")
    if len(made) != count:
        raise ValueError(f"transform must return {count} rows, one an image, but gave {len(made)}.")
    return made


def predictions(model: Any, X: Any, count: int, y_train: np.ndarray) -> np.ndarray:
    """For each image, the index of a training image of the class that a classifier predicts."""
    labels = np.asarray(model.predict(X), dtype=object)
    if labels.shape not in [(count,), (count, 1)]:
        raise ValueError(
            f"predict must return {count} labels, one an image, but gave shape {labels.shape}."
        )
    places = {label: index for index, label in enumerate(y_train.tolist())}
    if unknown := [label for label in labels.flat if label not in places]:
        raise ValueError(
            f"predict returned {unknown[0]!r}, which is not among the training labels, such as "
            f"{next(iter(places))!r}. It must return the labels as they were given to fit."
        )
    return np.array([places[label] for label in labels.flat])


def class_ranking(model: Any, X: Any) -> list:
    """Some images' likeliest classes or, where each has one score, those images in its order."""
    first = (X.tocsr() if sparse.issparse(X) else X)[:RANKED_IMAGES]
    for name in "decision_function", "predict_proba":
        if hasattr(model, name):
            order = np.argsort(getattr(model, name)(first), kind="stable")
            return (order if order.ndim == 1 else order[:, -RANKED_CLASSES:]).tolist()
    return []
