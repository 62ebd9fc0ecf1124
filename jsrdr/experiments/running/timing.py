"""Work that the fits of a grid have in common is done once, but counts in the time of each."""

from collections.abc import Callable, Hashable
from time import perf_counter
from typing import Any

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
