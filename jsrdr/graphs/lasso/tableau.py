"""A small dense lasso, solved exactly by pivoting on a tableau.

    minimise over b:  ½ (b − a)ᵀ H (b − a) − gᵀ(b − a) + p‖b‖₁

The tableau is H after Gauss-Jordan sweeps on the support. An atom joins or leaves by the same
rank-one update, which vectorises far better than the triangular solves of a Cholesky factor.
The tableau's diagonal also prices every candidate exactly, so few pivots are wasted.
"""

import numpy as np
from numpy.typing import NDArray

from jsrdr.numerics.compiled import LANES, add_lanes, aligned_zeros, kernel


@kernel
def solve_lasso(T: NDArray, g: NDArray, b: NDArray, p: float, slack: float, floor: float) -> None:
    """Move b from a to the minimiser, destroying g and T, whose lower triangle holds H.

    g, b and T's rows are padded with zeros. An atom joins when its |g| passes p + slack, and no
    pivot is taken to be below ``floor``. This is one function because at these sizes a call that
    passes arrays costs as much as a pivot.
    """
    size, width = T.shape
    column = aligned_zeros(1, width, T)[0]
    sign = np.zeros(width)  # of each atom in the basis, and zero for the others
    pending, j, leaving, side = 0, -1, -1, 0.0
    for _ in range(30 * size):  # a guard against cycling; the caller checks optimality
        if j < 0:
            # Choose atom j: first those that start nonzero, then the one that gains most.
            while pending < size and b[pending] == 0:
                pending += 1
            j, best = pending, 0.0
            pending += 1
            if j >= size:
                for i in range(size):
                    excess = abs(g[i]) - p
                    gain = (excess > slack) * excess * excess / max(T[i, i], floor)
                    if gain > best:
                        j, best = i, gain
                if best == 0:
                    return
            side = np.sign(b[j] if b[j] != 0 else g[j])

        pivot = np.uintp(j if leaving < 0 else leaving)  # unsigned indices skip the wrap-around
        for i in range(pivot):
            column[i] = T[pivot, i]
        for i in range(pivot, np.uintp(size)):
            column[i] = T[i, pivot]

        if leaving >= 0:
            sign[leaving], leaving, direction = 0.0, -1, -1.0
        else:
            # Move j towards its optimum, the basis following, until something reaches zero.
            # Whatever blocks it leaves first, so an atom that the basis spans is never a pivot.
            column[j] = max(column[j], floor)
            step = (g[j] - p * side) / column[j]
            if (b[j] + step) * side <= 0:
                step, leaving = -b[j], j
            crossings = 0
            for i in range(width):
                crossings += (b[i] - step * column[i]) * sign[i] < 0
            for i in range(size if crossings else 0):
                if (b[i] - step * column[i]) * sign[i] < 0:
                    step, leaving = b[i] / column[i], i
            for i in range(width):
                b[i] -= step * column[i] * abs(sign[i])
                g[i] -= step * column[i] * (1 - abs(sign[i]))
            b[j] += step
            if leaving >= 0:
                b[leaving] = 0.0
                if leaving == j:
                    j = leaving = -1
                continue
            sign[j], g[j], j, direction = side, p * side, -1, 1.0

        # Sweep the pivot into the basis or out of it.
        inverse = T.dtype.type(1 / column[pivot])
        for lane in range(0, size, LANES):
            for i in range(lane, size):
                scale = -column[np.uintp(i)] * inverse
                add_lanes(T, i * width + lane, scale, column, lane)  # type: ignore[call-arg]
        scale = T.dtype.type(direction * inverse)
        for i in range(pivot):
            T[pivot, i] = column[i] * scale
        for i in range(pivot, np.uintp(size)):
            T[i, pivot] = column[i] * scale
        T[pivot, pivot] = -inverse
