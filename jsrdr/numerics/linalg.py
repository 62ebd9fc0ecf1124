"""Linear algebra that stays sound when scatter matrices are singular."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from jsrdr.numerics.threads import serial_blas

EPS = np.finfo(np.float64).eps
# Directions weaker than this share of the strongest count as absent. It lies above the rounding
# of float32 data, and its square above that of a float64 scatter matrix.
RANK_TOLERANCE = 1e-6
# Eigenvalues of a normalised graph that are this close count as equal.
TIE_TOLERANCE = 1e-8
# The arithmetic in a scatter matrix, below which a fit's BLAS calls last only milliseconds.
THREADED_WORK = 4e9
# A correction this much smaller than a solution leaves an error of about its square.
LAST_CORRECTION, MAX_CORRECTIONS = 3e-4, 3


def blas_for(X: NDArray) -> AbstractContextManager:
    """One BLAS thread for a small fit.

    NumPy and SciPy each have a thread pool that spins between calls. Over many short calls they
    take the cores from each other, and on a busy machine they make a fit ten times slower.
    """
    return serial_blas() if X.size * min(X.shape) < THREADED_WORK else nullcontext()


def probe(rows: int, columns: int) -> NDArray:
    """A fixed matrix in general position, to sketch a range or to start an iteration."""
    return np.random.default_rng(0).uniform(-1, 1, (rows, columns))


def rank_up_to(X: NDArray, limit: int) -> int:
    """The smaller of X's rank and ``limit``, at the cost of one thin product."""
    size = limit + 10  # the spare columns keep the sketch as well conditioned as X
    sketch = X if X.shape[1] <= size else X @ probe(X.shape[1], size)
    squares = np.linalg.eigvalsh(sketch.T @ sketch)
    return min(limit, int((squares > RANK_TOLERANCE**2 * squares[-1]).sum()))


def take_rows(X: NDArray, rows: NDArray) -> NDArray:
    """``X[rows]`` for rising row numbers, without a copy if that is all of X."""
    return X if len(rows) == len(X) else X[rows]


def cholesky(A: NDArray, shift: float | NDArray = 0.0) -> NDArray:
    """The lower triangular L with LLᵀ = A + diag(shift), for a positive semidefinite A.

    Only A's upper triangle is read. The shift is kept above A's rounding error, below which the
    matrix need not be definite.
    """
    A = A.copy()
    A.flat[:: len(A) + 1] += shift + 4 * EPS * np.trace(A)
    L, failed = linalg.lapack.dpotrf(A.T, lower=True, overwrite_a=True)
    if failed:
        raise linalg.LinAlgError("The matrix is not positive semidefinite.")
    return L


def solver(A: NDArray, shift: float | NDArray = 0.0) -> Callable[[NDArray], NDArray]:
    """Factorise the positive semidefinite A + diag(shift), and return a function that solves it."""
    L = cholesky(A, shift)
    return lambda B: linalg.lapack.dpotrs(L, B, lower=True)[0]


class Ridge:
    """The systems ``XᵀDX + shift · G`` for diagonal D and G, on the smaller of the two sides.

    With fewer samples than features, ``gram`` may give XG⁻¹Xᵀ if it is already known.
    """

    def __init__(
        self,
        X: NDArray,
        D: NDArray | float = 1.0,
        G: NDArray | None = None,
        gram: NDArray | None = None,
    ) -> None:
        self.X = X
        self.root_d = np.sqrt(np.reshape(D, (-1, 1)))
        self.inverse_g = np.ones((1, 1)) if G is None else 1 / G[:, None]
        self.wide = len(X) < X.shape[1]
        root_g = np.sqrt(self.inverse_g)
        inner, outer = (root_g.T, self.root_d) if self.wide else (self.root_d.T, root_g)
        if gram is None or not self.wide:
            side = X if self.wide else X.T
            scaled = side if np.all(inner == 1) else side * inner
            gram = scaled @ scaled.T
        self.kernel = gram * outer
        self.kernel *= outer.T

    def factor(self, shift: float) -> "Ridge":
        """Choose the shift. This costs far less than a new ``Ridge``."""
        self.shift, self._solve = shift, solver(self.kernel, shift)
        return self

    def solve(self, R: NDArray) -> NDArray:
        """``(XᵀDX + shift · G)⁻¹ R``."""
        if not self.wide:
            root_g = np.sqrt(self.inverse_g)
            return root_g * self._solve(root_g * R)
        free = self.inverse_g * R
        return (free - self.regress(self.X @ free)) / self.shift

    def regress(self, Y: NDArray) -> NDArray:
        """The A that minimises ``Σ Dᵢ‖xᵢA − yᵢ‖² + shift · tr(AᵀGA)``."""
        if not self.wide:
            return self.solve(self.X.T @ (self.root_d**2 * Y))
        B = self.root_d * self._solve(self.root_d * Y)
        return self.inverse_g * (B.T @ self.X).T  # BLAS is faster at BᵀX than at XᵀB

    def fitted(self, Y: NDArray) -> NDArray:
        """``X @ regress(Y)``."""
        if not self.wide:
            return self.X @ self.regress(Y)
        return Y - self.shift * self._solve(self.root_d * Y) / self.root_d


