"""How the inner loops are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy"}

# For a function that only kernels call. It is compiled and cached as part of them.
helper = register_jitable(**OPTIONS)
# For a helper that creates no array, and so is spared the cost of counting references to arrays.
leaf = register_jitable(**OPTIONS, _nrt=False, forceinline=True)


def kernel(function: Callable) -> Any:
    """Compile on first use. Kernels release the GIL, so plain threads run them in parallel.

    A kernel may use helpers and constants from its own folder only, since no other is watched.
    """
    # Numba builds other files' helpers and constants into a kernel, but watches only its own file.
    # It names the cached code after the function, so the name must change when any of them does.
    folder = Path(function.__code__.co_filename).parent
    files = [Path(__file__), *sorted(folder.glob("[!.]*.py"))]  # editors hide their lock files
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    function.__qualname__ = f"{function.__name__}_{digest[:12]}"
    try:
        return njit(function, cache=True, nogil=True, **OPTIONS)
    except RuntimeError:  # neither the install nor the user's cache folder is writable
        return njit(function, nogil=True, **OPTIONS)
