"""The k-nearest-neighbour graph with heat-kernel weights, which the baselines use."""

from collections.abc import Iterator
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import gen_batches

from jsrdr.graphs.samples import (
    check_samples,
    class_members,
    join_classes,
    narrow_indices,
    require_pairs,
    squared_distances,
)

# Distances are computed this many at a time (32 MB), so that no N × N array is held.
DISTANCES_AT_ONCE = 2**22
# The mean distance is taken over this many samples at most, so that its cost stops growing as N².
MAX_WIDTH_SAMPLES = 4096


def _distance_blocks(X: NDArray) -> Iterator[tuple[slice, NDArray]]:
    squares = np.vecdot(X, X)
    for rows in gen_batches(len(X), max(1, DISTANCES_AT_ONCE // len(X))):
        block = squared_distances(X[rows], X, squares)
        np.fill_diagonal(block[:, rows], 0)
        yield rows, np.maximum(block, 0, out=block)


def _mean_distance(X: NDArray) -> float:
    if len(X) > MAX_WIDTH_SAMPLES:
        X = X[np.random.default_rng(0).choice(len(X), MAX_WIDTH_SAMPLES, replace=False)]
    total = sum(np.sqrt(block, out=block).sum() for _, block in _distance_blocks(X))
    return total / (len(X) * (len(X) - 1))


def _nearest(X: NDArray, k: int, width: float) -> sparse.csr_array:
    n, k = len(X), min(k, len(X) - 1)
    neighbours, squares = np.empty((n, k), np.intp), np.empty((n, k))
    for rows, block in _distance_blocks(X):
        np.fill_diagonal(block[:, rows], np.inf)
        neighbours[rows] = np.argpartition(block, k, axis=1)[:, :k]
        squares[rows] = np.take_along_axis(block, neighbours[rows], axis=1)
    weights = np.exp(-squares.ravel() / (2 * width**2))
    return sparse.csr_array((weights, neighbours.ravel(), k * np.arange(n + 1)), shape=(n, n))


def knn_graph(X: ArrayLike, y: ArrayLike | None = None, n_neighbors: int = 5) -> sparse.csr_array:
    """Join two samples where either is among the other's nearest.

    An edge weighs ``exp(−distance² / 2t²)``, t being the mean distance between samples (between
    4,096 of them, if there are more). X is used as given; the estimators pass it with
    unit-length rows.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples,), optional
        With labels, neighbours come from a sample's own class.
    n_neighbors : int
        Where fewer other samples exist, all of them are joined.

    Returns
    -------
    W : symmetric sparse array of shape (n_samples, n_samples), with a zero diagonal

    Examples
    --------
    >>> (knn_graph([[0], [1], [3]], n_neighbors=1).toarray() > 0).astype(int).tolist()
    [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    """
    if not isinstance(n_neighbors, Integral) or n_neighbors < 1:
        raise ValueError(f"n_neighbors must be an integer, 1 or more, got {n_neighbors!r}.")
    points = check_samples(X).astype(np.float64, order="C")
    groups = class_members(y, len(points))
    require_pairs(groups)
    # The weights ignore scale and shift, and removing both keeps the squares accurate.
    points /= max(points.max(), -points.min()) or 1.0
    points -= points.mean(axis=0)
    width = _mean_distance(points) or 1.0
    directed = join_classes([_nearest(points[g], n_neighbors, width) for g in groups], groups)
    directed.sort_indices()
    return narrow_indices(directed.maximum(directed.T))