def refined_ridge(X: NDArray, G: NDArray, shift: float, Y: NDArray) -> tuple[NDArray, NDArray]:
    """``A = Ridge(X, G=G).factor(shift).regress(Y)`` and ``Y − XA``, in about half the time.

    With fewer samples than features, A = G⁻¹XᵀB where (XG⁻¹Xᵀ + shift · I)B = Y. That matrix is
    formed and factorised in float32, and B is then corrected by its residual in float64. A matrix
    too badly conditioned for that is solved in float64 throughout.
    """
    if len(X) < X.shape[1]:
        with np.errstate(all="ignore"):  # an overflow only leads to float64
            scaled = np.multiply(X, G**-0.5, out=np.empty(X.shape, np.float32))
            kernel = linalg.blas.ssyrk(1, scaled.T, trans=True, lower=True)
            kernel.flat[:: len(X) + 1] += shift
            L, failed = linalg.lapack.spotrf(kernel, lower=True, overwrite_a=True, clean=False)
            B = linalg.lapack.spotrs(L, Y, lower=True)[0].astype(np.float64)
            for _ in range(0 if failed else MAX_CORRECTIONS):
                A = (B.T @ X / G).T
                correction = linalg.lapack.spotrs(L, Y - X @ A - shift * B, lower=True)[0]
                B += correction
                if np.abs(correction).max() < LAST_CORRECTION * np.abs(B).max():
                    return A + (correction.T @ scaled / np.sqrt(G)).T, shift * B
    A = Ridge(X, G=G).factor(shift).regress(Y)
    return A, Y - X @ A


def row_lengths(A: NDArray) -> NDArray:
    return np.sqrt(np.vecdot(A, A))


def falling_eigh(A: NDArray) -> tuple[NDArray, NDArray]:
    """The eigenvalues and eigenvectors of a symmetric matrix, largest first."""
    values, vectors = np.linalg.eigh(A)
    return values[::-1], vectors[:, ::-1].copy()


def principal_axes(X: NDArray, count: int | None = None) -> tuple[NDArray, NDArray]:
    """XᵀX's largest eigenvalues, and their orthonormal eigenvectors as columns. X is not centred.

    There are ``count`` of them, or as many as X's shorter side, on which they are computed.
    """
    wide = len(X) < X.shape[1]
    values, vectors = falling_eigh(X @ X.T if wide else X.T @ X)
    values, vectors = values[:count], vectors[:, :count]
    # This scales the axes, and keeps them orthogonal where X runs out of rank.
    return values, orthonormal(X.T @ vectors) if wide else vectors


def orthonormal(A: NDArray) -> NDArray:
    """An orthonormal basis whose first k columns span A's first k, for every k."""
    gram = A.T @ A
    lengths = np.sqrt(np.diag(gram))
    if lengths.min() > 1e-100:
        factor, failed = linalg.lapack.dpotrf(gram / lengths / lengths[:, None])
        # Cholesky is the faster way, and accurate to 1e-12 while the columns are far from parallel.
        if not failed and np.abs(inverse := linalg.lapack.dtrtri(factor)[0]).max() < 30:
            return A @ (inverse / lengths[:, None])
    return linalg.qr(A, mode="economic", check_finite=False)[0]


def principal_rotation(features: NDArray) -> NDArray:
    """The rotation that makes the features uncorrelated, with falling variance."""
    centred = features - features.mean(axis=0)
    return falling_eigh(centred.T @ centred)[1]


def tied_runs(values: NDArray) -> list[NDArray]:
    """The positions of each run of two or more equal eigenvalues, whose basis is arbitrary."""
    breaks = np.flatnonzero(np.abs(np.diff(values)) > TIE_TOLERANCE) + 1
    return [run for run in np.split(np.arange(len(values)), breaks) if len(run) > 1]


def column_signs(A: NDArray) -> NDArray:
    """The signs that make each column's largest entry positive, so that results repeat."""
    return np.where(A[np.abs(A).argmax(axis=0), np.arange(A.shape[1])] < 0, -1.0, 1.0)
