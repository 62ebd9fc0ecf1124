"""Explain a row as a mix of the training rows, or of all of them but its own."""

import numpy as np

from jsrdr.numerics.linalg import principal_axes


class Subspace:
    """The `rank` leading directions of some rows, and each row's coordinates in them."""

    def __init__(self, rows: np.ndarray, rank: int) -> None:
        self.basis = np.ascontiguousarray(principal_axes(rows, rank)[1].T)
        self.atoms = rows @ self.basis.T
        self.energies = np.square(self.atoms).sum(axis=0)

    def reconstruct(self, X: np.ndarray, own: np.ndarray | None, ridge: float) -> np.ndarray:
        """The ridge regression of each row of X on the training rows.

        `own` gives, for each, the number of one training row to leave out (Sherman and Morrison).
        """
        inverse = 1 / (self.energies + ridge)
        coordinates = X @ self.basis.T
        lost = coordinates * inverse
        if own is not None:
            atoms = self.atoms[own]
            share = np.vecdot(atoms, lost) / (1 - np.vecdot(atoms, atoms * inverse))
            lost += atoms * inverse * share[:, None]
        return (coordinates - ridge * lost) @ self.basis
