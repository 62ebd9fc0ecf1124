"""The L1 graph: each sample written as a sparse mix of the others plus a sparse pixel error."""

from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from jsrdr.graphs.samples import (
    check_samples,
    class_members,
    join_classes,
    narrow_indices,
    require_pairs,
    unit_rows,
)
from jsrdr.numerics.threads import thread_count

if TYPE_CHECKING:
    from jsrdr.graphs.lasso.coder import Coder


def _coder(penalty: float, solver: str, n_jobs: int | None, verbose: bool = False) -> "Coder":
    if not isinstance(penalty, Real) or not 0 <= float(penalty) < np.inf:
        raise ValueError(f"penalty must be a finite number, 0 or more, got {penalty!r}.")
    if solver not in ("auto", "spams"):
        raise ValueError(f'solver must be "auto" or "spams", got {solver!r}.')
    from jsrdr.graphs.lasso.coder import Coder  # importing Numba is left until it is needed

    # From 1 up, every code of a unit-length row is zero.
    return Coder(min(float(penalty), 2.0), solver, thread_count(n_jobs), verbose)


def l1_coefficients(
    X: ArrayLike,
    y: ArrayLike | None = None,
    penalty: float = 0.01,
    solver: str = "auto",
    n_jobs: int | None = None,
    verbose: bool = False,
) -> sparse.csr_array:
    """Code each sample by the others.

    With X's rows scaled to unit length, row i of the result is the a that minimises
    ``½‖xᵢ − aX − e‖² + penalty · (‖a‖₁ + ‖e‖₁)`` with ``aᵢ = 0``. A duality gap proves each
    objective within 1e-5 (relative) of the optimum, or else RuntimeError is raised.

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples,), optional
        With labels, a sample is coded by its own class alone.
    penalty : float
        0 gives the paper's exact problem: minimise ``‖a‖₁ + ‖e‖₁`` with ``xᵢ = aX + e``.
    solver : {"auto", "spams"}
        Our solver, or the paper's toolbox in float64. Any code of SPAMS's that fails the same
        proof, as happens with duplicate samples, is solved again by ours.
    n_jobs : int, optional
        Threads. By default as many as BLAS may use: all cores, or a joblib worker's share.
    verbose : bool
        Show a progress bar.

    Returns
    -------
    C : sparse array of shape (n_samples, n_samples), signed, with a zero diagonal

    Examples
    --------
    >>> X = [[1, 1, 0, 0], [0, 0, 1, 1], [1, 1, 1, 1]]
    >>> l1_coefficients(X, penalty=0).toarray()[2].round(3).tolist()
    [0.707, 0.707, 0.0]
    """
    coder = _coder(penalty, solver, n_jobs, verbose)
    rows = unit_rows(check_samples(X))
    groups = class_members(y, len(rows))
    require_pairs(groups)
    with coder:
        return narrow_indices(join_classes(coder.code_groups(rows, groups), groups))


def l1_graph(
    X: ArrayLike,
    y: ArrayLike | None = None,
    penalty: float = 0.01,
    solver: str = "auto",
    n_jobs: int | None = None,
    verbose: bool = False,
) -> sparse.csr_array:
    """The symmetric weights ``(|C| + |C|ᵀ) / 2``, with C from :func:`l1_coefficients`."""
    sizes = abs(l1_coefficients(X, y, penalty, solver, n_jobs, verbose))
    return (sizes + sizes.T) / 2


def sparse_codes(
    X: ArrayLike,
    dictionary: ArrayLike,
    penalty: float = 0.01,
    solver: str = "auto",
    n_jobs: int | None = None,
) -> sparse.csr_array:
    """Code new samples by the rows of ``dictionary``, as :func:`l1_coefficients` does.

    Returns a sparse array with a row for each sample and a column for each dictionary row.
    """
    coder = _coder(penalty, solver, n_jobs)
    rows = unit_rows(check_samples(X, at_least=1))
    atoms = unit_rows(check_samples(dictionary, "dictionary", at_least=1))
    if rows.shape[1] != atoms.shape[1]:
        raise ValueError(f"X has {rows.shape[1]} features but dictionary has {atoms.shape[1]}.")
    with coder:
        return narrow_indices(coder.code(atoms, rows))
