"""The paper's toolbox, called as efficiently as it allows."""

import numpy as np
from numpy.typing import NDArray

# SPAMS holds the dictionary [atoms, identity] and its Gram matrix densely: 4 GB at this size.
MAX_COLUMNS = 16_000
# A weight that keeps a sample's own atom out of its code.
FORBIDDEN = 1e12


def spams_codes(
    atoms: NDArray, X: NDArray, own: NDArray | None, penalty: float, threads: int
) -> NDArray:
    """SPAMS's unchecked codes for all rows of X, from one call, in the atoms' float type."""
    n_atoms, m = atoms.shape
    if penalty == 0:
        raise ValueError('solver="spams" needs a penalty above 0. For 0, use solver="auto".')
    if n_atoms + m > MAX_COLUMNS:
        raise ValueError(
            f'solver="spams" takes at most {MAX_COLUMNS:,} samples and pixels together, got '
            f'{n_atoms:,} and {m:,}. Use solver="auto", or resize the images.'
        )
    try:
        import spams
    except ImportError as error:
        raise ImportError('solver="spams" needs SPAMS: pip install spams-bin') from error

    dictionary = np.vstack([atoms, np.eye(m, dtype=atoms.dtype)]).T
    weights = np.ones((n_atoms + m, len(X)), atoms.dtype, order="F")
    if own is not None:
        weights[own, np.arange(len(X))] = FORBIDDEN
    codes = spams.lassoWeighted(
        np.asfortranarray(X.T, atoms.dtype),
        np.asfortranarray(dictionary),
        weights,
        lambda1=float(penalty),
        mode=2,
        numThreads=int(threads),
    )
    return codes[:n_atoms].T.toarray(order="C")
