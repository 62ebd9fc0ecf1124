"""Fingerprints of data, parameters and code, so that a result is never taken for another's."""

import ast
import hashlib
import inspect
import platform
import sys
from collections.abc import Iterator, Mapping
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from types import CodeType
from typing import Any

import joblib
import numpy as np

PACKAGE = Path(__file__).parents[1]
# What every trial runs through. Loaders are left out: the data's own hash covers them.
TRIAL_CODE = (
    "graphs",
    "methods",
    "datasets/occlusion.py",
    "experiments/splits.py",
    "experiments/trials.py",
)
LIBRARIES = ("jsrdr", "numpy", "scipy", "scikit-learn", "numba")
# Code in these is pinned by the versions column.
PINNED_MODULES = {"numpy", "scipy", "sklearn", *sys.stdlib_module_names} - {"__main__"}
# Parts of a syntax tree that cannot change a number.
INERT_FIELDS = {"annotation", "returns", "type_comment", "kind", "exc"}


def digest(*parts: Any) -> str:
    """A short hash. Twelve hex digits tell apart the versions that one project will ever have."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def versions() -> str:
    """Python's version and those of the numerical libraries."""
    libraries = (f"{name}={version(name)}" for name in LIBRARIES)
    return " ".join([f"python={platform.python_version()}", *libraries])


def data_hash(X: np.ndarray, y: np.ndarray, *others: Any) -> str:
    """A hash of the values and the grouping, whatever their types in memory."""
    codes = np.unique(y, return_inverse=True)[1]
    values = hashlib.sha256(np.ascontiguousarray(X, dtype="<f8").data).hexdigest()
    return digest(X.shape, values, codes.tolist(), *others)


def describe_point(point: Mapping[str, Any]) -> str:
    """A grid point as text.

    >>> describe_point({"lam": 1, "alpha": np.float64(0.1)})
    'alpha=0.1 lam=1'
    """
    return " ".join(f"{name}={describe(point[name])}" for name in sorted(point))


def describe(value: Any) -> str:
    """A parameter's value as text that is the same in every process and never abridged."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(describe, value))}]"
    if isinstance(value, set | frozenset):
        return f"{{{', '.join(sorted(map(describe, value)))}}}"
    if isinstance(value, Mapping):
        return f"{{{describe_point(value)}}}"
    if isinstance(value, partial):
        return f"partial{describe([value.func, value.args, value.keywords])}"
    if inspect.isclass(value) or inspect.isfunction(value):
        code = _own_code(value)
        return value.__name__ + (f"#{code}" if code else "")
    if hasattr(value, "get_params"):
        return f"{describe(type(value))}({describe_point(value.get_params(deep=False))})"
    return f"{type(value).__name__}#{joblib.hash(value)[:12]}"


@cache
def source_hash(*places: str) -> str:
    """A hash of these files and folders of the package, blind to comments and docstrings."""
    paths = [PACKAGE / place for place in places]
    files = [file for p in paths for file in (sorted(p.rglob("*.py")) if p.is_dir() else [p])]
    return digest([syntax_hash(file.read_text(encoding="utf-8")) for file in files])


def syntax_hash(source: str) -> str:
    """A hash of what the source does. `ast.dump` would differ between Python versions."""
    return digest(list(_tokens(ast.parse(source))))


def _tokens(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _tokens(item)
    elif not isinstance(node, ast.AST):
        yield ascii(node)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        yield type(node).__name__
        for field, value in ast.iter_fields(node):
            # Later Pythons add fields, which are empty for code that earlier ones can run.
            if field not in INERT_FIELDS and (inside := list(_tokens(value))) not in ([], ["None"]):
                yield from (field, "(", *inside, ")")


def _own_code(thing: Any) -> str:
    """A hash of a class's or function's code, unless other columns already pin it."""
    top, *inner = (thing.__module__ or "builtins").split(".")
    if top in PINNED_MODULES:
        return ""
    if top == "jsrdr":
        if inner[0] in TRIAL_CODE:
            return ""
        if inner[0] == "experiments":  # Its modules also draw, which changes no number.
            return syntax_hash(inspect.getsource(thing))
        return source_hash(inner[0])
    # A class typed into a notebook has no source file, so users' code is known by its bytecode.
    members = [thing]
    if inspect.isclass(thing):
        bases = [b for b in thing.__mro__ if b.__module__.split(".")[0] not in PINNED_MODULES]
        members = [
            m for b in bases if not b.__module__.startswith("jsrdr.") for m in vars(b).values()
        ]
    seen: set[Any] = set()
    return digest([_behaviour(member, seen) for member in members])


def _behaviour(member: Any, seen: set[Any]) -> Any:
    """A function's bytecode, with the plain values and same-module functions that it refers to."""
    if isinstance(member, np.ndarray):
        return describe(member)
    if isinstance(member, int | float | tuple | frozenset):
        return describe(member)
    function = inspect.unwrap(member) if callable(member) else None
    if not inspect.isfunction(function) or function in seen:
        return None
    seen.add(function)
    closure = inspect.getclosurevars(function)
    used = [
        value if isinstance(value, str) else _behaviour(value, seen)
        for _, value in sorted({**closure.globals, **closure.nonlocals}.items())
        if not callable(value) or getattr(value, "__module__", None) == function.__module__
    ]
    return _bytecode(function.__code__), describe(function.__defaults__), used


def _bytecode(code: CodeType) -> Any:
    constants = [_bytecode(c) if isinstance(c, CodeType) else describe(c) for c in code.co_consts]
    return code.co_code, code.co_names, constants
