"""Whether a fit used the labels. Unless that is plain, the fit is first tried without them."""

import gc
from collections.abc import Callable
from copy import deepcopy
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags


def declares_labels(step: Any) -> bool:
    """Whether an estimator says that it needs labels, as every classifier does."""
    required = isinstance(step, BaseEstimator) and get_tags(step).target_tags.required
    return bool(required or getattr(step, "supervised", None) is True)


def fit_without_labels(fit: Callable[[Any, Any], Any], step: Any) -> Any:
    """`fit(step, y)` with a stand-in for y, or None if the fit uses that or keeps it for later.

    Passing y=None would not do: an estimator that can do without labels would never get them.
    """
    uses = []

    class StandIn:
        def refuse(self, *_: Any) -> Any:
            uses.append(True)  # Noted too, in case the estimator catches the error.
            raise TypeError("The labels are withheld from this fit.")

        __getattribute__ = __len__ = __getitem__ = __eq__ = refuse

    stand_in = StandIn()
    try:
        result = fit(clone(step), stand_in)
    except Exception:  # An error that has another cause comes again in the fit with labels.
        return None
    return None if uses or _holds(result, stand_in) else result


def _holds(owner: Any, target: Any) -> bool:
    """Whether the target can be reached through an object's attributes, containers or closures."""
    waiting, seen = [owner], set()
    while waiting:
        item = waiting.pop()
        if item is target:
            return True
        # Classes, modules and a function's globals lead to all of the program.
        is_globals = type(item) is dict and "__builtins__" in item
        if id(item) not in seen and not is_globals and not isinstance(item, type | ModuleType):
            seen.add(id(item))
            waiting += gc.get_referents(item)
    return False


def only_counts_classes(step: Any, X: Any, y: np.ndarray) -> bool:
    """Whether a fitted step with `supervised=False` gives the same features with y shuffled.

    A user's version of one of our estimators reads y for its default dimension alone.
    """
    if getattr(step, "supervised", None) is not False or not hasattr(step, "transform"):
        return False
    twin = clone(step)
    twin.fit(deepcopy(X), np.random.default_rng(0).permutation(y))
    return np.array_equal(twin.transform(deepcopy(X)), step.transform(deepcopy(X)))
