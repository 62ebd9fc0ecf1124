"""One trial: fit every method at every grid point, and score it at every dimension."""

import threading
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid
from threadpoolctl import threadpool_limits

from jsrdr.datasets import Dataset
from jsrdr.experiments.keeping.provenance import describe_point, digest
from jsrdr.experiments.running.diagnostics import (
    all_steps,
    describe_fit,
    describe_graph,
    fitted_numbers,
)
from jsrdr.experiments.running.scoring import (
    class_ranking,
    distance_ranking,
    features,
    nearest_neighbours,
    predictions,
)
from jsrdr.experiments.running.sharing import SharedSteps, Stopwatch, TimedMemo, count_fixed_steps
from jsrdr.experiments.running.splits import (
    Setting,
    Split,
    trial_seeds,
    trial_split,
    validation_split,
)
from jsrdr.graphs import knn_graph, unit_rows
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR, SAIR, TrainingSet
from jsrdr.methods.base import EXTRA_COMPONENTS
from jsrdr.methods.graph import GraphProjection
from jsrdr.numerics.threads import serial_blas

SCORINGS = ("auto", "truncate", "refit", "whole", "predict")
# These exact types share work. A user's subclass may fit or transform in another way.
OUR_ESTIMATORS = (L1GJSRDR, RDR, FSSL, LPP, SAIR)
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
        `n_components` that the grid leaves alone; otherwise "whole".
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


