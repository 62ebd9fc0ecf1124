"""The values that the estimators' parameters may take."""

from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from jsrdr.methods.losses import LOSSES

Rule = tuple[str, Callable[[Any], bool]]


def _one_of(*allowed: object) -> Rule:
    return " or ".join(map(repr, allowed)), lambda v: np.isscalar(v) and v in allowed


def _name_or_function(names: Collection[str], signature: str) -> Rule:
    wanted, is_name = _one_of(*names)
    return f"{wanted} or a function {signature}", lambda v: callable(v) or is_name(v)


def _number(wanted: str, test: Callable[[Any], bool], kind: type = Real) -> Rule:
    return wanted, lambda v: isinstance(v, kind) and not isinstance(v, bool) and test(v)


_COUNT = _number("an integer, 1 or more", lambda v: v >= 1, Integral)
_WEIGHT = _number("a number from 0 to 1e30", lambda v: 0 <= v <= 1e30)
# A parameter's name means the same in every estimator, and so do the values that it takes.
RULES: dict[str, Rule] = {
    **dict.fromkeys(["n_components", "n_neighbors", "max_iter", "n_features_to_select"], _COUNT),
    **dict.fromkeys(["alpha", "lam", "graph_penalty", "tol"], _WEIGHT),
    **dict.fromkeys(["supervised", "normalize", "whiten"], _one_of(True, False)),
    "mu": _number("a number above 0, up to 1e30", lambda v: 0 < v <= 1e30),
    "variance": _number("a share above 0, up to 1", lambda v: 0 < v <= 1),
    "edge_weights": _one_of("magnitude", "positive", "binary"),
    "loss": _name_or_function(LOSSES, "lengths -> (values, slopes)"),
    "solver": _one_of("descent", "paper"),
    "q_step": _one_of("second", "both", "exact"),
    "graph": _name_or_function(["l1", "knn"], "(X, y) -> W"),
}


def check_values(model: BaseEstimator, may_be_none: Collection[str]) -> None:
    """Raise an error that names the first parameter out of range."""
    for name, value in model.get_params(deep=False).items():
        wanted, test = RULES.get(name, ("anything", lambda _: True))
        if not (test(value) or (value is None and name in may_be_none)):
            raise ValueError(f"{type(model).__name__}: {name} must be {wanted}, got {value!r}.")
