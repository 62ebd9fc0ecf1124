"""Damped Newton steps for one sample, on a working set of atoms.

    minimise over a:  Σ huber(x − aX) + level · ‖a‖₁,   with the Huber threshold at ``level``

r is the residual x − aX, and c is r clipped to ±level. Pixels with c = r are *inliers*, and only
they give curvature. r is updated and never recomputed, so an inlier keeps its relative accuracy
however small the level is. That is what lets float32 reach the optimum.
"""

import numpy as np
from numpy.typing import NDArray

from jsrdr.graphs.lasso.tableau import solve_lasso
from jsrdr.numerics.compiled import LANES, aligned_zeros, blank_flags, kernel, raised

# Steps on one working set before the other atoms are looked at again.
MAX_STEPS = 6
# The goal that asks for a single step.
ONE_STEP = 2.0
# The curvature credited to clipped pixels, which may turn inlier during a step. It starts here,
# fades after each full step and grows after a short one, as in Levenberg-Marquardt.
FIRST_DAMPING, DAMPING_DECAY = 0.02, 0.3


@kernel
def _gram_block(atoms: NDArray, gram: NDArray, chosen: NDArray) -> NDArray:
    """The chosen atoms' inner products; only the lower triangle is promised."""
    size, m = len(chosen), atoms.shape[1]
    if len(gram):
        block = np.zeros((size, size), atoms.dtype)
        for j in range(size):
            for i in range(j + 1):
                block[j, i] = gram[chosen[j], chosen[i]]
        return block
    rows = np.empty((size, m), atoms.dtype)
    for j in range(size):
        row = chosen[j]
        for i in range(m):
            rows[j, i] = atoms[row, i]
    return np.dot(rows, rows.T)


@kernel
def _update_hessian(
    H: NDArray, counted: NDArray, atoms: NDArray, chosen: NDArray, r: NDArray, c: NDArray
) -> None:
    """Add the pixels that have become inliers to H, and take out those that no longer are."""
    changed = blank_flags(len(r))
    for i in range(len(r)):
        changed[i] = (c[i] == r[i]) != counted[i]
    pixels = raised(changed)
    size, count = len(chosen), len(pixels)
    if count == 0:
        return
    signs = np.empty(count, atoms.dtype)
    for i in range(count):
        signs[i] = 1 - 2 * counted[pixels[i]]
        counted[pixels[i]] = signs[i] > 0
    columns, signed = np.empty((size, count), atoms.dtype), np.empty((size, count), atoms.dtype)
    for j in range(size):
        row = chosen[j]
        for i in range(count):
            columns[j, i] = atoms[row, pixels[i]]
        for i in range(count):
            signed[j, i] = columns[j, i] * signs[i]
    change = np.dot(signed, columns.T)
    for j in range(size):
        for i in range(size):
            H[j, i] += change[j, i]


@kernel
def _slope(r: NDArray, q: NDArray, a: NDArray, b: NDArray, t: float, level: float) -> float:
    """The objective's slope at a + t(b − a), where the residual is r − tq."""
    step, bound, total = r.dtype.type(t), r.dtype.type(level), r.dtype.type(0)
    for i in range(len(r)):
        total -= q[i] * min(max(r[i] - step * q[i], -bound), bound)
    slope = np.float64(total)
    for j in range(len(a)):
        value = a[j] + t * (b[j] - a[j])
        slope += level * (b[j] - a[j]) * np.sign(value if value != 0 else a[j] + b[j])
    return slope


@kernel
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


@kernel
def newton_steps(
    atoms: NDArray,
    gram: NDArray,
    chosen: NDArray,
    code: NDArray,
    r: NDArray,
    c: NDArray,
    level: float,
    damping: float,
    goal: float,
) -> float:
    """Improve code, r and c in place, and return the damping for next time.

    Stops when the chosen atoms meet the optimality conditions to within ``goal`` times the level.
    If c was clipped at a higher level, the first step keeps its inliers, which follows the
    solution path down to this one.
    """
    size, m, real = len(chosen), len(r), atoms.dtype.type
    width = -(-size // LANES) * LANES
    a, b, g = np.zeros(width), np.zeros(width), np.zeros(width)
    for j in range(size):
        a[j] = code[chosen[j]]
    bound, floor = real(level), 8 * np.finfo(atoms.dtype).eps
    T, q = aligned_zeros(size, width, atoms), np.empty(m, atoms.dtype)

    # The Hessian is reached from all pixels or from none, whichever is nearer.
    K, H = _gram_block(atoms, gram, chosen), np.zeros((size, size), atoms.dtype)
    counted = np.zeros(m, np.bool_)
    inliers = 0
    for i in range(m):
        inliers += c[i] == r[i]
        c[i] = r[i] if c[i] == r[i] else np.copysign(bound, r[i])
    if 2 * inliers > m:
        H, counted = K.copy(), np.ones(m, np.bool_)

    for step in range(MAX_STEPS):
        worst = 0.0
        for j in range(size):
            row, total = chosen[j], real(0)
            for i in range(m):
                total += atoms[row, i] * c[i]
            g[j], b[j] = total, a[j]
            error = abs(total) - level if a[j] == 0 else abs(total - level * np.sign(a[j]))
            worst = max(worst, error)
        if step and worst <= goal * level:
            break

        _update_hessian(H, counted, atoms, chosen, r, c)
        keep, mix = real(1 - damping), real(damping)
        for j in range(size):
            for i in range(size):
                T[j, i] = keep * H[j, i] + mix * K[j, i]
            T[j, j] += floor
        solve_lasso(T, g, b, level, 5e-7 * level, floor)

        for i in range(m):
            q[i] = 0
        for j in range(size):
            if b[j] != a[j]:
                row, change = chosen[j], real(b[j] - a[j])
                for i in range(m):
                    q[i] += change * atoms[row, i]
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
        if goal == ONE_STEP:
            break

    for j in range(size):
        code[chosen[j]] = a[j]
    return damping
