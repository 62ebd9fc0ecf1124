"""How the inner loops are compiled, and the low-level steps that they share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

# Short rows are padded to a multiple of this many numbers: one cache line of float32.
LANES = 16


def kernel(function: Callable) -> Any:
    """Compile on first use. Kernels release the GIL, so plain threads run them in parallel."""
    options: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return njit(function, cache=True, **options)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return njit(function, **options)


@intrinsic
def add_lanes(_: Any, target: Any, i: Any, scale: Any, source: Any, j: Any) -> Any:
    """``target[i:i+LANES] += scale * source[j:j+LANES]``, on flat indices, as one vector operation.

    On rows this short, the set-up of an automatically vectorised loop costs more than its work.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(context.get_value_type(target.dtype), LANES)

        def address(position: int) -> Any:
            array = context.make_array(signature.args[position])(context, builder, args[position])
            return builder.bitcast(
                builder.gep(array.data, [args[position + 1]]), vector.as_pointer()
            )

        scales = vector(ir.Undefined)
        for lane in range(LANES):
            scales = builder.insert_element(scales, args[2], ir.IntType(32)(lane))
        product = builder.fmul(scales, builder.load(address(3), align=4), flags=["fast"])
        total = builder.fadd(builder.load(address(0), align=4), product, flags=["fast"])
        builder.store(total, address(0), align=4)

    return types.void(target, types.intp, target.dtype, source, types.intp), generate


@kernel
def aligned_zeros(rows: int, width: int, like: NDArray) -> NDArray:
    """A matrix that starts on a cache line, so that no vector straddles two."""
    buffer = np.zeros(rows * width + LANES, like.dtype)
    start = -np.intp(buffer.ctypes.data) % 64 // buffer.itemsize
    return buffer[start : start + rows * width].reshape(rows, width)


@kernel
def blank_flags(count: int) -> NDArray:
    """Room for ``count`` flags, padded for :func:`raised`."""
    return np.zeros(-(-count // 8) * 8, np.uint8)


@kernel
def raised(flags: NDArray) -> NDArray:
    """The positions of the flags that are 1. Most are 0, so they are skipped eight at a time."""
    words, found, count = flags.view(np.uint64), np.empty(len(flags) + 1, np.uint32), np.uintp(0)
    for word in range(len(words)):
        if words[word]:
            for i in range(np.uintp(8 * word), np.uintp(8 * word + 8)):
                found[count] = i
                count += flags[i]
    return found[:count]
