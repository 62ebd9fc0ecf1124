"""Which atoms a sample works on next."""

import numpy as np
from numpy.typing import NDArray

from jsrdr.numerics.compiled import LANES, blank_flags, kernel, raised

NEW_ATOMS = 16  # a working set has room for this many beyond a quarter more than the support


@kernel
def to_sizes(g: NDArray) -> float:
    """Replace g by its absolute values, and return the largest."""
    largest = g.dtype.type(0)
    for j in range(len(g)):
        g[j] = abs(g[j])
        largest = g[j] if g[j] > largest else largest
    return np.float64(largest)


@kernel
def _count_above(values: NDArray, cut: float) -> int:
    real = values.dtype.type  # counting in the values' own type keeps the vectors full
    count, bound = real(0), real(cut)
    for j in range(len(values)):
        count += real(1) if values[j] > bound else real(0)
    return int(count)


@kernel
def working_set(a: NDArray, sizes: NDArray, low: float, high: float) -> NDArray:
    """The support, and the atoms with the largest gradient sizes above ``low``."""
    support = 0
    for j in range(len(a)):
        support += a[j] != 0
        sizes[j] = 1e30 if a[j] != 0 else sizes[j]
    room = -(-(support + support // 4 + NEW_ATOMS) // LANES) * LANES
    count = _count_above(sizes, low)
    for _ in range(30):  # counting vectorises, so bisection beats a partial sort
        if count <= room:
            break
        cut = (low + high) / 2
        above = _count_above(sizes, cut)
        if above < room - 2:
            high = cut
        else:
            low, count = cut, above
    flags, bound = blank_flags(len(a)), sizes.dtype.type(low)
    for j in range(len(a)):
        flags[j] = sizes[j] > bound
    chosen = raised(flags)
    if count > room:  # equal gradients, as of duplicates, defeated the bisection
        count, spare = 0, room - _count_above(sizes, high)
        for atom in chosen:
            spare -= sizes[atom] <= sizes.dtype.type(high)
            if spare >= 0 or sizes[atom] > sizes.dtype.type(high):
                chosen[count] = atom
                count += 1
    return chosen[:count]
