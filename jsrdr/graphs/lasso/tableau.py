"""A small dense lasso, solved exactly by pivoting on a tableau.

    minimise over b:  ½ (b − a)ᵀ H (b − a) − gᵀ(b − a) + p‖b‖₁

The tableau T is H after Gauss-Jordan sweeps on the *basis*, the atoms that are free to move. An
atom joins or leaves by the same rank-one update, which vectorises far better than the triangular
solves of a Cholesky factor. The diagonal prices every candidate exactly, so few pivots are wasted.

The updates are only recorded, as rows of U and V. A row of T receives those that it has missed
when it is needed, so a candidate that never joins costs little.
"""

import numpy as np
from numpy.typing import NDArray

from jsrdr.graphs.lasso.arrays import TILE_ROWS, add_product, add_rows, aligned_empty, largest_size
from jsrdr.numerics.compiled import helper, leaf

# An atom whose pivot is under this many times the floor is all but spanned by the basis.
SAFE_PIVOT = 100
# An atom joins when its |g| passes p by this share.
SLACK = 5e-7


@leaf
def _catch_up(
    T: NDArray,
    U: NDArray,
    V: NDArray,
    received: NDArray,
    j: int,
    count: int,
    rows: NDArray,
    weights: NDArray,
) -> None:
    """Give row j the updates that it has missed."""
    first = received[j]
    for k in range(count - first):
        rows[k], weights[k] = first + k, V[first + k, j]
    add_rows(T[j], U, rows, weights, count - first)
    received[j] = count


@leaf
def _sweep(
    T: NDArray,
    U: NDArray,
    V: NDArray,
    received: NDArray,
    diagonal: NDArray,
    j: int,
    count: int,
    direction: float,
) -> None:
    """Record the update that sweeps atom j into the basis (direction 1) or out of it (−1)."""
    real = T.dtype.type
    inverse = real(1) / T[j, j]
    scale = real(direction) * inverse
    # The same update is to turn column j of the other rows into `scale` times itself.
    if direction > 0:
        T[j, j] -= real(1)
    else:  # that column may be huge, and is erased, since subtracting it would leave its rounding
        for i in range(len(T)):
            T[i, j] = 0
        for k in range(count):
            U[k, j] = 0
        T[j, j] = 1
    for i in range(T.shape[1]):
        entry = T[j, i]
        U[count, i], V[count, i], T[j, i] = entry, -entry * inverse, entry * scale
        diagonal[i] -= entry * entry * inverse
    T[j, j] = diagonal[j] = -inverse
    received[j] = count + 1


@leaf
def _best(scores: NDArray, least: float) -> int:
    """The position of the largest score, or −1 if none is above ``least``."""
    largest = largest_size(scores)
    if largest > least:
        for i in range(len(scores)):
            if scores[i] == largest:
                return i
    return -1


@helper
def solve_lasso(T: NDArray, size: int, g: NDArray, b: NDArray, p: float, floor: float) -> None:
    """Move b from a to the minimiser, destroying g and T, which starts as H.

    All are padded with zeros, by one entry at least. No pivot is taken to be below ``floor``.
    """
    width, real = T.shape[1], T.dtype.type
    capacity = 2 * width
    U, V = aligned_empty(capacity, width, T), aligned_empty(capacity, width, T)
    rows, weights = np.empty(capacity, np.uint32), np.empty(capacity, T.dtype)
    received, count = np.zeros(width, np.intp), 0
    diagonal, scores = np.zeros(width, T.dtype), np.zeros(width, T.dtype)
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
        add_product(T, top, V, U, count)
        for j in range(top, top + TILE_ROWS):
            received[j] = count
        for j in range(top, top + TILE_ROWS):
            if b[j] != 0 and diagonal[j] > SAFE_PIVOT * floor:
                _catch_up(T, U, V, received, j, count, rows, weights)
                _sweep(T, U, V, received, diagonal, j, count, 1.0)
                sign[j], value[j], count = np.sign(b[j]), b[j], count + 1

    pending, j, side = 0, extra, 0.0
    for _ in range(30 * size):  # a guard against cycling; the caller checks optimality
        if count == capacity:
            for i in range(size + 1):
                _catch_up(T, U, V, received, i, count, rows, weights)
                received[i] = 0
            count = 0
        if j < 0:
            # Choose atom j: first the rest of the support, then the one that gains most.
            while pending < size and (b[pending] == 0 or sign[pending] != 0):
                pending += 1
            j = pending
            if j == size:
                for i in range(width):
                    excess = real((abs(value[i]) - p) / p)
                    gain = excess * excess / max(diagonal[i], real(floor))
                    scores[i] = gain if (excess > SLACK) & (sign[i] == 0) else real(0)
                scores[extra] = 0
                j = _best(scores, 0.0)
                if j < 0:
                    break
            side = np.sign(b[j] if b[j] != 0 else value[j])

        # Move j towards its optimum, the basis following, until something reaches zero.
        # Whatever blocks it leaves first, so an atom that the basis spans is never a pivot.
        _catch_up(T, U, V, received, j, count, rows, weights)
        leaving = -1
        if j == extra:
            step = 1 - b[j]
        else:
            T[j, j] = max(T[j, j], floor)
            step = (value[j] - p * side) / T[j, j]
            if (b[j] + step) * side <= 0:
                step, leaving = -b[j], j
        for i in range(width):  # how many times over the step would use up each coefficient
            fall = max(step * T[j, i] * sign[i], 0.0)
            scores[i] = real(fall) / max(real(value[i] * sign[i]), real(1e-25))
        blocking = _best(scores, 1.0)
        if blocking >= 0:
            step, leaving = value[blocking] / T[j, blocking], blocking
        for i in range(width):
            value[i] -= step * T[j, i]
        b[j] += step

        if leaving == j or (leaving < 0 and j == extra):
            b[j], j = 0.0, -1
        elif leaving < 0:
            _sweep(T, U, V, received, diagonal, j, count, 1.0)
            sign[j], value[j], j, count = side, b[j], -1, count + 1
        else:
            _catch_up(T, U, V, received, leaving, count, rows, weights)
            _sweep(T, U, V, received, diagonal, leaving, count, -1.0)
            value[leaving], count = p * sign[leaving], count + 1
            b[leaving] = sign[leaving] = 0.0

    b[extra] = 0.0
    for i in range(size):
        if sign[i] != 0:
            b[i] = value[i]
