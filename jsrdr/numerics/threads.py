"""Our own threads in place of BLAS's, which would otherwise fight them for the cores."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController

_LIMIT_LOCK = threading.RLock()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _blas_threads() -> list[int]:
    return [library.num_threads for library in _blas().lib_controllers]


def thread_count(n_jobs: int | None) -> int:
    """None follows BLAS, so limits set by joblib, Dask or threadpoolctl hold for us too."""
    if n_jobs is None:
        return min([effective_n_jobs(-1), *_blas_threads()])
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a nonzero integer, got {n_jobs!r}.")
    return effective_n_jobs(n_jobs)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. The limit is process-wide, so only one caller changes it."""
    with _LIMIT_LOCK:
        limiter = _blas().limit(limits=1) if max(_blas_threads(), default=1) > 1 else None
    try:
        yield
    finally:
        if limiter is not None:
            limiter.restore_original_limits()
