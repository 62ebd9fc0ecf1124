"""The L1 graph in the form that LabelSpreading and SpectralClustering take."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from jsrdr.graphs.copies import shared_graph
from jsrdr.graphs.l1 import l1_graph, sparse_codes
from jsrdr.graphs.samples import check_samples, narrow_indices, unit_rows


def l1_kernel(
    X: ArrayLike, Y: ArrayLike | None = None, penalty: float = 0.01, n_jobs: int | None = None
) -> sparse.csr_array:
    """The L1 graph's weights among the rows of X, or from them to the new samples Y.

    This is the callable for ``LabelSpreading(kernel=...)``, and ``l1_kernel(X)`` is an affinity for
    ``SpectralClustering``. It is no kernel for ``SVC``, which passes the new samples first. Copies
    of a sample, which in :func:`l1_graph` are each other's only neighbours, share its edges.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    Y : array of shape (n_new, n_features), optional
        Each row is coded by X, and its column holds the code's absolute values. A row that is in X
        gets its column of the symmetric graph on X, which is the whole result if Y is None.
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
    rows = unit_rows(check_samples(X))
    new = rows if Y is None else unit_rows(check_samples(Y, "Y", at_least=1))
    # A row of X keeps its column of the graph, whichever other rows come with it in Y.
    places = {row.tobytes(): place for place, row in enumerate(rows)}
    columns = np.array([places.get(row.tobytes(), -1) for row in new])
    unseen = columns < 0
    graph = codes = sparse.csr_array((len(rows), 0))
    if not unseen.all():
        graph = shared_graph(partial(l1_graph, penalty=penalty, n_jobs=n_jobs), rows, None)
    if np.array_equal(rows, new):
        return narrow_indices(graph)
    if unseen.any():
        codes = abs(sparse_codes(new[unseen], rows, penalty, n_jobs=n_jobs)).T
        columns[unseen] = graph.shape[1] + np.arange(unseen.sum())
    return narrow_indices(sparse.hstack([graph, codes], format="csr")[:, columns])
