"""Damped Newton steps for one sample, on a working set of atoms.

    minimise over a:  Σ huber(x − aX) + level · ‖a‖₁,   with the Huber threshold at ``level``

r is the residual x − aX, and c is r clipped to ±level. Pixels with c = r are *inliers*, and only
they give curvature. r is updated and never recomputed, so an inlier keeps its relative accuracy
however small the level is. That is what lets float32 reach the optimum.
"""

import numpy as np
from numpy.typing import NDArray

from jsrdr.graphs.lasso.arrays import (
    LANES,
    TILE_ROWS,
    add_rows,
    aligned_empty,
    blank_flags,
    raised,
    row_products,
    update_rows,
)
from jsrdr.graphs.lasso.tableau import solve_lasso
from jsrdr.numerics.compiled import helper, leaf

# The Hessian takes in this many pixels at a time, which stay in the fastest cache.
PIXELS_AT_ONCE = 32
# The curvature credited to clipped pixels, which may turn inlier during a step. It starts here,
# fades after each full step and grows after a short one, as in Levenberg-Marquardt.
FIRST_DAMPING, DAMPING_DECAY = 0.02, 0.15


@leaf
def _gather(out: NDArray, matrix: NDArray, rows: NDArray, columns: NDArray) -> None:
    """``out[k, j] = matrix[rows[j], columns[k]]``, four rows in each pass, and zeros after."""
    last = len(rows) - 1
    for j in range(0, len(rows), 4):
        first, second = matrix[rows[j]], matrix[rows[min(j + 1, last)]]
        third, fourth = matrix[rows[min(j + 2, last)]], matrix[rows[min(j + 3, last)]]
        for k in range(len(columns)):
            four, i = out[k, j:], columns[k]
            four[0], four[1], four[2], four[3] = first[i], second[i], third[i], fourth[i]
    for k in range(len(columns)):
        for j in range(out.shape[1]):
            out[k, j] = out[k, j] if j <= last else out.dtype.type(0)


@helper
def _add_pixels(
    H: NDArray, counted: NDArray, atoms: NDArray, chosen: NDArray, pixels: NDArray
) -> None:
    """Add these pixels' terms of the chosen atoms' inner products, or take out those counted."""
    columns, signs = aligned_empty(PIXELS_AT_ONCE, len(H), H), np.empty(PIXELS_AT_ONCE, H.dtype)
    for start in range(0, len(pixels), PIXELS_AT_ONCE):
        batch = pixels[start : start + PIXELS_AT_ONCE]
        _gather(columns, atoms, chosen, batch)
        for k in range(len(batch)):
            signs[k] = -1 if counted[batch[k]] else 1
            counted[batch[k]] = not counted[batch[k]]
        for top in range(0, len(chosen), TILE_ROWS):
            update_rows(H, top, columns, signs, 0, len(batch))


@leaf
def _slope(r: NDArray, q: NDArray, a: NDArray, b: NDArray, t: float, level: float) -> float:
    """The objective's slope at a + t(b − a), where the residual is r − tq."""
    step, bound, total = r.dtype.type(t), r.dtype.type(level), r.dtype.type(0)
    for i in range(len(r)):
        total -= q[i] * min(max(r[i] - step * q[i], -bound), bound)
    slope = np.float64(total)
    for j in range(len(a)):
        value = a[j] + t * (b[j] - a[j])
        slope += level * (b[j] - a[j]) * np.sign(value if value != 0 else a[j] + b[j])
    return float(slope)


@leaf
def _step_length(r: NDArray, q: NDArray, a: NDArray, b: NDArray, level: float) -> float:
    """A full step if it pays, since b is sparse; otherwise about the best one.

    Slopes are compared, not objectives, whose differences drown in rounding near the optimum.
    """
    start = _slope(r, q, a, b, 0.0, level)
    if not start < 0:
        return 0.0
    if 2 * _slope(r, q, a, b, 0.5, level) + _slope(r, q, a, b, 1.0, level) <= 0:
        return 1.0
    low, high = 0.0, 1.0
    for _ in range(40):
        t = (low + high) / 2
        slope = _slope(r, q, a, b, t, level)
        if abs(slope) < -0.05 * start:
            break
        low, high = (t, high) if slope < 0 else (low, t)
    return t


@helper
def newton_steps(
    atoms: NDArray,
    K: NDArray,
    chosen: NDArray,
    code: NDArray,
    r: NDArray,
    c: NDArray,
    level: float,
    damping: float,
    goal: float,
    max_steps: int,
) -> float:
    """Improve code, r and c in place, and return the damping for next time.

    K holds the chosen atoms' inner products. Stops after ``max_steps``, or when these atoms meet
    the optimality conditions to within ``goal`` times the level. If c was clipped at a higher
    level, the first step keeps its inliers, which follows the solution path down to this one.
    """
    size, m, real = len(chosen), len(r), atoms.dtype.type
    width = (size // LANES + 1) * LANES  # the tableau needs a spare entry
    a, b, g = np.zeros(width), np.zeros(width), np.zeros(width)
    for j in range(size):
        a[j] = code[chosen[j]]
    bound, floor = real(level), 8 * np.finfo(atoms.dtype).eps
    T, H = aligned_empty(width, width, atoms), aligned_empty(width, width, atoms)
    q = aligned_empty(1, m, atoms)[0]  # the change in aX over a full step
    moved, weights = np.empty(size, np.uint32), np.empty(size, atoms.dtype)

    # The inliers' Hessian is K + H, reached from all pixels, or H, from none, if that is nearer.
    inliers = 0
    for i in range(m):
        inliers += c[i] == r[i]
        c[i] = r[i] if c[i] == r[i] else np.copysign(bound, r[i])
    from_all, counted, changed = 2 * inliers > m, blank_flags(m), blank_flags(m)
    for i in range(m):
        counted[i] = from_all
    for i in range(H.size):
        H.flat[i] = 0

    for step in range(max_steps):
        row_products(atoms, chosen, c, g)
        worst = 0.0
        for j in range(size):
            b[j] = a[j]
            error = abs(g[j]) - level if a[j] == 0 else abs(g[j] - level * np.sign(a[j]))
            worst = max(worst, error)
        if step and worst <= goal * level:
            break

        for i in range(m):
            changed[i] = (c[i] == r[i]) != counted[i]
        _add_pixels(H, counted, atoms, chosen, raised(changed))
        keep, mix = real(1 - damping), real(1 if from_all else damping)
        for j in range(width):
            for i in range(width):
                T[j, i] = keep * H[j, i] + mix * K[j, i] if (i < size) & (j < size) else real(0)
            T[j, j] += floor
        solve_lasso(T, size, g, b, level, floor)

        count = 0
        for j in range(size):
            if b[j] != a[j]:
                moved[count], weights[count] = chosen[j], b[j] - a[j]
                count += 1
        for i in range(m):
            q[i] = 0
        add_rows(q, atoms, moved, weights, count)
        t = _step_length(r, q, a, b, level)
        for j in range(size):
            a[j] = b[j] if t == 1 else a[j] + t * (b[j] - a[j])
        length = real(t)
        for i in range(m):
            r[i] -= length * q[i]
            c[i] = min(max(r[i], -bound), bound)
        if t == 1:
            damping *= DAMPING_DECAY
        else:
            damping = min(1.0, max(damping, level) / max(t, 0.1))

    for j in range(size):
        code[chosen[j]] = a[j]
    return damping
