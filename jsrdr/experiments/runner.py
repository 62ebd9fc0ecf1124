"""Run trials in parallel, save each as it ends, and resume where a run stopped."""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_scalar, check_X_y
from tqdm import tqdm

from jsrdr.datasets import Dataset, load_dataset
from jsrdr.experiments import provenance
from jsrdr.experiments.grids import paper_methods
from jsrdr.experiments.results import FORMAT, append_results, file_name, load_for_appending, tidy
from jsrdr.experiments.splits import Setting, check_split, trial_split
from jsrdr.experiments.trials import SCORINGS, Method, default_dimensions, run_trial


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
    occlusion: str = "black",
    occlude_training: bool = True,
    split: tuple[ArrayLike, ArrayLike] | None = None,
    dimensions: Sequence[int] | None = None,
    validate: bool = True,
    name: str | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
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
        Finished trials are saved at once and reused by a later call. A file made from other data,
        settings or code is an error, and stays as it is.
    occlusion : one of `jsrdr.datasets.OCCLUSIONS`
    occlude_training : if False, only the test images are occluded
    split : fixed `(training, test)` indices, in place of `per_class`, which is recorded as 0
    dimensions : feature counts to score at; by default six, up to classes + 20
    validate : if False, skip the inner fits, and so the figure picked on training images alone
    name : the data set's name in the results
    scheduler : address of a Dask scheduler to run the trials on
    progress : whether to show a bar; by default only on a terminal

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
    block = int(check_scalar(block or 0, "block", Integral, min_val=0))
    check_scalar(trials, "trials", Integral, min_val=1)
    check_scalar(seed, "seed", Integral, min_val=0)
    if block and data.image_shape is None:
        raise ValueError(
            f"block={block} needs images, and these data have no image shape. Pass block=0 for no "
            "occlusion, or a Dataset with its image_shape."
        )
    fixed = None if split is None else check_split(split, len(data.y))
    damage = (block, occlusion, bool(occlude_training)) if block else (0, "black", True)
    setting = Setting(0 if fixed else per_class, *damage, seed, fixed)
    # Drawing a trial here refuses a bad setting before any worker starts.
    class_sizes = np.unique(trial_split(data, setting, 0).y_train, return_counts=True)[1]
    if dimensions is None:
        dimensions = default_dimensions(len(class_sizes))
    cuts = sorted({int(check_scalar(k, "dimensions", Integral, min_val=1)) for k in dimensions})
    if methods is None:
        methods = paper_methods(int(class_sizes.max()))
    if not methods or not cuts:
        raise ValueError("methods and dimensions must not be empty.")
    chosen = {label: _as_method(label, entry, validate) for label, entry in methods.items()}

    shared = _shared_columns(data, setting)
    own = {label: _method_columns(method, cuts) for label, method in chosen.items()}
    path = None if output is None else Path(output).expanduser()
    if path and path.suffix.lower() != ".csv":
        path /= file_name(data.name, setting.per_class, *damage)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
    parts = [_reusable(path, shared, own, trials)] if path and path.exists() else []
    done = {pair for part in parts for pair in zip(part["trial"], part["method"], strict=True)}
    todo = [{k: m for k, m in chosen.items() if (t, k) not in done} for t in range(trials)]
    jobs = [delayed(run_trial)(data, setting, t, left, cuts) for t, left in enumerate(todo) if left]

    hidden = None if progress is None else not progress
    title = f"{data.name}, {class_sizes.max()} a person, block {block}"
    with (
        _backend(scheduler),
        tqdm(None, title, trials, initial=trials - len(jobs), unit="trial", disable=hidden) as bar,
    ):
        for scores in Parallel(n_jobs, return_as="generator_unordered", batch_size=1)(jobs):
            rows = pd.DataFrame([shared | own[row["method"]] | row for row in scores])
            parts.append(tidy(rows.assign(rows=rows.groupby("method")["trial"].transform("size"))))
            if path:
                append_results(parts[-1], path)
            bar.update()
    results = pd.concat(parts, ignore_index=True)
    place = results["method"].map({label: k for k, label in enumerate(chosen)})
    return results.iloc[np.lexsort((place, results["trial"]))].reset_index(drop=True)


