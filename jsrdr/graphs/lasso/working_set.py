"""Which atoms a sample works on next, and K, their inner products, which last between visits."""

import numpy as np
from numpy.typing import NDArray

from jsrdr.graphs.lasso.arrays import LANES, blank_flags, raised, row_products
from jsrdr.numerics.compiled import helper, leaf

# A working set has room for this multiple of the support, and this many more.
GROWTH, NEW_ATOMS = 1.2, 14


@leaf
def to_sizes(g: NDArray) -> float:
    """Replace g by its absolute values, and return the largest."""
    bits = np.int64(0)  # sizes rank as their bits do, whose maximum vectorises
    for j in range(len(g)):
        g[j] = abs(g[j])
        bits = max(bits, np.float64(g[j]).view(np.int64))
    return float(np.int64(bits).view(np.float64))


@leaf
def _count_above(values: NDArray, cut: float) -> int:
    real = values.dtype.type  # counting in the values' own type keeps the vectors full
    count, bound = real(0), real(cut)
    for j in range(len(values)):
        count += real(1) if values[j] > bound else real(0)
    return int(count)


@helper
def working_set(support: NDArray, sizes: NDArray, low: float, high: float) -> NDArray:
    """The support, followed by the atoms with the largest gradient sizes above ``low``."""
    for atom in support:
        sizes[atom] = 0
    # The padded width is filled, but for the one entry that the tableau needs.
    room = (int(GROWTH * len(support) + NEW_ATOMS) // LANES + 1) * LANES - 1 - len(support)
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
    flags, bound = blank_flags(len(sizes)), sizes.dtype.type(low)
    for j in range(len(sizes)):
        flags[j] = sizes[j] > bound
    # Equal gradients, as of duplicates, defeat the bisection. They share what room is left.
    ties = room - _count_above(sizes, high) if count > room else room
    chosen, size = np.empty(len(support) + count, np.uint32), len(support)
    for j in range(size):
        chosen[j] = support[j]
    for atom in raised(flags):
        tied = sizes[atom] <= sizes.dtype.type(high)
        ties -= tied
        if ties >= 0 or not tied:
            chosen[size] = atom
            size += 1
    return chosen[:size]


@leaf
def add_products(K: NDArray, known: int, atoms: NDArray, gram: NDArray, chosen: NDArray) -> None:
    """Extend K, the inner products of the first ``known`` chosen atoms, to all of them."""
    new = range(np.uintp(known), np.uintp(len(chosen)))  # unsigned indices need no test for a sign
    for j in new:
        so_far = chosen[: j + np.uintp(1)]
        if len(gram):
            products = gram[chosen[j]]
            for i in range(len(so_far)):
                K[j, i] = products[so_far[i]]
        else:
            row_products(atoms, so_far, atoms[chosen[j]], K[j])
    for j in new:  # apart, so that these scattered writes do not hold up the reads from memory
        for i in range(j):
            K[i, j] = K[j, i]


@leaf
def drop_unused(K: NDArray, chosen: NDArray, a: NDArray) -> int:
    """Move the last atom into the place of each that is not in the code, and count the rest."""
    size = len(chosen)
    for back in range(size - 1, -1, -1):
        if a[chosen[back]] == 0:
            size -= 1
            j, last = np.uintp(back), np.uintp(size)
            chosen[j] = chosen[last]
            for i in range(size):
                K[j, i] = K[i, j] = K[last, i]
            K[j, j] = K[last, last]
    return size
