"""The table of results, with a row for each trial, method, grid point and dimension, as a CSV."""

import csv
import io
import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jsrdr.experiments.keeping.provenance import digest, read_point

FORMAT = 2
SETTING = ["dataset", "per_class", "block", "occlusion", "level", "occlude_training", "seed"]
# The rows that agree in these are computed and saved together.
UNIT = [*SETTING, "trial", "method"]
# Each column and its type, in the order of the file.
TYPES: dict[str, Any] = {
    "format": int,
    "dataset": str,
    "per_class": int,
    "block": int,
    "occlusion": str,
    "level": float,
    "occlude_training": bool,
    "seed": int,
    "trial": int,
    "method": str,
    "family": str,
    "variant": str,
    "supervised": "boolean",
    "params": str,
    "dimension": int,
    **dict.fromkeys(["accuracy", "validation", "seconds"], float),
    **dict.fromkeys(["rounds", "converged", "rises", "zero_rows", "overlap", "own_class"], float),
    "objective": str,
    "rows": int,
    **dict.fromkeys(["data_hash", "occlusion_hash", "code", "recipe", "fingerprint"], str),
    "estimator": str,
    "versions": str,
}
COLUMNS = list(TYPES)
# The same throughout a unit, so the file holds them on its first row only.
ONCE_A_UNIT = ["family", "variant", *COLUMNS[COLUMNS.index("rows") :]]
NEW_IN_FORMAT_2 = [
    "level",
    "family",
    "variant",
    "supervised",
    "seconds",
    "objective",
    "occlusion_hash",
    "fingerprint",
]
# Text that a spreadsheet would run as a formula or round as a number, but for an apostrophe.
NEEDS_APOSTROPHE = r"^(?=[=+\-@\t\r\n']|[\d.]+(?:e[-+]?\d+)?$)"
# What jsrdr 0.1 left at a file's end if it was killed while saving: a NUL byte in place of the
# first new row's format, the rows as far as they were written, and more NUL bytes.
UNFINISHED = re.compile(rb"(?<=\n)\0(?:,[^\0]*\0)?\0*\Z")
# `run_widening` saves each step's rows under their method's name with this ending.
WIDER_GRID = r", wider grid \d+$"
# Leaves room for the rest of a file name within the usual 255 bytes.
LONGEST_STEM = 40


def safe_name(name: str) -> str:
    """A user's text as part of a file name. Distinct texts stay distinct.

    >>> safe_name("yaleb"), safe_name("../my faces")[:9]
    ('yaleb', 'my-faces-')
    """
    plain = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:LONGEST_STEM]
    return name if name and plain == name else f"{plain or 'data'}-{digest(name)[:6]}"


def file_name(setting: Mapping[str, Any]) -> str:
    """The name of a setting's file inside a folder of results. Each of `SETTING` has a part in it.

    >>> file_name(dict(zip(SETTING, ["orl", 5, 0, "gaussian", 0.1, True, 7])))
    'orl_train5_gaussian0.1_seed7.csv'
    """
    damage = f"{safe_name(setting['occlusion'])}{setting['block'] or setting['level'] or ''}"
    if damage == "black":
        damage = "clean"
    elif not setting["occlude_training"]:
        damage += "_test-only"
    seed = f"_seed{setting['seed']}" if setting["seed"] else ""
    return f"{safe_name(setting['dataset'])}_train{setting['per_class']}_{damage}{seed}.csv"


