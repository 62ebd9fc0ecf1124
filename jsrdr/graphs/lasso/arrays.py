"""Array operations on matrices so small that a call to BLAS would cost more than its work."""

from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen
from numba.extending import intrinsic
from numpy.typing import NDArray

from jsrdr.numerics.compiled import helper, leaf

# Short rows are padded to a multiple of this many numbers: one cache line of float32.
LANES = 16
# A product is computed this many rows at a time, so that each number loaded is used as often.
# Their sums must fit the registers, of which AVX-512 has most.
TILE_ROWS = 8 if "+avx512f" in codegen.get_host_cpu_features() else 4


def _update_adder(height: int, vectors: int) -> Any:
    """A function that adds ``factors[k] * outer(U[k], U[k])``, for k from start to stop, to the
    ``height`` rows of C from ``top`` down.

    It works on ``vectors`` × LANES columns at a time, whose sums stay in vector registers. Numba
    cannot arrange that for a plain loop, so this writes LLVM's instructions.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        top, left, start, stop = arguments[3:]
        C, U, factors = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in range(3)
        )
        vector = ir.VectorType(context.get_value_type(signature.args[0].dtype), LANES)
        width, integer = builder.extract_value(C.shape, 1), top.type

        def lanes(row: Any, column: Any) -> Any:
            return builder.bitcast(builder.gep(row, [column]), vector.as_pointer())

        def repeated(row: Any, column: Any) -> Any:
            number, copies = builder.load(builder.gep(row, [column])), vector(None)
            for lane in range(LANES):
                copies = builder.insert_element(copies, number, integer(lane))
            return copies

        # A vector that would lie past the edge of C repeats the work of the last one inside it.
        edge = builder.sub(width, integer(LANES))
        columns = [builder.add(left, integer(k * LANES)) for k in range(vectors)]
        columns = [builder.select(builder.icmp_signed("<", j, edge), j, edge) for j in columns]
        places, sums = {}, {}
        for i, j in product(range(height), columns):
            row = builder.gep(C.data, [builder.mul(builder.add(top, integer(i)), width)])
            places[i, j] = lanes(row, j)
            sums[i, j] = cgutils.alloca_once_value(builder, builder.load(places[i, j], align=4))
        with cgutils.for_range(builder, stop, start) as loop:
            row = builder.gep(U.data, [builder.mul(loop.index, width)])
            for (i, j), total in sums.items():
                weight = repeated(builder.gep(row, [top]), integer(i))
                values = builder.load(lanes(row, j), align=4)
                # The factor goes with the one that all the sums share, so it is applied only once.
                shared, other = (weight, values) if height == 1 else (values, weight)
                scaled = builder.fmul(repeated(factors.data, loop.index), shared)
                term = builder.fmul(scaled, other, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        for position, total in sums.items():
            builder.store(builder.load(total), places[position], align=4)

    @intrinsic
    def add_tile(_: Any, C: Any, U: Any, f: Any, top: Any, left: Any, start: Any, stop: Any) -> Any:
        return types.void(C, C, f, types.intp, types.intp, types.intp, types.intp), generate

    def add(C: NDArray, top: int, U: NDArray, factors: NDArray, start: int, stop: int) -> None:
        for left in range(0, C.shape[1], vectors * LANES):
            add_tile(C, U, factors, top, left, start, stop)  # type: ignore[call-arg]

    return leaf(add)


update_rows = _update_adder(height=TILE_ROWS, vectors=1)
update_row = _update_adder(height=1, vectors=6)  # six fit the registers of AVX2 too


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
