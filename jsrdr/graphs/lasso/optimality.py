"""The proof that a sparse code is optimal."""

import numpy as np
from numpy.typing import NDArray

from jsrdr.numerics.compiled import leaf

# The proven bound on each objective's relative error: half of the 1e-5 that the docs promise,
# which leaves the other half for rounding.
GAP = 5e-6


@leaf
def check_gap(
    x: NDArray, norm: float, r: NDArray, c: NDArray, largest: float, level: float, p: float
) -> tuple[bool, bool]:
    """Whether the duality gap is closed, and whether it takes a lower level to close it.

    c / max(level, largest gradient) is feasible for the dual: maximise x·u − p‖u‖²/2 subject to
    |u| ≤ 1 and |Xu| ≤ 1. ``norm`` is the code's L1 norm.
    """
    loss = linear = square = product = 0.0
    half = 0.5 / p if p > 1e-300 else 0.0
    for i in range(len(x)):
        inner, dual = min(abs(r[i]), p), float(np.float64(c[i]))
        loss += abs(r[i]) - inner + inner * inner * half
        linear += x[i] * dual
        product += r[i] * dual
        square += dual * dual
    scale, allowed = max(level, largest), GAP * (loss + norm)
    gap = loss + norm - linear / scale + p * square / (2 * scale * scale)
    due_to_level = loss - product / level + p * square / (2 * level * level)
    return gap <= allowed, due_to_level > allowed / 2


@leaf
def is_tight(support: NDArray, sizes: NDArray, least: float) -> bool:
    """Whether every atom in use has a gradient of at least this size."""
    loose = 0
    for atom in support:
        loose += sizes[atom] < least
    return loose == 0
