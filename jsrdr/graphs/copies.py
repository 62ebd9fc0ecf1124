"""Repeated samples, which in a plain graph would be each other's only neighbours."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from jsrdr.graphs.samples import SAFE_LENGTHS, check_samples, class_members, squared_distances
from jsrdr.numerics.linalg import blas_for, probe

# A sample's near copies are at most this share as far from it as every other sample is. Between
# different photos of one person in Yale B or ORL the share is nearly always higher.
GAP = 0.4
# Among samples spread evenly over k dimensions, such a gap opens with probability GAP**k. With few
# features the share is lowered, to keep that probability under this one.
CHANCE = 1e-3
# A larger group of near copies than this, or than a tenth of the samples, is a cluster.
MAX_NEAR_COPIES = 64
# With labels, this many samples stand in for the other classes, so the cost grows only as N.
OUTSIDERS = 2 * MAX_NEAR_COPIES
# A squared distance below this share of the sample's squared length is rounding.
ROUNDING = 1e-12
# Samples whose distances to the others are held at one time.
BATCH = 256
# A large class is first searched in a random sketch with this many columns. That blurs distances
# by about a tenth, so a wider gap counts there.
SKETCH_COLUMNS, SKETCH_GAP, LARGE_CLASS = 128, 0.6, 1000


def copy_groups(X: ArrayLike, y: ArrayLike | None = None) -> NDArray:
    """A group number for each row, which it shares with its exact and near copies.

    Near copies are a few samples that lie far closer to each other than to any other. X is used as
    given: pass rows of unit length to count a brighter copy as a copy.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples,), optional
        With labels, a group stays within a class, and the search is much cheaper.

    Returns
    -------
    groups : array of shape (n_samples,), numbered from 0 in order of first appearance

    Examples
    --------
    >>> X = np.random.default_rng(0).random((5, 30))
    >>> copy_groups([*X, X[1], X[3] + 0.001]).tolist()
    [0, 1, 2, 3, 4, 1, 3]
    """
    points = np.asarray(check_samples(X, at_least=1), np.float64, order="C")
    largest = max(points.max(), -points.min())
    if largest and not SAFE_LENGTHS[0] < largest < SAFE_LENGTHS[1]:
        points = points / largest
    n, m = points.shape
    squares = np.vecdot(points, points)
    gap = min(GAP, CHANCE ** (1 / max(1, m - 1)))  # rows of unit length have m − 1 dimensions
    most = min(max(3, n // 10), (n - 1) // 2, MAX_NEAR_COPIES)

    outsiders = np.random.default_rng(0).permutation(n)[: 0 if y is None else OUTSIDERS]
    to_outsiders = squared_distances(points, points[outsiders], squares[outsiders])
    first_copy = np.arange(n)
    for members in class_members(y, n):
        own, other_class = points[members], ~np.isin(outsiders, members)
        searched = members
        if len(members) > LARGE_CLASS and m > 2 * SKETCH_COLUMNS:
            searched = members[_may_have_copies(own @ probe(m, SKETCH_COLUMNS), most)]
        for start in range(0, len(searched), BATCH):
            rows = searched[start : start + BATCH]
            to_own = squared_distances(points[rows], own, squares[members])
            ranked = np.sort(np.hstack([to_own, to_outsiders[rows][:, other_class]]))[:, : most + 2]
            before_gap = np.where(ranked[:, :-1] <= gap**2 * ranked[:, 1:], ranked[:, :-1], 0)
            reach = before_gap.max(axis=1, initial=0) + ROUNDING * squares[rows]
            first_copy[rows] = members[(to_own <= reach[:, None]).argmax(axis=1)]
    links = sparse.coo_array((np.ones(n), (np.arange(n), first_copy)), shape=(n, n))
    return connected_components(links, directed=False)[1]


def shared_graph(
    build: Callable[[NDArray, NDArray | None], sparse.csr_array],
    X: NDArray,
    y: NDArray | None,
    least_divisor: int = 1,
) -> sparse.csr_array:
    """The graph ``build(X, y)``, in which each group of copies shares the edges of one sample.

    The groups' means are joined first, and each of those edges is divided among the pairs of the
    two groups' members. A group may really be a tight cluster of distinct samples, so its members
    are joined to each other too, at weights divided by its size or ``least_divisor``.
    """
    with blas_for(X):
        groups = copy_groups(X, y)
    for members in class_members(y, len(X)):
        if np.ptp(groups[members]) == 0:  # the group is a whole class, with no edges to share
            groups[members] = len(X) + members
    _, firsts, groups, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) == len(X):
        return build(X, y)

    shares = sparse.csr_array((1 / sizes[groups], (np.arange(len(X)), groups)))
    between = build(shares.T @ X, None if y is None else y[firsts])
    # One end of an edge goes to a limited number of members, or many exact copies would fill W.
    kept = [members[:MAX_NEAR_COPIES] for members in class_members(groups, len(X))]
    rows = np.concatenate(kept)
    weights = 1 / np.minimum(sizes, MAX_NEAR_COPIES)[groups[rows]]
    ends = sparse.csr_array((weights, (rows, groups[rows])), shares.shape)
    W = (shares @ between @ ends.T + ends @ between @ shares.T) / 2

    repeated = np.flatnonzero(sizes[groups] > 1)
    inside = build(X[repeated], groups[repeated]).tocoo()
    rows, columns = repeated[inside.row], repeated[inside.col]
    weights = inside.data / np.maximum(sizes[groups[rows]], least_divisor)
    return W + sparse.csr_array((weights, (rows, columns)), W.shape)


def _may_have_copies(sketch: NDArray, most: int) -> NDArray:
    """For each row, whether another equals it, or a gap follows any of its ``most`` nearest."""
    squares, found = np.vecdot(sketch, sketch), []
    for start in range(0, len(sketch), BATCH):
        rows = slice(start, start + BATCH)
        distances = squared_distances(sketch[rows], sketch, squares)
        ranked = np.sort(np.partition(distances, most + 1)[:, : most + 2])[:, 1:]
        gaps = ranked[:, :-1] <= SKETCH_GAP**2 * ranked[:, 1:]
        found.append(gaps.any(axis=1) | (ranked[:, 0] <= ROUNDING * squares[rows]))
    return np.concatenate(found)
