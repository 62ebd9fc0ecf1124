import multiprocessing
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from jsrdr.numerics import threads
from jsrdr.numerics.threads import serial_blas, thread_count, thread_pool


def blas_threads():
    return {library.num_threads for library in threads._blas().lib_controllers}


@pytest.fixture
def two_threads(monkeypatch):
    """The real BLAS on two threads, with no thread left in control of its limit."""
    blas = ThreadpoolController().select(user_api="blas").select(threading_layer="pthreads")
    if not blas.lib_controllers:
        pytest.skip("needs a BLAS with a process-wide limit")
    monkeypatch.setattr(threads, "_blas", lambda: blas)
    with ThreadPoolExecutor(1) as short_lived:
        limiter = short_lived.submit(blas.limit, limits=2).result()
    yield
    with ThreadPoolExecutor(1) as short_lived:
        short_lived.submit(limiter.restore_original_limits).result()


class PerThreadBlas(threading.local):
    """Stands in for MKL."""

    internal_api, num_threads = "mkl", 4

    def set_num_threads(self, count):
        self.num_threads = count


def install(monkeypatch, *libraries):
    blas = SimpleNamespace(lib_controllers=libraries, limit=lambda limits: nullcontext())
    monkeypatch.setattr(threads, "_blas", lambda: blas)
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)


def test_another_thread_can_set_a_limit_afterwards(two_threads):
    def limited():
        with threadpool_limits(1):
            return blas_threads()

    with serial_blas():
        assert blas_threads() == {1}
    assert blas_threads() == {2}
    with ThreadPoolExecutor(1) as other:
        assert other.submit(limited).result() == {1}


def test_the_limit_lasts_until_the_last_caller_leaves(two_threads):
    second = serial_blas()
    with ThreadPoolExecutor(1) as other:
        with serial_blas():
            other.submit(second.__enter__).result()
        during = blas_threads()
        other.submit(second.__exit__, None, None, None).result()
        assert (during, blas_threads()) == ({1}, {2})


def test_a_limit_per_thread_reaches_the_pool_and_is_restored_for_each_caller(monkeypatch):
    install(monkeypatch, PerThreadBlas())
    with ThreadPoolExecutor(1) as other, thread_pool(2) as pool:
        assert pool.submit(blas_threads).result() == {1}
        assert other.submit(serial_blas()(blas_threads)).result() == {1}
        assert other.submit(blas_threads).result() == {4}
    assert blas_threads() == {4}


@pytest.mark.parametrize("variable", ["VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"])
def test_a_workers_share_holds_where_blas_cannot_be_seen(monkeypatch, variable):
    install(monkeypatch)
    for name in threads.LIMIT_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    assert thread_count(None) == 8
    monkeypatch.setenv(variable, "3")
    assert thread_count(None) == 3
    with serial_blas():
        assert thread_count(None) == 1


def test_jobs_are_counted_as_in_scikit_learn(monkeypatch):
    install(monkeypatch, PerThreadBlas())
    assert [thread_count(jobs) for jobs in (None, 3, -1, -2, -99)] == [4, 3, 8, 7, 1]


def test_a_multiprocessing_worker_is_not_warned(monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with warnings.catch_warnings(action="error"):
        assert thread_count(2) == 2
        assert thread_count(None) >= 1