def load_results(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a result file, or all those in a folder, as `run_experiment` returned them."""
    path = Path(path).expanduser()
    files = sorted(path.glob("[!.]*.csv")) if path.is_dir() else [path]
    if not files:
        raise FileNotFoundError(f"There is no result file (*.csv) in {path}.")
    tables = [pool_wider_grids(read_rows(file)) for file in files]
    return with_parameters(pd.concat(tables, ignore_index=True))


def own_method(rows: pd.DataFrame) -> pd.Series:
    """For each row, the method whose grid it belongs to or widens."""
    return rows["method"].map(
        {name: re.sub(WIDER_GRID, "", name) for name in rows["method"].unique()}
    )


def pool_wider_grids(rows: pd.DataFrame) -> pd.DataFrame:
    """One setting's rows, with those of a wider grid as further points of their own method."""
    methods = own_method(rows)
    if (methods == rows["method"]).all():
        return rows
    rows = rows.assign(method=methods).drop_duplicates([*UNIT, "params", "dimension"])
    return rows.assign(rows=rows.groupby(UNIT)["trial"].transform("size")).reset_index(drop=True)


def as_rows(records: list[dict[str, Any]]) -> pd.DataFrame:
    """A table with the columns and types that a file gives."""
    blank = {column: "" for column, kind in TYPES.items() if kind is str}
    return pd.DataFrame([blank | record for record in records], columns=COLUMNS).astype(TYPES)


def with_parameters(rows: pd.DataFrame) -> pd.DataFrame:
    """The standard columns, followed by a column `param_<name>` for each grid parameter."""
    codes, texts = pd.factorize(rows["params"])
    points = pd.DataFrame([read_point(text) for text in texts], index=range(len(texts)))
    points = points.sort_index(axis=1).add_prefix("param_").take(codes).set_axis(rows.index)
    return pd.concat([rows[COLUMNS], points], axis=1)


def encode_rows(rows: pd.DataFrame, header: bool) -> bytes:
    """Whole units as lines of a file."""
    counts = ["supervised", "rounds", "converged", "rises", "rows"]
    cells = rows.astype(dict.fromkeys(counts, "Int64")).assign(format=FORMAT)
    texts = [column for column, kind in TYPES.items() if kind is str]
    for column in texts:
        cells[column] = cells[column].str.replace(NEEDS_APOSTROPHE, "'", regex=True)
    cells.loc[cells.duplicated(UNIT), ONCE_A_UNIT] = None
    lines = cells.to_csv(header=header, index=False, lineterminator="\n")
    if "\r" in lines:  # Python 3.11's csv leaves a carriage return inside a cell unquoted.
        lines = cells.to_csv(header=header, index=False, lineterminator="\n", quoting=csv.QUOTE_ALL)
    if "\0" in lines:
        raise ValueError("A name holds the NUL character, which a result file cannot store.")
    return lines.encode()


def read_rows(path: Path) -> pd.DataFrame:
    """A file of either format: the standard columns, then as text any that a user added."""
    try:
        return _decode_rows(path.read_bytes())
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not a usable result file: save it as UTF-8.") from error
    except ValueError as error:
        raise ValueError(f"{path} is not a usable result file: {error}") from error


def _decode_rows(content: bytes) -> pd.DataFrame:
    header = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").readline()
    if b"\0" in content:
        content = UNFINISHED.sub(b"", content)
    if b"\0" in content:  # pandas would silently drop the rest of that cell.
        line = content.partition(b"\0")[0].count(b"\n") + 1
        raise ValueError(f"line {line} holds a NUL byte. Remove it, or restore the file.")
    separator = max(",;\t", key=header.count)
    # All as text first: a data set called "NA" or "007" keeps its name.
    table = pd.read_csv(io.BytesIO(content), sep=separator, dtype=object, na_filter=False)
    cells = {column: table[column].to_numpy() for column in table}
    formats = set(cells.get("format", [])) - {""}
    if unknown := formats - {"1", "2"}:
        raise ValueError(f"it has format {min(unknown)!r}, and this jsrdr reads formats 1 and 2.")
    if formats == {"1"}:
        cells = dict.fromkeys(NEW_IN_FORMAT_2, np.full(len(table), "", dtype=object)) | cells
        cells["level"] = np.where(cells["format"] == "1", "0", "").astype(object)
    if missing := [column for column in COLUMNS if column not in cells]:
        raise ValueError(
            f"its first line lacks the column {missing[0]!r}. That line must name the columns, "
            "separated by commas, semicolons or tabs."
        )
    used = np.flatnonzero((cells["format"] != "") | (cells["accuracy"] != ""))
    cells = {column: values[used] for column, values in cells.items()}
    lines = used + 2

    columns = {column: _convert(column, cells[column], lines) for column in UNIT}
    unit = pd.DataFrame(columns).groupby(UNIT, sort=False, dropna=False).ngroup().to_numpy()
    sizes = np.bincount(unit)
    for column in ONCE_A_UNIT:
        given, by_unit = cells[column] != "", np.full(len(sizes), "", dtype=object)
        by_unit[unit[given]] = cells[column][given]
        cells[column] = by_unit[unit]
    broken = cells["rows"] == ""
    if not broken.any():
        columns |= {c: _convert(c, cells[c], lines) for c in COLUMNS if c not in UNIT}
        is_share = (columns["accuracy"] >= 0) & (columns["accuracy"] <= 1)
        broken = (columns["rows"] != sizes[unit]) | ~is_share
    if broken.any():
        raise ValueError(
            f"rows of the method {columns['method'][broken][0]!r} near line {lines[broken][0]} are "
            "missing, repeated or altered. Restore the file, or delete it and run again."
        )
    rows = pd.DataFrame(dict.fromkeys(COLUMNS) | cells | columns, copy=False)
    return _upgrade(rows) if formats == {"1"} else rows


def _convert(column: str, cells: np.ndarray, lines: np.ndarray) -> Any:
    """A column of text in its own type. Each distinct text is converted once, for speed."""
    truths = {"true": True, "1": True, "false": False, "0": False}
    # pandas saves a column of whole numbers with ".0" if some of its cells are empty.
    readers: dict[Any, Callable[[str], Any]] = {
        str: lambda text: text.removeprefix("'"),
        int: lambda text: int(text.removesuffix(".0")),
        float: lambda text: float(text.replace(",", ".") or "nan"),
        bool: lambda text: truths[text.lower()],
        "boolean": lambda text: truths[text.lower().removesuffix(".0")] if text else None,
    }
    codes, texts = pd.factorize(cells)
    read, values = readers[TYPES[column]], []
    for text in texts:
        try:
            values.append(read(text))
        except (KeyError, ValueError):
            line = lines[cells == text][0]
            raise ValueError(f"line {line} has {text!r} in the column {column!r}.") from None
    return pd.Series(values, dtype=TYPES[column]).values[codes]


def _upgrade(rows: pd.DataFrame) -> pd.DataFrame:
    """Fill in what format 1 held only inside names, such as "RDR, other graph (unsupervised)"."""
    names = {
        method: method.removesuffix(" (unsupervised)").partition(", ")
        for method in rows["method"].unique()
    }
    # A grid point overrides the estimator, so the last mention counts.
    codes, texts = pd.factorize(rows["estimator"] + " " + rows["params"])
    supervised = pd.Series(texts).str.extract(r".*(?:\b|__)supervised=(True|False)", expand=False)
    return rows.assign(
        family=rows["method"].map({method: parts[0] for method, parts in names.items()}),
        variant=rows["method"].map({method: parts[2] for method, parts in names.items()}),
        supervised=supervised.map({"True": True, "False": False}).astype("boolean").array[codes],
    )
