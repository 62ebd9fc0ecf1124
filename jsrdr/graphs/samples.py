"""What every graph and method asks of its samples and labels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array, column_or_1d

# Inside this range, a row's squared length neither overflows nor loses digits.
SAFE_LENGTHS = (1e-140, 1e140)


def check_samples(X: ArrayLike, name: str = "X", at_least: int = 2) -> NDArray:
    """X as a finite numeric matrix, one row a sample."""
    return check_array(X, input_name=name, ensure_min_samples=at_least)


def unit_rows(X: ArrayLike) -> NDArray:
    """A float64 copy of X with rows of length one. Rows of zeros stay zero.

    >>> unit_rows([[3e200, 4e200], [0, 0]]).round(3).tolist()
    [[0.6, 0.8], [0.0, 0.0]]
    """
    rows = np.array(X, dtype=np.float64, order="C")
    with np.errstate(over="ignore", under="ignore"):
        lengths = np.sqrt(np.vecdot(rows, rows))
    for i in np.flatnonzero((lengths < SAFE_LENGTHS[0]) | (lengths > SAFE_LENGTHS[1])):
        rows[i] /= np.abs(rows[i]).max() or 1.0
        lengths[i] = np.linalg.norm(rows[i]) or 1.0
    rows *= 1 / lengths[:, None]
    return rows


def squared_distances(A: NDArray, B: NDArray, squares_of_b: NDArray) -> NDArray:
    """From each row of A to each row of B. Rounding can leave one slightly below zero."""
    distances = A @ B.T
    distances *= -2
    distances += squares_of_b
    distances += np.vecdot(A, A)[:, None]
    return distances


def class_members(y: ArrayLike | None, n_samples: int) -> list[NDArray]:
    """The row numbers of each class. Without labels, all samples form one class."""
    if y is None:
        return [np.arange(n_samples)]
    shape = np.asarray(y).shape
    if len(shape) == 2 and shape[1] > 1:
        raise ValueError(
            f"y must hold one label for each sample, got shape {shape}. "
            "As LabelSpreading's kernel, use jsrdr.graphs.l1_kernel."
        )
    labels = column_or_1d(y)
    if len(labels) != n_samples:
        raise ValueError(f"X has {n_samples} samples but y has {len(labels)} labels.")
    try:
        if (labels != labels).any() or (labels.dtype.kind == "f" and np.isinf(labels).any()):
            raise ValueError("y contains NaN or infinity. Every sample needs a label.")
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    except TypeError:
        raise ValueError("y has missing labels, or mixes text with numbers.") from None
    return np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1])


def require_pairs(groups: list[NDArray]) -> None:
    """Refuse labels that leave nothing to learn from."""
    if max(map(len, groups)) < 2:
        raise ValueError(
            f"Each of the {len(groups)} classes has only 1 sample. "
            "Learning from labels needs at least one class with two samples."
        )


def join_classes(blocks: list[sparse.csr_array], groups: list[NDArray]) -> sparse.csr_array:
    """One matrix over all samples, in their own order, from one square block for each class."""
    if len(blocks) == 1:
        return blocks[0]
    pairs = list(zip(blocks, groups, strict=True))
    rows = np.concatenate([members.repeat(np.diff(block.indptr)) for block, members in pairs])
    columns = np.concatenate([members[block.indices] for block, members in pairs])
    values = np.concatenate([block.data for block in blocks])
    n = sum(map(len, groups))
    return sparse.csr_array((values, (rows, columns)), shape=(n, n))


def narrow_indices(matrix: sparse.csr_array) -> sparse.csr_array:
    """The same matrix with 32-bit indices, the only kind that much of scikit-learn accepts."""
    indices, starts = sparse.safely_cast_index_arrays(matrix, np.int32)
    return sparse.csr_array((matrix.data, indices, starts), shape=matrix.shape)
