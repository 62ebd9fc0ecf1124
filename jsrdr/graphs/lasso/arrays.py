"""Array operations on matrices so small that a call to BLAS would cost more than its work."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from jsrdr.numerics.compiled import helper, leaf

# Short rows are padded to a multiple of this many numbers: one cache line of float32.
LANES = 16
# A product is computed this many rows at a time, so that each number loaded is used as often.
TILE_ROWS = 8


@intrinsic
def _add_tile(_: Any, C: Any, i: Any, j: Any, A: Any, B: Any, count: Any) -> Any:
    """``C[i:i+TILE_ROWS, j:j+LANES] += A[:count, i:i+TILE_ROWS].T @ B[:count, j:j+LANES]``.

    The sums stay in vector registers, which Numba cannot arrange for a plain loop.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, top, left, first, second, length = arguments
        vector = ir.VectorType(context.get_value_type(C.dtype), LANES)
        rows = [builder.add(top, top.type(row)) for row in range(TILE_ROWS)]

        def address(matrix: Any, row: Any, column: Any) -> Any:
            array = context.make_array(C)(context, builder, matrix)
            return cgutils.get_item_pointer(context, builder, C, array, [row, column])

        def lanes(matrix: Any, row: Any) -> Any:
            return builder.bitcast(address(matrix, row, left), vector.as_pointer())

        sums = [
            cgutils.alloca_once_value(builder, builder.load(lanes(target, row), align=4))
            for row in rows
        ]
        with cgutils.for_range(builder, length) as loop:
            values = builder.load(lanes(second, loop.index), align=4)
            for row, total in zip(rows, sums, strict=True):
                weight, weights = builder.load(address(first, loop.index, row)), vector(None)
                for lane in range(LANES):
                    weights = builder.insert_element(weights, weight, ir.IntType(32)(lane))
                product = builder.fmul(weights, values, flags=["fast"])
                builder.store(builder.fadd(builder.load(total), product, flags=["fast"]), total)
        for row, total in zip(rows, sums, strict=True):
            builder.store(builder.load(total), lanes(target, row), align=4)

    return types.void(C, types.intp, types.intp, C, C, types.intp), generate


@leaf
def add_product(C: NDArray, top: int, A: NDArray, B: NDArray, count: int) -> None:
    """Add to TILE_ROWS rows of C, from ``top`` down, those rows of ``A[:count].T @ B[:count]``."""
    for left in range(0, C.shape[1], LANES):
        _add_tile(C, top, left, A, B, count)  # type: ignore[call-arg]


@leaf
def add_rows(target: NDArray, matrix: NDArray, rows: NDArray, weights: NDArray, count: int) -> None:
    """``target += weights[:count] @ matrix[rows[:count]]``, four rows in each pass."""
    real, last = target.dtype.type, count - 1
    for k in range(0, count, 4):
        r0, r1 = rows[k], rows[min(k + 1, last)]
        r2, r3 = rows[min(k + 2, last)], rows[min(k + 3, last)]
        w0 = weights[k]
        w1 = weights[k + 1] if k + 1 < count else real(0)
        w2 = weights[k + 2] if k + 2 < count else real(0)
        w3 = weights[k + 3] if k + 3 < count else real(0)
        for j in range(len(target)):
            target[j] += (
                w0 * real(matrix[r0, j])
                + w1 * real(matrix[r1, j])
                + w2 * real(matrix[r2, j])
                + w3 * real(matrix[r3, j])
            )


@leaf
def row_products(matrix: NDArray, rows: NDArray, vector: NDArray, out: NDArray) -> None:
    """``out[:len(rows)] = matrix[rows] @ vector``, four rows in each pass."""
    last = len(rows) - 1
    for k in range(0, len(rows), 4):
        k1, k2, k3 = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        r0, r1, r2, r3 = rows[k], rows[k1], rows[k2], rows[k3]
        s0 = s1 = s2 = s3 = vector.dtype.type(0)
        for j in range(len(vector)):
            s0 += matrix[r0, j] * vector[j]
            s1 += matrix[r1, j] * vector[j]
            s2 += matrix[r2, j] * vector[j]
            s3 += matrix[r3, j] * vector[j]
        out[k], out[k1], out[k2], out[k3] = s0, s1, s2, s3


@leaf
def largest_size(values: NDArray) -> float:
    """The largest absolute value. Sizes rank as their bits do, whose maximum vectorises."""
    bits = np.int64(0)
    for j in range(len(values)):
        bits = max(bits, np.float64(abs(values[j])).view(np.int64))
    return np.int64(bits).view(np.float64)


@helper
def aligned_empty(rows: int, width: int, like: NDArray) -> NDArray:
    """A matrix that starts on a cache line, so that no vector straddles two."""
    buffer = np.empty(rows * width + LANES, like.dtype)
    start = -np.intp(buffer.ctypes.data) % 64 // buffer.itemsize
    return buffer[start : start + rows * width].reshape(rows, width)


@helper
def blank_flags(count: int) -> NDArray:
    """Room for ``count`` flags, padded for :func:`raised`."""
    return np.zeros(-(-count // 8) * 8, np.uint8)


@helper
def raised(flags: NDArray) -> NDArray:
    """The positions of the flags that are 1. Most are 0, so they are skipped eight at a time."""
    words, found, count = flags.view(np.uint64), np.empty(len(flags) + 1, np.uint32), np.uintp(0)
    for word in range(len(words)):
        if words[word]:
            for i in range(np.uintp(8 * word), np.uintp(8 * word + 8)):
                found[count] = i
                count += flags[i]
    return found[:count]
