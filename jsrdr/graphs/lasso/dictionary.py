"""The atoms, and a table of their products from which a gradient is estimated quickly.

With e the pixel error r − c, the gradient (x − aX − e)Xᵀ is a sum of a few rows of XXᵀ and of Xᵀ.
Fetching them takes longer than adding them, so the table holds both as 16-bit integers. The
rounding has a known bound, and any entry that might decide optimality is computed again in full.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from jsrdr.graphs.lasso.arrays import add_rows, blank_flags, raised, row_products
from jsrdr.graphs.lasso.working_set import to_sizes
from jsrdr.numerics.compiled import helper

# Products of unit-length rows lie between −1 and 1, and are stored as multiples of 1 / SCALE.
SCALE = 32_000
# The most that an entry is wrong by: half of 1 / SCALE, and room for float32's own rounding.
TABLE_ERROR = 2e-5
# The Gram matrix is kept up to this many atoms (64 MB), and the table up to this many (512 MB).
MAX_GRAM_ATOMS, MAX_TABLE_ATOMS = 4096, 16_384
# With more atoms than this for each sample to be coded, their products do not repay the cost.
ATOMS_PER_TARGET = 16

# The atoms, their Gram matrix and the table. The last two may be empty.
Dictionary = tuple[NDArray, NDArray, NDArray]


def bare_dictionary(atoms: NDArray) -> Dictionary:
    """The atoms alone."""
    return atoms, atoms[:0], np.empty((0, 0), np.int16)


def prepare_dictionary(atoms: NDArray, n_targets: int, for_blocks: Callable) -> Dictionary:
    """Compute what repays its cost. ``for_blocks(f)`` calls f on slices that cover the atoms."""
    n, m = atoms.shape
    _, gram, table = bare_dictionary(atoms)
    if n > ATOMS_PER_TARGET * n_targets:
        return atoms, gram, table
    if n <= MAX_GRAM_ATOMS:
        gram = np.empty((n, n), atoms.dtype)
    if n <= MAX_TABLE_ATOMS and atoms.dtype == np.float32:
        table = np.empty((n + m, n), np.int16)

    def fill(rows: slice) -> None:
        earlier = slice(rows.start)
        for columns in rows, earlier:
            products = atoms[rows] @ atoms[columns].T
            if len(gram):
                gram[rows, columns], gram[columns, rows] = products, products.T
            if len(table):
                rounded = _to_integers(products)
                table[rows, columns], table[columns, rows] = rounded, rounded.T
        if len(table):
            table[n:, rows] = _to_integers(atoms[rows]).T

    if len(gram) or len(table):
        for_blocks(fill)
    return atoms, gram, table


def _to_integers(values: NDArray) -> NDArray:
    return np.rint(values * SCALE).astype(np.int16)


def first_gradients(dictionary: Dictionary, X: NDArray, own: NDArray) -> NDArray:
    """The products of X's rows with the atoms, to within TABLE_ERROR if there is a table."""
    atoms, gram, table = dictionary
    if own[0] >= 0 and len(gram):
        return gram[own]
    if own[0] >= 0 and len(table):
        return table[own] / np.float32(SCALE)
    return X @ atoms.T


@helper
def estimate_gradient(
    g: NDArray, first: NDArray, table: NDArray, support: NDArray, a: NDArray, r: NDArray, c: NDArray
) -> float:
    """Estimate g from ``first``, the gradient at a = e = 0, and return a bound on the error."""
    flags = blank_flags(len(r))
    for i in range(len(r)):
        flags[i] = c[i] != r[i]
    outliers = raised(flags)
    count = len(support) + len(outliers)
    rows, weights = np.empty(count, np.uint32), np.empty(count, r.dtype)
    for j, atom in enumerate(support):
        rows[j], weights[j] = atom, -a[atom] / SCALE
    for j, pixel in enumerate(outliers, len(support)):
        rows[j], weights[j] = len(a) + pixel, (c[pixel] - r[pixel]) / SCALE
    for j in range(len(first)):
        g[j] = first[j]
    add_rows(g, table, rows, weights, count)
    total = 1.0
    for weight in weights:
        total += abs(weight) * SCALE
    return total * TABLE_ERROR


@helper
def refine_gradient(sizes: NDArray, atoms: NDArray, c: NDArray, own: int, least: float) -> float:
    """Compute the estimated gradient sizes above ``least`` in full, and return the largest."""
    flags = blank_flags(len(sizes))
    for j in range(len(sizes)):
        flags[j] = (sizes[j] > least) & (j != own)
    doubtful = raised(flags)
    exact = np.empty(len(doubtful))
    row_products(atoms, doubtful, c, exact)
    for j, atom in enumerate(doubtful):
        sizes[atom] = exact[j]
    return to_sizes(sizes)
