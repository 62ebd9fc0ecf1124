"""Spread trials over worker processes or a Dask cluster, and show how far they are."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

from joblib import Parallel, delayed, effective_n_jobs
from tqdm import tqdm

from jsrdr.experiments.keeping.resuming import Unit

_SESSION_START = time.time()


def plan_jobs(units: list[Unit], n_jobs: int | None) -> list[tuple[int, list[str]]]:
    """A job for each trial, whose methods share work. The last are split among idle workers.

    >>> plan_jobs([(trial, method) for trial in range(3) for method in "abc"], n_jobs=2)
    [(0, ['a', 'b', 'c']), (1, ['a', 'b', 'c']), (2, ['a', 'c']), (2, ['b'])]
    """
    by_trial = defaultdict(list)
    for trial, method in units:
        by_trial[trial].append(method)
    trials, workers = list(by_trial.items()), effective_n_jobs(n_jobs)
    left_over = len(trials) % workers
    jobs = trials[: len(trials) - left_over]
    for trial, methods in trials[len(jobs) :]:
        parts = min(workers // left_over, len(methods))
        jobs += [(trial, methods[part::parts]) for part in range(parts)]
    return jobs


def run_jobs(
    jobs: Sequence[Callable[[Any], Any]], data: Any, n_jobs: int | None, scheduler: str | None
) -> Iterator[Any]:
    """Call each job with the data, and yield the results as they are finished."""
    if not jobs:
        return
    if not scheduler:
        # joblib keeps its workers, and the modules that they imported, until their initializer's
        # arguments change. Passing the time of the last edit therefore restarts them after one.
        restart = {"initializer": _do_nothing, "initargs": (_last_edit(),)}
        parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, **restart)
        yield from parallel(delayed(job)(data) for job in jobs)
        return
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise ImportError("scheduler= needs Dask: install jsrdr with its [dask] extra.") from error
    # Not through joblib, which runs the jobs here if the cluster has only one thread.
    with Client(scheduler, set_as_default=False) as client:
        [sent] = client.scatter([data], broadcast=True, hash=False)
        futures = [client.submit(job, sent, pure=False) for job in jobs]
        for future in as_completed(futures, loop=client.loop):
            yield future.result()


def _do_nothing(_: float) -> None:
    pass


def _last_edit() -> float:
    """When the file of an imported module was last changed, or 0 if none was in this session."""
    edits = []
    for module in list(sys.modules.values()):
        with suppress(KeyError, OSError, TypeError):  # It has no file.
            edits.append(os.path.getmtime(vars(module)["__file__"]))
    return max((edit for edit in edits if edit > _SESSION_START), default=0.0)


@contextmanager
def show_progress(
    progress: bool | tqdm | None, title: str, trials: int, wanted: list[Unit]
) -> Iterator[Callable[[Iterable[Unit]], None]]:
    """Give a function to call with finished units. It advances a bar by `trials` in all."""
    if isinstance(progress, tqdm):
        opened: Any = nullcontext(progress)
    else:
        hidden = None if progress is None else not progress  # None: unless on a terminal.
        opened = tqdm(desc=title, total=trials, unit="trial", disable=hidden)
    with opened as bar:
        start, waiting = bar.n, set(wanted)

        def advance(finished: Iterable[Unit]) -> None:
            waiting.difference_update(finished)
            done = round(start + trials * (1 - len(waiting) / len(wanted)), 2)
            if done != bar.n:
                # Set and not added to, since a sum of fractions would read 2.9999999999999996.
                bar.n = int(done) if done.is_integer() else done
                bar.refresh()

        yield advance
