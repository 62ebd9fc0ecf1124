"""Whether a fit used the labels. Unless that is plain, the fit is first tried without them."""

import sys
from collections.abc import Callable
from copy import deepcopy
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
    references = sys.getrefcount(stand_in)
    try:
        result = fit(clone(step), stand_in)
    except Exception:  # An error that has another cause comes again in the fit with labels.
        return None
    is_kept = sys.getrefcount(stand_in) > references
    return None if uses or is_kept else result


def only_counts_classes(step: Any, X: Any, y: np.ndarray) -> bool:
    """Whether a fitted step with `supervised=False` gives the same features with y shuffled.

    A user's version of one of our estimators reads y for its default dimension alone.
    """
    if getattr(step, "supervised", None) is not False or not hasattr(step, "transform"):
        return False
    twin = clone(step)
    twin.fit(deepcopy(X), np.random.default_rng(0).permutation(y))
    return np.array_equal(twin.transform(deepcopy(X)), step.transform(deepcopy(X)))
