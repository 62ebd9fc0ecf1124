"""Work that the fits of a grid have in common is done once, but counts in the time of each."""

from collections.abc import Callable, Hashable, Iterable
from copy import deepcopy
from time import perf_counter
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from jsrdr.methods.training import Memo


class Stopwatch:
    """Times a computation as separate pieces, so that one used twice is counted once."""

    def __init__(self) -> None:
        # Of the computation now running: the pieces it has used, and its time in nested runs.
        self.pieces: dict[object, float] = {}
        self._nested = 0.0

    def run(self, compute: Callable[[], Any]) -> tuple[Any, dict[object, float]]:
        """The computed value, and the seconds of each piece of work that it rests on."""
        outer_pieces, outer_nested = self.pieces, self._nested
        self.pieces, self._nested = {}, 0.0
        start = perf_counter()
        value = compute()
        elapsed = perf_counter() - start
        pieces = self.pieces | {object(): elapsed - self._nested}
        self.pieces, self._nested = outer_pieces, outer_nested + elapsed
        return value, pieces


class TimedMemo(Memo):
    """A memo that charges whoever uses a value with the time that it first took."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        super().__init__()
        self.stopwatch = stopwatch

    def get(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        value, pieces = super().get(key, lambda: self.stopwatch.run(compute))
        self.stopwatch.pieces.update(pieces)
        return value

    def within(self, *key: Hashable) -> Memo:
        return self.get(key, lambda: TimedMemo(self.stopwatch))


class SharedSteps(BaseEstimator):
    """Stands for a pipeline's first steps, which are fitted once and applied once to each array.

    It hands out copies, since a later step may work in place.
    """

    def __init__(self, steps: list[tuple[str, Any]], memo: Memo) -> None:
        self.steps, self.memo = steps, memo

    def fit_transform(self, X: Any, y: Any) -> Any:
        return deepcopy(self.memo.get("fit", lambda: Pipeline(self.steps).fit_transform(X, y)))

    def transform(self, X: Any) -> Any:
        # Keeping X with its result stops another array from getting its id.
        _, result = self.memo.get(id(X), lambda: (X, self._transform(X)))
        return deepcopy(result)

    def _transform(self, X: Any) -> Any:
        # A `Pipeline` of these steps would call itself unfitted if the last has nothing to learn.
        for _, step in self.steps:
            if step not in (None, "passthrough"):
                X = step.transform(X)
        return X


def count_fixed_steps(estimator: Any, points: Iterable[dict[str, Any]]) -> int:
    """How many of a pipeline's first steps no grid point changes. The last is never counted."""
    changed = {parameter.partition("__")[0] for point in points for parameter in point}
    if type(estimator) is not Pipeline or estimator.memory is not None:
        return 0
    names = [name for name, _ in estimator.steps]
    return min((names.index(name) if name in names else 0 for name in changed), default=0)
