"""The L1 graph in the form that scikit-learn's clustering and label spreading take."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from jsrdr.graphs.copies import copy_groups
from jsrdr.graphs.l1 import l1_graph, sparse_codes
from jsrdr.graphs.samples import check_samples, narrow_indices, unit_rows


def l1_kernel(
    X: ArrayLike, Y: ArrayLike | None = None, penalty: float = 0.01, n_jobs: int | None = None
) -> sparse.csr_array:
    """The L1 graph's weights among the rows of X, or from them to the new samples Y.

    This is the callable for ``LabelSpreading(kernel=...)``. Copies of a sample, which in
    :func:`l1_graph` are each other's only neighbours, share one sample's edges and are joined.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    Y : array of shape (n_new, n_features), optional
        Each row is coded by X, and its column holds the code's absolute values. If Y is None or
        equals X, the result is the symmetric graph on X.
    penalty, n_jobs
        As in :func:`l1_coefficients`.

    Returns
    -------
    W : sparse array of shape (n_samples, n_new)

    Examples
    --------
    >>> from sklearn.semi_supervised import LabelSpreading
    >>> X = [[5, 5, 5, 1, 0, 0], [5, 5, 5, 0, 1, 0], [0, 1, 0, 5, 5, 5], [1, 0, 0, 5, 5, 5]]
    >>> LabelSpreading(kernel=l1_kernel).fit(X, [0, -1, 1, -1]).transduction_.tolist()
    [0, 0, 1, 1]
    """
    X = check_samples(X)
    rows = unit_rows(X)
    groups = copy_groups(rows)
    _, firsts, sizes = np.unique(groups, return_index=True, return_counts=True)
    if len(firsts) < 2:
        raise ValueError(f"All {len(X)} rows of X are copies of one sample.")
    shares = sparse.csr_array((1 / sizes[groups], (np.arange(len(X)), groups)))
    if Y is not None and not np.array_equal(X, Y):
        weights = shares @ abs(sparse_codes(Y, rows[firsts], penalty, n_jobs=n_jobs)).T
    else:
        graph = l1_graph(rows[firsts], penalty=penalty, n_jobs=n_jobs)
        weights = shares @ (graph + sparse.eye_array(len(firsts))) @ shares.T
        weights = weights - sparse.diags_array(weights.diagonal())
    return narrow_indices(sparse.csr_array(weights))
