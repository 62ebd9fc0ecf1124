"""Our addition to L1G-JSRDR: scale the features by how much neighbours differ along them."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jsrdr.methods.descent import start
from jsrdr.methods.regression import Regression
from jsrdr.numerics.linalg import EPS, falling_eigh, row_lengths

# This share of the scatter's mean eigenvalue is added to each of them.
WHITENING_RIDGE = 0.1
# The ridge of the descent's start, for each unit of the graph's mean degree.
START_RIDGE_PER_DEGREE = 0.03
# The share of the features that stays in each round of selection.
KEPT_SHARE = 0.75


def whitening(Z: NDArray, W: sparse.csr_array) -> NDArray:
    """The map after which neighbours' features differ about equally in every direction."""
    W = W + W.T
    degrees = W.sum(axis=0)
    values, vectors = falling_eigh(Z.T @ (degrees[:, None] * Z - W @ Z))
    if values.mean() <= len(Z) * EPS * (degrees @ np.vecdot(Z, Z)):  # every edge joins two copies
        return np.eye(len(values))
    return vectors / np.sqrt(values / values.mean() + WHITENING_RIDGE)


def start_ridge(problem: Regression) -> float:
    """S grows with the graph's degrees, so the ridge that is added to it must too."""
    return START_RIDGE_PER_DEGREE * problem.W.sum() / len(problem.X)


def select_features(
    problem: Regression, Q: NDArray, count: int, X: NDArray, W: sparse.csr_array
) -> NDArray:
    """The ``count`` features that remain as the whitened projection's shortest rows are dropped."""
    kept, d = np.arange(X.shape[1]), Q.shape[1]
    while True:
        lengths = row_lengths(Q @ whitening(X[:, kept] @ Q, W))
        staying = max(count, int(KEPT_SHARE * len(kept)))
        kept = np.sort(kept[np.argsort(-lengths, kind="stable")[:staying]])
        if len(kept) == count:
            return kept
        Q = start(problem.on_features(kept), d, start_ridge(problem))
