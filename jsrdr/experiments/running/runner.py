"""Check a run's arguments, compute the trials that are not yet saved, and label their rows."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import product
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.utils import check_scalar, check_X_y
from tqdm import tqdm

from jsrdr.datasets import Dataset, load_dataset
from jsrdr.experiments.keeping.provenance import data_hash, describe, digest, versions
from jsrdr.experiments.keeping.results import FORMAT, as_rows, file_name, with_parameters
from jsrdr.experiments.keeping.resuming import Unit, resume, units_of
from jsrdr.experiments.keeping.storage import ResultFile
from jsrdr.experiments.paper.grids import paper_methods
from jsrdr.experiments.running.splits import (
    Corruption,
    Setting,
    Split,
    check_setting,
    check_split,
    trial_split,
)
from jsrdr.experiments.running.trials import Method, check_method, default_dimensions, run_trial
from jsrdr.experiments.running.workers import plan_jobs, run_jobs, show_progress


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
    data = as_dataset(faces, name)
    check_scalar(trials, "trials", Integral, min_val=1)
    setting = Setting(per_class, block or 0, occlusion, bool(occlude_training), seed, level=level)
    setting = check_setting(setting)
    if split is not None:
        setting = setting._replace(per_class=0, split=check_split(split, len(data.y)))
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
    chosen = {label: check_method(label, entry, validate) for label, entry in methods.items()}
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
            for label, method in chosen.items():
                if _was_validated(label, method, cuts, saved):  # It stays so, and keeps its rows.
                    chosen[label] = method._replace(validate=True)
            tables = resume(file, saved, wanted, compute)
        for rows in tables:
            parts.append(rows)
            advance(units_of(rows))
    # A join keeps the order of `wanted`, and leaves out any saved trials beyond it.
    results = pd.DataFrame(wanted, columns=["trial", "method"]).merge(pd.concat(parts), how="left")
    return with_parameters(results.assign(format=FORMAT))


def as_dataset(faces: Any, name: str | None = None) -> Dataset:
    """Whatever `run_experiment` takes as `faces`, as a checked `Dataset`."""
    if isinstance(faces, str | os.PathLike):
        faces = load_dataset(faces)
    if not isinstance(faces, Dataset):
        if not isinstance(faces, tuple | list) or len(faces) != 2:
            raise TypeError("faces must be a Dataset, a pair (X, y), or a data set's name or path.")
        faces = Dataset(*faces)
    X, y = check_X_y(faces.X, faces.y, dtype=np.float64)
    return Dataset(X, y, faces.image_shape, str(name or faces.name))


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


def _was_validated(label: str, method: Method, dimensions: list[int], saved: pd.DataFrame) -> bool:
    recipe = _method_columns(method._replace(validate=True), dimensions)["recipe"]
    return recipe in set(saved["recipe"][saved["method"] == label])


def _method_columns(method: Method, dimensions: list[int]) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "family": method.family,
        "variant": method.variant,
        "estimator": describe(method.estimator),
        "recipe": digest(sorted(method.points()), method.validate, method.scoring, dimensions),
        "versions": versions(),
    }
