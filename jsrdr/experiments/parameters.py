"""Stop a notebook whose parameters are misspelt or of the wrong type.

papermill itself only warns of an unknown name, and then runs on with the default.
"""

import ast
import difflib
from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise
from numbers import Integral, Real
from types import UnionType
from typing import Any, get_args, get_origin

# How papermill begins the cell that it puts after the parameters cell.
INJECTED = "# Parameters\n"


def check_parameters(namespace: Mapping[str, Any], **types: Any) -> None:
    """Check a notebook's parameters. Call it as `check_parameters(globals())` in the next cell.

    Each name that papermill passes must be in the parameters cell. Each value, passed or edited,
    must be of its annotated type, as in `alphas: list[float] = None`, or else of its default's.
    A keyword such as `per_class=int` overrides both. An integer serves as a float, and a default
    of None may stay.
    """
    cells = namespace.get("In", [])  # IPython's list of the cells that have run.
    defaults: dict[str, Any] = {}
    expected = {}
    for before, cell in pairwise(cells):
        if cell.startswith(INJECTED) and (declared := _assignments(before)):
            defaults |= declared
            for name in _assignments(cell):
                _check_name(name, list(declared))
                expected[name] = _type_of(declared[name])
    for cell in cells:
        expected |= _annotations(cell)
    for name, kind in (expected | types).items():
        value = namespace.get(name)
        stays_none = value is None and defaults.get(name) is None
        if not stays_none and not _fits(value, kind):
            wanted = kind.__name__ if type(kind) is type else kind
            hint = " Write 1e-3 as 0.001: YAML reads it as text." if "e-" in repr(value) else ""
            raise TypeError(f"The parameter {name!r} must be {wanted}, not {value!r}.{hint}")


def _check_name(name: str, known: list[str]) -> None:
    if name not in known:
        close = difflib.get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise ValueError(f"Unknown parameter {name!r}. {hint}There are: {', '.join(known)}.")


def _statements(cell: str) -> list[ast.stmt]:
    try:
        return ast.parse(cell).body
    except SyntaxError:  # IPython also lists a cell that was mistyped and has since been mended.
        return []


def _assignments(cell: str) -> dict[str, Any]:
    """The names that a cell sets, each with its value if that is a literal, and else None."""
    found: dict[str, Any] = {}
    for node in _statements(cell):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found[name] = None
                with suppress(ValueError):
                    found[name] = ast.literal_eval(value or "None")
    return found


def _annotations(cell: str) -> dict[str, Any]:
    """The names that a cell annotates with Python's built-in types, and those types."""
    found = {}
    for node in _statements(cell):
        if isinstance(node, ast.AnnAssign):
            with suppress(NameError):
                found[ast.unparse(node.target)] = eval(ast.unparse(node.annotation), {})
    return found


def _type_of(default: Any) -> Any:
    if isinstance(default, list | tuple):
        kinds = [_type_of(item) for item in default] or [object]
        return list[float if float in kinds else kinds[0]]  # type: ignore[misc]
    return object if default is None else type(default)


def _fits(value: Any, kind: Any) -> bool:
    if isinstance(kind, UnionType):
        return any(_fits(value, option) for option in get_args(kind))
    if get_origin(kind) is list:
        (item,) = get_args(kind)
        return isinstance(value, list | tuple) and all(_fits(v, item) for v in value)
    if isinstance(value, bool):
        return kind in (bool, object)
    return isinstance(value, {int: Integral, float: Real}.get(kind, get_origin(kind) or kind))
