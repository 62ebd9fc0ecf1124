"""How the inner loops are compiled and cached."""

import ast
import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}

# For a function that only kernels call. It is compiled and cached as part of them.
helper = register_jitable(**OPTIONS)
# For a helper that creates no array, and so is spared the cost of counting references to arrays.
leaf = register_jitable(**OPTIONS, _nrt=False, forceinline=True)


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
    try:
        return njit(function, cache=True, nogil=True, **OPTIONS)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return njit(function, nogil=True, **OPTIONS)
