"""How the inner loops are compiled, and the low-level steps that they share."""

import ast
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

# Short rows are padded to a multiple of this many numbers: one cache line of float32.
LANES = 16


@cache
def _imported_names(source: bytes) -> list[str]:
    """Every dotted name that the source imports; ``from a import b`` gives a and a.b."""
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    return names


def _source_digest(function: Callable) -> str:
    """A digest of the function's file and all that it imports from its package, at any depth."""
    module = function.__module__
    root = Path(function.__code__.co_filename).parents[module.count(".")]
    package, names, digest = module.split(".")[0], [module], hashlib.sha256()
    for name in names:  # the list grows as imports are found
        path = root.joinpath(*name.split("."))
        file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
        if file.is_file():
            source = file.read_bytes()
            digest.update(source)
            for found in _imported_names(source):
                if found.split(".")[0] == package and found not in names:
                    names.append(found)
    return digest.hexdigest()[:12]


def kernel(function: Callable) -> Any:
    """Compile on first use. Kernels release the GIL, so plain threads run them in parallel."""
    # Numba builds other files' kernels and constants into this one, but watches only its own file.
    # It names the cached code after the function, so the name must change when any of them does.
    function.__qualname__ = f"{function.__name__}_{_source_digest(function)}"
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
