"""Explain a row as a mix of the training rows, or of all of them but its own."""

import numpy as np

from jsrdr.numerics.linalg import falling_eigh, orthonormal


class Subspace:
    """The `rank` leading directions of some rows, and each row's coordinates in them."""

    def __init__(self, rows: np.ndarray, rank: int) -> None:
        wide = len(rows) < rows.shape[1]
        vectors = falling_eigh(rows @ rows.T if wide else rows.T @ rows)[1][:, :rank]
        # QR scales the directions, and keeps them orthogonal where the rows run out of rank.
        self.basis = np.ascontiguousarray((orthonormal(rows.T @ vectors) if wide else vectors).T)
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
