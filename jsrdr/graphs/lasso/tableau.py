"""A small dense lasso, solved exactly by pivoting on a tableau.

    minimise over b:  ½ (b − a)ᵀ H (b − a) − gᵀ(b − a) + p‖b‖₁

The tableau T is H after Gauss-Jordan sweeps on the *basis*, the atoms that are free to move. An
atom joins or leaves by the same rank-one update, which vectorises far better than the triangular
solves of a Cholesky factor. The diagonal prices every candidate exactly, so few pivots are wasted.

The updates are only recorded: the k-th adds ``factors[k] * outer(U[k], U[k])``. A row of T receives
those that it has missed when it is needed, so a candidate that never joins costs little.
"""

import numpy as np
from numpy.typing import NDArray

from jsrdr.graphs.lasso.arrays import TILE_ROWS, aligned_empty, update_row, update_rows
from jsrdr.numerics.compiled import helper, leaf

# An atom whose pivot is under this many times the floor is all but spanned by the basis.
SAFE_PIVOT = 100
# An atom joins when its |g| passes p by this share.
SLACK = 5e-7
# The last bits of a score make way for its position, so that one maximum gives both.
POSITION_BITS = 2**20 - 1


@leaf
def _sweep(
    T: NDArray, U: NDArray, factors: NDArray, diagonal: NDArray, j: int, count: int, joins: bool
) -> None:
    """Record the update that sweeps atom j into the basis or out of it. Row j is up to date."""
    real = T.dtype.type
    factor = factors[count] = real(-1) / T[j, j]
    # With this as its entry j, the update divides row j and column j by the pivot.
    own = T[j, j] - real(1) if joins else real(1)
    for i in range(len(T)):
        entry = U[count, i] = own if i == j else T[j, i]
        diagonal[i] += factor * entry * entry
    diagonal[j] = factor
    if joins:
        T[j, j] -= real(2)  # and so the update turns it into `factor`
    else:  # they may be huge, and are erased, since subtracting them would leave their rounding
        for i in range(len(T)):
            T[i, j] = T[j, i] = 0
        for k in range(count):
            U[k, j] = 0


@leaf
def _rank(score: float, position: int) -> int:
    """An integer that orders positive scores. Among equal ones, the first position is highest."""
    return int(np.float64(score).view(np.int64) | POSITION_BITS) - position


@leaf
def _position(rank: int) -> int:
    """The position that a rank was made from, or −1 for a rank of 0."""
    return POSITION_BITS - (rank & POSITION_BITS) if rank else -1


@helper
def solve_lasso(T: NDArray, size: int, g: NDArray, b: NDArray, p: float, floor: float) -> None:
    """Move b from a to the minimiser, destroying g and T, which starts as H.

    All are padded with zeros, by one entry at least. No pivot is taken to be below ``floor``.
    """
    width = T.shape[1]
    capacity = 2 * width
    U, factors = aligned_empty(capacity, width, T), np.empty(capacity, T.dtype)
    received, count = np.zeros(width, np.intp), 0
    diagonal = np.zeros(width, T.dtype)
    sign = np.zeros(width)  # of each atom in the basis, and zero for the others
    value = g  # b for each atom in the basis, and g for the others

    # Pretend that the support is optimal. A spare row holds the difference, as an extra atom
    # that restores the true problem when it moves from 0 to 1.
    extra = size
    for j in range(size):
        diagonal[j] = T[j, j]
        if b[j] != 0:
            T[j, extra] = T[extra, j] = p * np.sign(b[j]) - g[j]
            value[j] = p * np.sign(b[j])
    last = size
    while last and b[last - 1] == 0:
        last -= 1
    for top in range(0, last, TILE_ROWS):
        update_rows(T, top, U, factors, 0, count)
        before = count
        for j in range(top, top + TILE_ROWS):
            received[j] = before
            if b[j] != 0 and diagonal[j] > SAFE_PIVOT * floor:
                update_row(T, j, U, factors, before, count)
                received[j] = count
                _sweep(T, U, factors, diagonal, j, count, True)
                sign[j], value[j], count = np.sign(b[j]), b[j], count + 1

    pending, j, side = 0, extra, 0.0
    for _ in range(30 * size):  # a guard against cycling; the caller checks optimality
        if count == capacity:
            for i in range(size + 1):
                update_row(T, i, U, factors, received[i], count)
                received[i] = 0
            count = 0
        if j < 0:
            # Choose atom j: first the rest of the support, then the one that gains most.
            while pending < size and (b[pending] == 0 or sign[pending] != 0):
                pending += 1
            j = pending
            if j == size:
                best = 0
                for i in range(width):
                    excess = abs(value[i]) / p - 1
                    rank = _rank(excess * excess / max(diagonal[i], floor), i)
                    best = max(best, rank if (excess > SLACK) & (sign[i] == 0) & (i < size) else 0)
                j = _position(best)
                if j < 0:
                    break
            side = np.sign(b[j] if b[j] != 0 else value[j])

        # Move j towards its optimum, the basis following, until something reaches zero.
        # Whatever blocks it leaves first, so an atom that the basis spans is never a pivot.
        update_row(T, j, U, factors, received[j], count)
        received[j] = count
        leaving = -1
        if j == extra:
            step = 1 - b[j]
        else:
            T[j, j] = max(T[j, j], floor)
            step = (value[j] - p * side) / T[j, j]
            if (b[j] + step) * side <= 0:
                step, leaving = -b[j], j
        worst = 0
        for i in range(width):  # how many times over the step would use up each coefficient
            fall, room = step * T[j, i] * sign[i], max(value[i] * sign[i], 1e-25)
            worst = max(worst, _rank(fall / room, i) if fall > room else 0)
        if worst:
            leaving = _position(worst)
            step = value[leaving] / T[j, leaving]
        for i in range(width):
            value[i] -= step * T[j, i]
        b[j] += step

        if leaving == j or (leaving < 0 and j == extra):
            b[j], j = 0.0, -1
        elif leaving < 0:
            _sweep(T, U, factors, diagonal, j, count, True)
            sign[j], value[j], j, count = side, b[j], -1, count + 1
        else:
            update_row(T, leaving, U, factors, received[leaving], count)
            received[leaving] = count
            _sweep(T, U, factors, diagonal, leaving, count, False)
            value[leaving], count = p * sign[leaving], count + 1
            b[leaving] = sign[leaving] = 0.0

    b[extra] = 0.0
    for i in range(size):
        if sign[i] != 0:
            b[i] = value[i]
