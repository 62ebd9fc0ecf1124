"""One trial: fit every method at every grid point, and score it at every dimension."""

import math
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits

from jsrdr.datasets import Dataset
from jsrdr.experiments.keeping.provenance import describe_point, digest
from jsrdr.experiments.running.scoring import (
    class_ranking,
    diagnose,
    distance_ranking,
    features,
    fitted_numbers,
    nearest_neighbours,
    predictions,
)
from jsrdr.experiments.running.splits import (
    Setting,
    Split,
    trial_seeds,
    trial_split,
    validation_split,
)
from jsrdr.experiments.running.stages import Fit, Stage, inner_steps, named_steps
from jsrdr.methods import FSSL
from jsrdr.methods.base import EXTRA_COMPONENTS
from jsrdr.numerics.threads import serial_blas

SCORINGS = ("auto", "truncate", "refit", "whole", "predict")
# Thread limits belong to the process, so the threads of a Dask worker must take turns.
_ONE_TRIAL_A_PROCESS = threading.Lock()


class Method(NamedTuple):
    """One row of the tables. A plain `(estimator, grid)` pair or a bare estimator also serves.

    Attributes
    ----------
    estimator : a scikit-learn transformer or classifier
    grid : dict of lists, or a list of them, as for `GridSearchCV`
    validate : whether to score each grid point on a validation part of the training images too
    scoring : how a fit becomes accuracies
        "truncate": nearest neighbour on the first k features, for each dimension k and for all
        of them. With `n_components=None` it stops at the highest dimension, and our
        estimators are fitted with classes + 20 features, or as many as the data allow.
        "refit": the same, with a new fit at `n_components=k`.
        "whole": nearest neighbour on all the features.
        "predict": the estimator's own predictions.
        "auto": "predict" without a `transform`; "refit" for FSSL; "truncate" with an
        `n_components` that the grid leaves alone; otherwise "whole". Of a pipeline, the last
        step decides.
    family : the method that this one is a version of; by default its own name
    variant : what sets it apart in that family, such as "squared loss"
    """

    estimator: Any
    grid: Any = None
    validate: bool = True
    scoring: str = "auto"
    family: str | None = None
    variant: str = ""

    def points(self) -> dict[str, dict[str, Any]]:
        """The grid's distinct points, by the text that stands for each in the results."""
        named: dict[str, list] = {}
        return {describe_point(point, named): point for point in ParameterGrid(self.grid or {})}

    def at(self, point: dict[str, Any]) -> Any:
        """An unfitted copy of the estimator, set to one point of the grid."""
        return clone(self.estimator).set_params(**clone(point, safe=False))


def as_grid(points: Iterable[dict[str, Any]]) -> list[dict[str, list]]:
    """The grid that holds these points and no others."""
    return [{name: [value] for name, value in point.items()} for point in points]


def as_method(entry: Any) -> Method:
    """An estimator, an `(estimator, grid)` pair or a `Method`, as a `Method`."""
    return Method(*entry) if type(entry) in (tuple, list, Method) else Method(entry)


def check_method(label: str, entry: Any, validate: bool) -> Method:
    """An entry of `methods` in full, or an error if a trial could not run it."""
    method = as_method(entry)
    if not isinstance(label, str) or not label:
        raise TypeError(f"A method's name must be text, not {label!r}.")
    if not isinstance(method.family, str | None) or not isinstance(method.variant, str):
        raise TypeError(f"The family and variant of {label!r} must be text.")
    if method.scoring not in SCORINGS:
        raise ValueError(f"scoring of {label!r} is {method.scoring!r}, not one of {SCORINGS}.")
    for point in method.points().values():
        model = method.at(point)
        if not hasattr(model, "transform") and not hasattr(model, "predict"):
            raise TypeError(f"The method {label!r} has neither transform nor predict.")
    validate = bool(validate and method.validate)
    return method._replace(validate=validate, family=method.family or label)


def default_dimensions(n_classes: int) -> list[int]:
    """Quarters of c, where methods with labels peak, then on to the paper's c + 20.

    >>> default_dimensions(38)
    [10, 19, 29, 38, 48, 58]
    """
    quarters = {math.ceil(n_classes * k / 4) for k in (1, 2, 3, 4)}
    return sorted({*quarters, n_classes + 10, n_classes + EXTRA_COMPONENTS})


def run_trial(
    faces: Dataset,
    setting: Setting,
    trial: int,
    methods: Mapping[str, tuple[Method, dict[str, dict[str, Any]]]],
    dimensions: Sequence[int],
    report: Callable[[list[tuple[int, str]]], None] | None = None,
) -> list[dict[str, Any]]:
    """One row for each method, grid point and dimension, computed on one thread.

    Each method comes with its `points()`, so that all workers use the same text for them.
    `report` is told of each method as it ends.
    """
    with _ONE_TRIAL_A_PROCESS, threadpool_limits(1), serial_blas():
        seeds = trial_seeds(setting.seed, trial)
        split = trial_split(faces, setting, trial)
        held_out = validation_split(split.X_train, split.y_train, seeds.validation)
        outer = _Scorer(split, dimensions, seeds.estimator)
        inner = _Scorer(held_out, dimensions, seeds.estimator) if held_out else None
        rows = []
        for name, (method, points) in methods.items():
            try:
                scored = _method_rows(method, points, outer, inner if method.validate else None)
            except Exception as error:
                error.add_note(f"This happened to the method {name!r} in trial {trial}.")
                raise
            unit = {"trial": trial, "method": name, "rows": len(scored)}
            if trial > 0:  # The curves of every trial would be much of the file.
                unit["objective"] = ""
            rows += [row | unit for row in scored]
            if report:
                report([(trial, name)])
        return rows


