"""Check a run's arguments, spread the trials that are not yet saved over workers, and save them."""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from itertools import product
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_scalar, check_X_y
from tqdm import tqdm

from jsrdr.datasets import NOISE_LEVELS, OCCLUSIONS, Dataset, load_dataset
from jsrdr.experiments.keeping.results import (
    FORMAT,
    as_rows,
    data_hash,
    describe,
    digest,
    file_name,
    versions,
    with_parameters,
)
from jsrdr.experiments.keeping.resuming import Unit, resume, units_of
from jsrdr.experiments.keeping.storage import ResultFile
from jsrdr.experiments.paper.grids import paper_methods
from jsrdr.experiments.running.splits import Corruption, Setting, Split, check_split, trial_split
from jsrdr.experiments.running.trials import (
    SCORINGS,
    Method,
    as_method,
    default_dimensions,
    run_trial,
)

_SESSION_START = time.time()


def run_experiment(
    faces: Dataset | tuple[ArrayLike, ArrayLike] | str | os.PathLike[str],
    methods: Mapping[str, Any] | None = None,
    per_class: int = 5,
    block: int | None = 5,
    trials: int = 20,
    seed: int = 0,
    n_jobs: int | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    occlusion: str | Corruption = "black",
    level: float | None = None,
    occlude_training: bool = True,
    split: tuple[ArrayLike, ArrayLike] | None = None,
    dimensions: Sequence[int] | None = None,
    validate: bool = True,
    name: str | None = None,
    scheduler: str | None = None,
    progress: bool | tqdm | None = None,
) -> pd.DataFrame:
    """Score methods on the same random splits and occlusions.

    Parameters
    ----------
    faces : a `Dataset`, a pair `(X, y)`, or a name or path for `load_dataset`
    methods : dict from a name to an estimator, `(estimator, grid)` or `Method`
        By default `paper_methods`. Estimators get the occluded pixels unscaled. A transformer is
        scored by nearest neighbour, anything else by `predict`.
    per_class : training images a person; the rest are for testing
    block : side of the occluding square, or 0 for no occlusion
    trials, seed : trial t depends on `seed` and t alone. The recorded runs use seed 0.
    n_jobs : worker processes, as in joblib: None is one and -1 is one a core
    output : a `.csv` file for this setting, or a folder to hold it
        Finished trials are saved at once. A later call computes one of them again, and reuses the
        rest if it agrees; if not, that method's rows move to the folder `superseded` and it runs
        anew. A file made from other data or another setting is an error, and stays as it is.
    occlusion : a kind that `jsrdr.datasets.occlude` takes, or a function
        A function `(X, image_shape, random) -> X` gets all the images and a NumPy Generator that
        is new in each trial, and is recorded by its name. It and the two kinds of noise use no
        `block`, which is recorded as 0.
    level : the strength of "salt-and-pepper" or "gaussian" noise. With a function it is only
        recorded, to tell its versions apart.
    occlude_training : if False, only the test images are occluded
    split : fixed `(training, test)` indices, in place of `per_class`, which is recorded as 0
    dimensions : feature counts to score at; by default six, up to classes + 20
    validate : if False, skip the inner fits, and so the figure picked on training images alone.
        A method whose saved trials are validated stays validated.
    name : the data set's name in the results
    scheduler : address of a Dask scheduler to run the trials on
    progress : whether to show a progress bar; by default only on a terminal
        Given a tqdm bar of your own, the call advances it by `trials`, saved ones included.

    Returns
    -------
    DataFrame with a row for each trial, method, grid point (`params`) and `dimension`. `accuracy`
    runs from 0 to 1. `summarise` turns it into one row a method.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> mine = {"Mine": (PCA(), {"n_components": [5, 10]})}
    >>> results = run_experiment("synthetic", mine, trials=2)
    >>> results[["trial", "dimension"]].to_numpy().tolist()
    [[0, 5], [0, 10], [1, 5], [1, 10]]
    """
    data = _as_dataset(faces, name)
    check_scalar(trials, "trials", Integral, min_val=1)
    check_scalar(seed, "seed", Integral, min_val=0)
    fixed = None if split is None else check_split(split, len(data.y))
    setting = _as_setting(
        Setting(per_class, block or 0, occlusion, bool(occlude_training), seed, fixed, level)
    )
    if setting.block and data.image_shape is None:
        raise ValueError(
            f"block={block} needs images, and these data have no image shape. Pass block=0 for no "
            "occlusion, or a Dataset with its image_shape."
        )
    # Drawing a trial here refuses a bad setting before any worker starts.
    first = trial_split(data, setting, 0)
    class_sizes = np.unique(first.y_train, return_counts=True)[1]
    if dimensions is None:
        dimensions = default_dimensions(len(class_sizes))
    cuts = sorted({int(check_scalar(k, "dimensions", Integral, min_val=1)) for k in dimensions})
    if methods is None:
        methods = paper_methods(int(class_sizes.max()))
    if not methods or not cuts:
        raise ValueError("methods and dimensions must not be empty.")
    chosen = {label: _checked_method(label, entry, validate) for label, entry in methods.items()}

    shared = _shared_columns(data, setting, first)

    def compute(units: list[Unit]) -> Iterator[pd.DataFrame]:
        """The rows of these (trial, method) pairs, as they are finished."""
        jobs = [
            partial(
                run_trial,
                setting=setting,
                trial=trial,
                methods={label: (chosen[label], chosen[label].points()) for label in labels},
                dimensions=cuts,
                report=advance if in_this_process else None,
            )
            for trial, labels in plan_jobs(units, n_jobs)
        ]
        own = {label: _method_columns(method, cuts) for label, method in chosen.items()}
        for scores in run_jobs(jobs, data, n_jobs, scheduler):
            yield as_rows([shared | own[row["method"]] | row for row in scores])

    wanted, parts = list(product(range(trials), chosen)), []
    in_this_process = not scheduler and effective_n_jobs(n_jobs) == 1
    title = file_name(shared).removesuffix(".csv")
    with show_progress(progress, title, trials, wanted) as advance, ExitStack() as locks:
        if output is None:
            tables = compute(wanted)
        else:
            file = ResultFile(Path(output).expanduser(), shared)
            locks.enter_context(file.reserve(chosen))
            saved = file.read()
            chosen |= _validated_before(chosen, cuts, saved)
            tables = resume(file, saved, wanted, compute)
        for rows in tables:
            parts.append(rows)
            advance(units_of(rows))
    results = pd.concat(parts, ignore_index=True).assign(format=FORMAT)
    results = results[results["trial"] < trials]
    place = results["method"].map({label: k for k, label in enumerate(chosen)})
    return with_parameters(
        results.iloc[np.lexsort((place, results["trial"]))].reset_index(drop=True)
    )


