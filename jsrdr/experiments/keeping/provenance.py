"""What a row came from, as text that is alike in every process: hashes, versions, parameters."""

import ast
import hashlib
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pickle import PicklingError
from typing import Any

import joblib
import numpy as np

LIBRARIES = ("jsrdr", "numpy", "scipy", "scikit-learn", "numba")
# A quoted string, or else one character.
TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|.""")


def digest(*parts: Any) -> str:
    """A short hash. Twelve hex digits tell apart the versions that one project will ever have."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


@cache
def versions() -> str:
    """Python's version and those of the numerical libraries."""
    libraries = (f"{name}={version(name)}" for name in LIBRARIES)
    return " ".join([f"python={platform.python_version()}", *libraries])


def data_hash(X: np.ndarray, y: np.ndarray, *others: Any) -> str:
    """A hash of the values and the grouping, whatever their types in memory."""
    codes = np.unique(y, return_inverse=True)[1]
    values = hashlib.sha256(np.ascontiguousarray(X, dtype="<f8").data).hexdigest()
    return digest(X.shape, values, codes.tolist(), *others)


def describe_point(point: Mapping[str, Any], named: dict[str, list] | None = None) -> str:
    """A grid point as text. `named` is as in `describe`.

    >>> describe_point({"lam": 1, "alpha": np.float64(0.1)})
    'alpha=0.1 lam=1'
    """
    return " ".join(f"{name}={describe(point[name], named)}" for name in sorted(point, key=str))


def describe(value: Any, named: dict[str, list] | None = None) -> str:
    """A parameter's value as text, never abridged. A function or class is known by its name.

    `named` collects those met so far, so that the second of one name gets "#2" after it.
    """
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(describe(item, named) for item in value)}]"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(describe(item, named) for item in value))}}}"
    if isinstance(value, Mapping):
        return f"{{{describe_point(value, named)}}}"
    if isinstance(value, partial):
        return f"partial{describe([value.func, value.args, value.keywords], named)}"
    name = getattr(value, "__name__", None)
    if name is None and hasattr(value, "get_params"):
        parameters = describe_point(value.get_params(deep=False), named)
        return f"{describe(type(value), named)}({parameters})"
    if name is None:
        name = type(value).__name__
        with suppress(PicklingError, TypeError):
            return f"{name}#{joblib.hash(value)[:12]}"
    namesakes = [] if named is None else named.setdefault(name, [])
    if value not in namesakes:
        namesakes.append(value)
    number = namesakes.index(value) + 1
    return name if number == 1 else f"{name}#{number}"


@cache
def read_point(text: str) -> dict[str, Any]:
    """The reverse of `describe_point` for numbers, booleans and strings. The rest stays text.

    >>> read_point("alpha=0.1 graph='knn' reduce=PCA(copy=True tol=0.0) tol=None")
    {'alpha': 0.1, 'graph': 'knn', 'reduce': 'PCA(copy=True tol=0.0)', 'tol': 'None'}
    """
    pairs, depth = [""], 0
    for token in TOKEN.findall(text):
        depth += {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}.get(token, 0)
        if token == " " and depth == 0:
            pairs.append("")
        else:
            pairs[-1] += token
    parts = [pair.partition("=") for pair in pairs if pair]
    return {name: _read_value(value) for name, _, value in parts}


def _read_value(text: str) -> Any:
    with suppress(ValueError, SyntaxError, TypeError):
        if isinstance(value := ast.literal_eval(text), str | int | float):
            return value
    return float(text) if text in ("inf", "-inf") else text