class _Score(NamedTuple):
    accuracy: float
    seconds: float
    # A hash of the predictions and of a few rankings, which can change while the accuracy stays.
    answers: str


class _Scorer:
    """Fits and scores on one split, and keeps the work that its fits have in common."""

    def __init__(self, split: Split, dimensions: Sequence[int], random_state: int) -> None:
        self.split, self.dimensions, self.random_state = split, dimensions, random_state
        labels, self.classes = np.unique(split.y_train, return_inverse=True)
        self.curve_end = len(labels) + EXTRA_COMPONENTS
        self.first_stage = Stage(split, split.X_train)

    def curve(self, method: Method, point: dict[str, Any]) -> tuple[dict[int, _Score], Fit]:
        """The scores by rising dimension at one grid point, and the fit."""
        model = method.at(point)
        for name, value in model.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                model.set_params(**{name: self.random_state})
        steps = list(named_steps(model)) or [("", FunctionTransformer())]
        return self._curve(steps, point, method.scoring)

    def _curve(
        self, steps: list[tuple[str, Any]], point: dict[str, Any], asked: str
    ) -> tuple[dict[int, _Score], Fit]:
        *front, (prefix, last) = steps
        stage = self.first_stage
        for _, step in front:
            stage = stage.after(step)
        is_fixed = any(name.startswith(prefix) and name.endswith("n_components") for name in point)
        scoring = _usual_scoring(last, is_fixed) if asked == "auto" else asked
        # Left to themselves our estimators may stop short of the curve's end, the paper's c + 20.
        fit = stage.fit(last, None if scoring == "whole" or is_fixed else self.curve_end)
        if scoring == "predict":
            ranking = class_ranking(fit.model, stage.images("test"))
            return {self.split.X_train.shape[1]: self._score(fit, predictions(fit), ranking)}, fit

        train, test = features(fit)
        # A last step that changes nothing must not hide the method before it.
        if _dimension_is_set_before(last, front) and np.array_equal(test, stage.images("test")):
            return self._curve(front, point, asked)
        width = train.shape[1]
        if scoring == "truncate" and getattr(inner_steps(last)[-1], "n_components", 0) is None:
            width = min(width, self.dimensions[-1])
        lower = [k for k in self.dimensions if k < width]
        curve: dict[int, _Score] = {}
        for k in lower if scoring == "refit" else []:
            smaller = stage.fit(clone(last).set_params(n_components=k), None)
            curve |= self._score_features(smaller, *features(smaller))
        cuts = lower if scoring == "truncate" else []
        return curve | self._score_features(fit, train[:, :width], test[:, :width], cuts), fit

    def _score_features(
        self, fit: Fit, train: np.ndarray, test: np.ndarray, lower: Sequence[int] = ()
    ) -> dict[int, _Score]:
        """The scores on the first k features for each of `lower`, and on all of them."""
        cuts = [*lower, train.shape[1]]
        matches = zip(cuts, nearest_neighbours(train, test, cuts), strict=True)
        ranking = distance_ranking(train, test, self.classes)
        return {k: self._score(fit, match, ranking) for k, match in matches}

    def _score(self, fit: Fit, match: np.ndarray, ranking: list) -> _Score:
        accuracy = float(np.mean(self.split.y_train[match] == self.split.y_test))
        return _Score(accuracy, fit.seconds, digest(self.classes[match].tolist(), ranking))


def _method_rows(
    method: Method, points: dict[str, dict[str, Any]], outer: _Scorer, inner: _Scorer | None
) -> list[dict[str, Any]]:
    rows, evidence = [], {}
    for text, point in points.items():
        curve, fit = outer.curve(method, point)
        has_choice = len(points) > 1 or len(curve) > 1
        held_out = inner.curve(method, point)[0] if inner and has_choice else {}
        # Fewer training images may give fewer features; the widest fit stands in for the rest.
        validation = {k: score.accuracy for k, score in held_out.items()}
        widest = validation[max(held_out)] if held_out else np.nan
        validation[max(curve)] = widest
        for k, score in curve.items():
            rows.append(
                {
                    "supervised": fit.supervised,
                    "params": text,
                    "dimension": k,
                    "accuracy": score.accuracy,
                    "validation": round(validation.get(k, widest), 4),
                    "seconds": float(f"{score.seconds:.3g}"),
                }
            )
        diagnostics = diagnose(fit)
        objective = " ".join(f"{value:.6g}" for value in fitted_numbers(fit, "objective_"))
        rows[-1] |= diagnostics | {"objective": objective}
        evidence[text] = [score.answers for score in curve.values()], diagnostics
    for scorer in filter(None, (outer, inner)):
        scorer.first_stage.forget_next()
    fingerprint = digest(sorted(evidence.items()))
    return [row | {"fingerprint": fingerprint} for row in rows]


def _usual_scoring(step: Any, is_fixed: bool) -> str:
    """What "auto" means for a last step. `is_fixed` says that the grid sets its dimension."""
    if not hasattr(step, "transform"):
        return "predict"
    if isinstance(step, FSSL):
        return "whole" if is_fixed else "refit"
    last = inner_steps(step)[-1]
    can_be_cut = hasattr(last, "n_components") and not isinstance(last, FSSL)
    return "truncate" if can_be_cut and not is_fixed else "whole"


def _dimension_is_set_before(last: Any, front: list[tuple[str, Any]]) -> bool:
    return not hasattr(last, "n_components") and any(hasattr(s, "n_components") for _, s in front)