def default_dimensions(n_classes: int) -> list[int]:
    """Quarters of c, where methods with labels peak, then on to the paper's c + 20.

    >>> default_dimensions(38)
    [10, 19, 29, 38, 48, 58]
    """
    quarters = {-(-n_classes * k // 4) for k in (1, 2, 3, 4)}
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
        self.n_classes = len(labels)
        self.stopwatch = Stopwatch()
        self.training = TrainingSet(split.X_train, split.y_train)
        self.training.memo = TimedMemo(self.stopwatch)

    def begin(self, method: Method, points: Mapping[str, dict[str, Any]]) -> None:
        """Turn to the next method."""
        self.estimator = method.estimator
        self.fixed_steps = count_fixed_steps(method.estimator, points.values())
        self.shared_steps: SharedSteps | None = None

    def curve(self, point: dict[str, Any], scoring: str) -> tuple[dict[int, _Score], Any]:
        """The scores by rising dimension at one grid point, and the fitted model."""
        # Left to themselves our estimators may stop short of the curve's end, the paper's c + 20.
        is_curve = scoring != "whole" and "n_components" not in point
        model, seconds = self.fit(point, self.n_classes + EXTRA_COMPONENTS if is_curve else None)
        if scoring == "auto":
            scoring = _usual_scoring(model, point)
        X_train, y_train, X_test, y_test = self.split
        curve: dict[int, _Score] = {}
        if scoring == "predict":
            cuts, matches = [X_train.shape[1]], predictions(model, X_test, y_train)[None]
            ranking = class_ranking(model, X_test)
        else:
            train, test = self.features(model)
            width = train.shape[1]
            if scoring == "truncate" and getattr(all_steps(model)[-1], "n_components", 0) is None:
                width = min(width, self.dimensions[-1])
            lower = [k for k in self.dimensions if k < width]
            cuts = [*lower, width] if scoring == "truncate" else [width]
            matches = nearest_neighbours(train, test, cuts)
            ranking = distance_ranking(train[:, :width], test[:, :width], self.classes)
            for k in lower if scoring == "refit" else []:
                curve |= self.curve(point | {"n_components": k}, "whole")[0]
        for k, match in zip(cuts, matches, strict=True):
            accuracy = float(np.mean(y_train[match] == y_test))
            curve[k] = _Score(accuracy, seconds, digest(self.classes[match].tolist(), ranking))
        return curve, model

    def fit(self, point: dict[str, Any], dimension: int | None) -> tuple[Any, float]:
        """The fitted model, and the seconds that its fit would take with nothing shared."""
        model = clone(self.estimator).set_params(**clone(point, safe=False))
        for name, value in model.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                model.set_params(**{name: self.random_state})
        for step in all_steps(model):
            kind: type = type(step)
            if kind in OUR_ESTIMATORS:
                _load_compiled_code(kind, getattr(step, "graph", None) == "l1")
        if count := self.fixed_steps:
            if self.shared_steps is None:
                self.shared_steps = SharedSteps(model.steps[:count], TimedMemo(self.stopwatch))
            model.steps = [(model.steps[0][0], self.shared_steps), *model.steps[count:]]
        if type(model) in OUR_ESTIMATORS:
            _, pieces = self.stopwatch.run(lambda: model.fit_shared(self.training, dimension))
        else:
            _, pieces = self.stopwatch.run(lambda: model.fit(self.training.X, self.training.y))
        return model, sum(pieces.values())

    def features(self, model: Any) -> list[np.ndarray]:
        """The features of the training images and of the test images."""
        if type(model) in OUR_ESTIMATORS and model.normalize:
            unscaled = copy(model).set_params(normalize=False)
            with config_context(assume_finite=True):
                return [unscaled.transform(X) for X in self.unit_images]
        return [features(model, X) for X in (self.split.X_train, self.split.X_test)]

    @cached_property
    def unit_images(self) -> list[np.ndarray]:
        return [unit_rows(X) for X in (self.split.X_train, self.split.X_test)]

    def diagnose(self, model: Any) -> dict[str, float]:
        found = describe_fit(model)
        X, y, memo = self.split.X_train, self.split.y_train, self.training.memo
        if isinstance(model, GraphProjection) and model.graph_.shape[0] == len(X):
            labels = y if model.supervised else None
            usual = memo.get(("usual graph", model.supervised), lambda: knn_graph(X, labels))
            # Keeping the graph with its columns stops another from getting its id.
            W = model.graph_
            found |= memo.get(("columns", id(W)), lambda: (W, describe_graph(W, usual, y)))[1]
        return {name: round(float(value), 3) for name, value in found.items()}


def _method_rows(
    method: Method, points: dict[str, dict[str, Any]], outer: _Scorer, inner: _Scorer | None
) -> list[dict[str, Any]]:
    outer.begin(method, points)
    if inner:
        inner.begin(method, points)
    rows, evidence = [], {}
    for text, point in points.items():
        curve, model = outer.curve(point, method.scoring)
        has_choice = len(points) > 1 or len(curve) > 1
        held_out = inner.curve(point, method.scoring)[0] if inner and has_choice else {}
        # Fewer training images may give fewer features; the widest fit stands in for the rest.
        validation = {k: score.accuracy for k, score in held_out.items()}
        widest = validation[max(held_out)] if held_out else np.nan
        validation[max(curve)] = widest
        for k, score in curve.items():
            rows.append(
                {
                    "supervised": _is_supervised(model),
                    "params": text,
                    "dimension": k,
                    "accuracy": score.accuracy,
                    "validation": round(validation.get(k, widest), 4),
                    "seconds": float(f"{score.seconds:.3g}"),
                }
            )
        diagnostics = outer.diagnose(model)
        objective = " ".join(f"{value:.6g}" for value in fitted_numbers(model, "objective_"))
        rows[-1] |= diagnostics | {"objective": objective}
        evidence[text] = [score.answers for score in curve.values()], diagnostics
    fingerprint = digest(sorted(evidence.items()))
    return [row | {"fingerprint": fingerprint} for row in rows]


@cache
def _load_compiled_code(kind: type, uses_l1_graph: bool) -> None:
    """Make a tiny fit, or the first that a process times would include Numba's start."""
    model = kind(graph="l1") if uses_l1_graph else kind()
    model.fit(np.random.default_rng(0).random((12, 16)), np.arange(12) % 2)


def _is_supervised(model: Any) -> bool | None:
    values = [getattr(step, "supervised", None) for step in all_steps(model)]
    return next((bool(value) for value in reversed(values) if value in (True, False)), None)


def _usual_scoring(model: Any, point: dict[str, Any]) -> str:
    if not hasattr(model, "transform"):
        return "predict"
    if any(name.endswith("n_components") for name in point):
        return "whole"
    if isinstance(model, FSSL):
        return "refit"
    last = all_steps(model)[-1]
    return "truncate" if hasattr(last, "n_components") and not isinstance(last, FSSL) else "whole"
