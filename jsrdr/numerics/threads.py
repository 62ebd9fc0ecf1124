"""Our own threads in place of BLAS's, which would otherwise fight them for the cores."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from joblib import cpu_count
from threadpoolctl import LibController, ThreadpoolController

# How joblib and Dask limit a worker. Read only where threadpoolctl sees no BLAS, as with Apple's.
LIMIT_VARIABLES = ("VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS")

_lock = threading.Lock()
# For each caller now inside `serial_blas`, its thread.
_callers: list[threading.Thread] = []
# The process-wide limits that the last of them will put back.
_shared_limits: dict[LibController, int] = {}


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _is_limited_per_thread(library: LibController) -> bool:
    return library.internal_api == "mkl" or getattr(library, "threading_layer", "") == "openmp"


def _set_limits(limits: dict[LibController, int]) -> None:
    if not limits:
        return
    for library, threads in limits.items():
        library.set_num_threads(threads)
    # threadpoolctl ignores all other threads from now until this one leaves a `with` block.
    with _blas().limit(limits=None):
        pass


def _limit_to_one() -> dict[LibController, int]:
    """Limit BLAS as this thread sees it, and return the old limits that this changed."""
    limits = {library: library.num_threads for library in _blas().lib_controllers}
    changed = {library: threads for library, threads in limits.items() if threads > 1}
    _set_limits(dict.fromkeys(changed, 1))
    return changed


def thread_count(n_jobs: int | None) -> int:
    """None follows BLAS, so limits set by joblib, Dask or threadpoolctl hold for us too."""
    if n_jobs is None:
        if threading.current_thread() in _callers:
            return 1
        limits = [library.num_threads for library in _blas().lib_controllers]
        if not limits:
            values = [os.environ.get(name, "") for name in LIMIT_VARIABLES]
            limits = [int(value) for value in values if value.isdecimal()]
        return max(1, min([cpu_count(), *limits]))
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a nonzero integer, got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, cpu_count() + 1 + int(n_jobs))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS, and with it ``thread_count(None)``, to one thread.

    Where the limit is process-wide, it lasts until the last of several concurrent callers leaves.
    """
    caller, own_limits = threading.current_thread(), {}
    with _lock:
        for library, threads in _limit_to_one().items():
            if _is_limited_per_thread(library):
                own_limits[library] = threads
            else:
                _shared_limits[library] = threads
        _callers.append(caller)
    try:
        yield
    finally:
        with _lock:
            _callers.remove(caller)
            _set_limits(own_limits)
            if not _callers:
                _set_limits(_shared_limits)
                _shared_limits.clear()


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Threads that each call BLAS on one thread. Leaving cancels the jobs not yet begun."""
    with serial_blas():
        pool = ThreadPoolExecutor(threads, initializer=_limit_to_one)
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)