def _as_dataset(faces: Any, name: str | None) -> Dataset:
    if isinstance(faces, str | os.PathLike):
        faces = load_dataset(faces)
    if not isinstance(faces, Dataset):
        if not isinstance(faces, tuple | list) or len(faces) != 2:
            raise TypeError("faces must be a Dataset, a pair (X, y), or a data set's name or path.")
        faces = Dataset(faces[0], faces[1], None, "data")
    X, y = check_X_y(faces.X, faces.y, dtype=np.float64)
    return Dataset(X, y, faces.image_shape, str(name or faces.name))


def _as_setting(given: Setting) -> Setting:
    """The setting without the values that it makes no use of, so that it is recorded one way."""
    setting = given._replace(block=int(check_scalar(given.block, "block", Integral, min_val=0)))
    if given.split:
        setting = setting._replace(per_class=0)
    if given.level is not None:
        check_scalar(given.level, "level", Real)
    if callable(given.occlusion):
        return setting._replace(block=0)
    if given.occlusion in NOISE_LEVELS:
        level = NOISE_LEVELS[given.occlusion] if given.level is None else given.level
        return setting._replace(block=0, level=level)
    if given.block == 0 and given.occlusion in OCCLUSIONS:
        return setting._replace(occlusion="black", occlude_training=True)
    return setting


def _checked_method(label: str, entry: Any, validate: bool) -> Method:
    method = as_method(entry)
    if not isinstance(label, str) or not label:
        raise TypeError(f"A method's name must be text, not {label!r}.")
    if not isinstance(method.family, str | None) or not isinstance(method.variant, str):
        raise TypeError(f"The family and variant of {label!r} must be text.")
    if method.scoring not in SCORINGS:
        raise ValueError(f"scoring of {label!r} is {method.scoring!r}, not one of {SCORINGS}.")
    for point in method.points().values():
        model = clone(method.estimator).set_params(**clone(point, safe=False))
        if not hasattr(model, "transform") and not hasattr(model, "predict"):
            raise TypeError(f"The method {label!r} has neither transform nor predict.")
    validate = bool(validate and method.validate)
    return method._replace(validate=validate, family=method.family or label)


def _shared_columns(data: Dataset, setting: Setting, first: Split) -> dict[str, Any]:
    """The columns that all rows of one file have in common. `first` is the first trial."""
    columns = {"dataset": data.name, **setting._asdict(), "level": float(setting.level or 0)}
    indices = [part.tolist() for part in columns.pop("split") or []]
    shape = [int(side) for side in data.image_shape or []]
    columns |= {"data_hash": data_hash(data.X, data.y, shape, indices), "occlusion_hash": ""}
    if callable(setting.occlusion):
        # A function is known by what it does. Single precision hides another machine's rounding.
        images = np.vstack([first.X_train, first.X_test], dtype=np.float32)
        columns["occlusion_hash"] = data_hash(images, first.y_train)
        columns["occlusion"] = describe(setting.occlusion)
    return columns


def _validated_before(
    methods: dict[str, Method], dimensions: list[int], saved: pd.DataFrame
) -> dict[str, Method]:
    """The methods whose saved rows are validated. They go on so, and do not lose those rows."""
    recipes = dict(zip(saved["method"], saved["recipe"], strict=True))
    validated = {label: method._replace(validate=True) for label, method in methods.items()}
    return {
        label: method
        for label, method in validated.items()
        if _method_columns(method, dimensions)["recipe"] == recipes.get(label)
    }


def _method_columns(method: Method, dimensions: list[int]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "family": method.family,
        "variant": method.variant,
        "estimator": describe(method.estimator),
        "recipe": digest(sorted(method.points()), method.validate, method.scoring, dimensions),
        "versions": versions(),
    }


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
