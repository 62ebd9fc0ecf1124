"""Fit a pipeline one step at a time, so that a method is treated alike in one and alone."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from jsrdr.experiments.keeping.provenance import describe
from jsrdr.experiments.running.labels import (
    declares_labels,
    fit_without_labels,
    only_counts_classes,
)
from jsrdr.experiments.running.splits import Split
from jsrdr.experiments.running.timing import Stopwatch, TimedMemo
from jsrdr.graphs import unit_rows
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR, SAIR, TrainingSet
from jsrdr.methods.base import Projection

# These exact types share work. A user's subclass may build its graph or transform in another way.
OUR_ESTIMATORS = (L1GJSRDR, RDR, FSSL, LPP, SAIR)


def named_steps(model: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The model, or the steps of its pipelines, each after the prefix of its parameters.

    >>> from sklearn.pipeline import make_pipeline
    >>> list(named_steps(make_pipeline(make_pipeline(LPP()), "passthrough")))
    [('pipeline__lpp__', LPP())]
    """
    if type(model) is Pipeline:  # A subclass may pass the samples on in another way.
        for name, step in model.steps:
            yield from named_steps(step, f"{prefix}{name}__")
    elif model not in (None, "passthrough"):
        yield prefix, model


def inner_steps(step: Any) -> list[Any]:
    """The step alone or, of another library's pipeline that is fitted whole, its own steps."""
    if not isinstance(step, Pipeline):
        return [step]
    return [inner for _, outer in step.steps for inner in inner_steps(outer)]


class Fit(NamedTuple):
    """A fitted step. `seconds` and `supervised` count the steps before it too."""

    model: Any
    stage: "Stage"  # What it was fitted on.
    seconds: float  # As if no work were shared.
    supervised: bool

    def steps(self) -> list["Fit"]:
        """The fits of the whole pipeline, first to last."""
        return [*self.stage.before.steps(), self] if self.stage.before else [self]


class Stage:
    """The samples as they reach one step, and the work that the fits on them have in common.

    `X` is the samples to fit on, from the earlier steps' `fit_transform`. Other libraries'
    estimators get copies of all samples, since they may work in place.
    """

    def __init__(self, split: Split, X: Any, before: Fit | None = None) -> None:
        self.split, self.before = split, before
        self._images = {} if before else {"train": split.X_train, "test": split.X_test}
        self.stopwatch = Stopwatch()
        self.training, self.y = TrainingSet(X, split.y_train), split.y_train
        self.training.memo = TimedMemo(self.stopwatch)
        self._next: dict[str, Stage] = {}
        self._namesakes: dict[str, list] = {}

    def images(self, part: str) -> Any:
        """The "train" or "test" images after the earlier steps' `transform`."""
        if part not in self._images and self.before:
            self._images[part] = self.before.model.transform(self.before.stage.images(part))
        return deepcopy(self._images[part])

    @cached_property
    def unit_images(self) -> list[np.ndarray]:
        return [unit_rows(check_array(X)) for X in map(self.images, ("train", "test"))]

    def forget_next(self) -> None:
        """Drop the later stages, which refer back to this one and would linger in memory."""
        while self._next:
            self._next.popitem()[1].forget_next()

    def after(self, step: Any) -> "Stage":
        """The next stage. The last one is kept, so a step that the grid leaves is fitted once."""
        key = describe(step, self._namesakes)
        if key not in self._next:
            self.forget_next()
            fit, X = self._fit_any(_ready(step), hand_on=True)
            self._next[key] = Stage(self.split, X, fit)
        return self._next[key]

    def fit(self, step: Any, dimension: int | None) -> Fit:
        """Fit a last step. `dimension` is as in `fit_shared`, and for our estimators only."""
        step = _ready(step)
        if getattr(type(step), "fit", None) is not Projection.fit:
            return self._fit_any(step, hand_on=False)[0]
        is_ours = type(step) in OUR_ESTIMATORS
        training = self.training if is_ours else TrainingSet(self.training.X, self.y)
        _, pieces = self.stopwatch.run(lambda: step.fit_shared(training, dimension))
        return self._record(step, sum(pieces.values()), bool(step.supervised))

    def _fit_any(self, step: Any, hand_on: bool) -> tuple[Fit, Any]:
        """The fit, and with `hand_on` the samples for the next step's."""

        def fit(model: Any, y: Any) -> tuple[Any, float, Any]:
            X = deepcopy(self.training.X)
            # Not every transformer has a `fit_transform`, and a pipeline supplies one.
            call = Pipeline([("step", model)]).fit_transform if hand_on else model.fit
            made, pieces = self.stopwatch.run(lambda: call(X, y))
            return model, sum(pieces.values()), made

        if type(step) in OUR_ESTIMATORS:
            model, seconds, made = fit(step, self.y)
            return self._record(model, seconds, bool(model.supervised)), made
        blind = None if declares_labels(step) else fit_without_labels(fit, step)
        model, seconds, made = blind or fit(step, self.y)
        supervised = not blind and not only_counts_classes(model, self.training.X, self.y)
        return self._record(model, seconds, supervised), made

    def _record(self, model: Any, seconds: float, supervised: bool) -> Fit:
        if self.before:
            seconds += self.before.seconds
            supervised = supervised or self.before.supervised
        return Fit(model, self, seconds, supervised)


def _ready(step: Any) -> Any:
    """An unfitted copy. Without a tiny fit first, its time might include Numba's start."""
    kind: type = type(step)
    if kind in OUR_ESTIMATORS:
        _tiny_fit(kind, getattr(step, "graph", None) == "l1")
    return clone(step)


@cache
def _tiny_fit(kind: type, uses_l1_graph: bool) -> None:
    model = kind(graph="l1") if uses_l1_graph else kind()
    model.fit(np.random.default_rng(0).random((12, 16)), np.arange(12) % 2)
