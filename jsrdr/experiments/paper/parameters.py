"""Stop a notebook whose papermill parameters are misspelt or of the wrong type.

papermill itself only warns of an unknown name, and then runs on with the default.
"""

import ast
import difflib
from collections.abc import Mapping
from itertools import pairwise
from types import UnionType
from typing import Any, get_args, get_origin

# How papermill begins the cell that it puts after the parameters cell.
INJECTED = "# Parameters\n"


def check_parameters(namespace: Mapping[str, Any], **types: Any) -> None:
    """Check what papermill passed in. Call it as `check_parameters(globals())` in the next cell.

    Each name must be in the parameters cell, and each value of its default's type; an integer
    serves as a float. Give the type where the default does not show it, as in
    `check_parameters(globals(), per_class=int, alphas=list[float])`. A default of None may stay.
    """
    cells = namespace.get("In", [])
    for before, cell in pairwise(cells):
        if cell.startswith(INJECTED) and (defaults := _literals(before)):
            for node in ast.parse(cell).body:
                name = ast.unparse(node).partition(" = ")[0]
                _check(name, namespace.get(name), defaults, types)


def _check(name: str, value: Any, defaults: dict[str, Any], types: dict[str, Any]) -> None:
    if name not in defaults:
        close = difflib.get_close_matches(name, defaults, n=1)
        hint = f"Did you mean {close[0]!r}? " if close else ""
        raise ValueError(f"Unknown parameter {name!r}. {hint}There are: {', '.join(defaults)}.")
    expected = types.get(name, _type_of(defaults[name]))
    if not (value is None and defaults[name] is None) and not _fits(value, expected):
        wanted = expected.__name__ if type(expected) is type else expected
        hint = " Write 1e-3 as 0.001: YAML reads it as text." if "e-" in repr(value) else ""
        raise TypeError(f"The parameter {name!r} must be {wanted}, not {value!r}.{hint}")


def _literals(cell: str) -> dict[str, Any]:
    assignments = [node for node in ast.parse(cell).body if isinstance(node, ast.Assign)]
    return {ast.unparse(node.targets[0]): ast.literal_eval(node.value) for node in assignments}


def _type_of(default: Any) -> Any:
    if isinstance(default, list | tuple):
        kinds = {type(item) for item in default}
        item = float if float in kinds else _type_of(default[0]) if default else object
        return list[item]  # type: ignore[valid-type]
    return object if default is None else type(default)


def _fits(value: Any, expected: Any) -> bool:
    if isinstance(expected, UnionType):
        return any(_fits(value, option) for option in get_args(expected))
    if get_origin(expected) is list:
        (item,) = get_args(expected)
        return isinstance(value, list | tuple) and all(_fits(v, item) for v in value)
    if isinstance(value, bool):
        return expected in (bool, object)
    return isinstance(value, int | float if expected is float else expected)
