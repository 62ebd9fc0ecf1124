"""A training set that keeps what several fits on it have in common."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from numpy.typing import ArrayLike

Value = TypeVar("Value")


class Memo:
    """Values that are computed when first asked for, and then kept."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The value under this key, which must name everything that ``compute`` depends on."""
        if key not in self._values:
            self._values[key] = compute()
        return self._values[key]

    def within(self, *key: Hashable) -> "Memo":
        """The memo for values that all depend on this key."""
        return self.get(key, Memo)


class TrainingSet:
    """Samples and labels for a sweep of fits, which then share their graphs and factorisations.

    ``model.fit_shared(training)`` gives exactly what ``model.fit(X, y)`` does, for any of the five
    estimators with any parameters. X and y must not be changed while the training set is in use.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from jsrdr import RDR
    >>> training = TrainingSet(*load_iris(return_X_y=True))
    >>> models = [RDR(2, alpha=alpha).fit_shared(training) for alpha in (0.1, 1.0)]
    >>> models[0].graph_ is models[1].graph_
    True
    """

    def __init__(self, X: ArrayLike, y: ArrayLike | None = None) -> None:
        self.X, self.y, self.memo = X, y, Memo()