def _as_dataset(faces: Any, name: str | None) -> Dataset:
    if isinstance(faces, str | os.PathLike):
        faces = load_dataset(faces)
    if not isinstance(faces, Dataset):
        if not isinstance(faces, tuple | list) or len(faces) != 2:
            raise TypeError("faces must be a Dataset, a pair (X, y), or a data set's name or path.")
        faces = Dataset(faces[0], faces[1], None, "data")
    X, y = check_X_y(faces.X, faces.y, dtype=np.float64)
    return Dataset(X, y, faces.image_shape, str(name or faces.name))


def _as_method(label: str, entry: Any, validate: bool) -> Method:
    method = Method(*entry) if type(entry) in (tuple, list, Method) else Method(entry)
    if not isinstance(label, str) or not label:
        raise TypeError(f"A method's name must be text, not {label!r}.")
    if method.scoring not in SCORINGS:
        raise ValueError(f"scoring of {label!r} is {method.scoring!r}, not one of {SCORINGS}.")
    for point in method.points().values():
        model = clone(method.estimator).set_params(**clone(point, safe=False))
        if not hasattr(model, "transform") and not hasattr(model, "predict"):
            raise TypeError(f"The method {label!r} has neither transform nor predict.")
    return method._replace(validate=bool(validate and method.validate))


def _shared_columns(data: Dataset, setting: Setting) -> dict[str, Any]:
    """The columns that all rows of one file have in common."""
    columns = {"format": FORMAT, "dataset": data.name, **setting._asdict()}
    indices = [part.tolist() for part in columns.pop("split") or []]
    shape = [int(side) for side in data.image_shape or []]
    return columns | {"data_hash": provenance.data_hash(data.X, data.y, shape, indices)}


def _method_columns(method: Method, dimensions: list[int]) -> dict[str, str]:
    estimator = provenance.describe(method.estimator)
    plan = sorted(method.points()), method.validate, method.scoring, dimensions
    return {
        "estimator": estimator,
        "recipe": provenance.digest(estimator, *plan),
        "code": provenance.source_hash(*provenance.TRIAL_CODE),
        "versions": provenance.versions(),
    }


def _reusable(
    path: Path, shared: dict[str, Any], own: dict[str, dict[str, str]], trials: int
) -> pd.DataFrame:
    """The saved rows that this run would compute, once the file is known to be this run's."""
    saved = load_for_appending(path)
    wanted = saved[saved["method"].isin(own)]
    checks = [(column, saved, value) for column, value in shared.items()]
    for label, rows in wanted.groupby("method"):
        checks += [(column, rows, own[label][column]) for column in ("code", "recipe")]
    for column, rows, value in checks:
        if len(other := rows[rows[column] != value]):
            cause = {
                "data_hash": "other data or other fixed indices",
                "code": "another version of jsrdr's numerical code",
                "recipe": f"another estimator, grid or dimensions for {other['method'].iloc[0]!r}",
            }.get(column, f"{column}={other[column].iloc[0]}, not {value}")
            raise ValueError(
                f"{path} holds results from {cause}. Choose another output, or delete that file."
            )
    if others := set(wanted["versions"]) - {provenance.versions()}:
        warnings.warn(f"Reusing trials in {path} that ran under {min(others)}.", stacklevel=3)
    return wanted[wanted["trial"] < trials]


@contextmanager
def _backend(scheduler: str | None) -> Iterator[None]:
    if not scheduler:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError("scheduler= needs Dask: install jsrdr with its [dask] extra.") from error
    with Client(scheduler), parallel_config(backend="dask"):
        yield
