"""The result file: a tidy CSV, one row for each trial, method, grid point and dimension."""

import csv
import os
import re
import shutil
from pathlib import Path

import pandas as pd

from jsrdr.experiments.provenance import digest

FORMAT = 1
SETTING = ["dataset", "per_class", "block", "occlusion", "occlude_training", "seed"]
DIAGNOSTICS = ["rounds", "converged", "rises", "zero_rows", "overlap", "own_class"]
# The same for all rows of a trial and method, and long, so the file holds them on the first only.
PROVENANCE = ["rows", "data_hash", "code", "recipe", "estimator", "versions"]
SCORES = ["trial", "method", "params", "dimension", "accuracy", "validation"]
COLUMNS = ["format", *SETTING, *SCORES, *DIAGNOSTICS, *PROVENANCE]
TEXT = ["dataset", "occlusion", "method", "params", *PROVENANCE[1:]]
INTEGERS = ["format", "per_class", "block", "seed", "trial", "dimension", "rows"]
FLOATS = ["accuracy", "validation", *DIAGNOSTICS]
UNIT = [*SETTING, "trial", "method"]
# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_START = r"^(?=[=+\-@\t\r\n'])"
# Leaves room for the rest of a file name within the usual 255 bytes.
LONGEST_STEM = 40


def safe_name(name: str) -> str:
    """A user's text as part of a file name. Distinct texts stay distinct.

    >>> safe_name("yaleb"), safe_name("../my faces")[:9]
    ('yaleb', 'my-faces-')
    """
    plain = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:LONGEST_STEM]
    return name if name and plain == name else f"{plain or 'data'}-{digest(name)[:6]}"


def file_name(
    dataset: str,
    per_class: int,
    block: int,
    occlusion: str = "black",
    occlude_training: bool = True,
) -> str:
    """The name of a setting's file inside a folder of results.

    >>> file_name("yaleb", 20, 5)
    'yaleb_train20_black5.csv'
    """
    damage = f"{occlusion}{block}" + ("" if occlude_training else "_test-only")
    return f"{safe_name(dataset)}_train{per_class}_{damage if block else 'clean'}.csv"


def tidy(rows: pd.DataFrame) -> pd.DataFrame:
    """The columns in their order and types, the same from a run as from a file."""
    kinds = {str: TEXT, "int64": INTEGERS, float: FLOATS, bool: ["occlude_training"]}
    types = {column: kind for kind, columns in kinds.items() for column in columns}
    return rows.reindex(columns=COLUMNS).astype(types).reset_index(drop=True)


def load_for_appending(path: Path) -> pd.DataFrame:
    """Read a file that is to grow, which another program may have rearranged."""
    saved = load_results(path)
    header = pd.read_csv(path, nrows=0, encoding="utf-8-sig").columns.tolist()
    if header != COLUMNS or not path.read_bytes().endswith(b"\n"):
        raise ValueError(
            f"{path} cannot be added to: its columns were changed, or its last line is unfinished. "
            "Choose another output."
        )
    return saved


def append_results(rows: pd.DataFrame, path: Path) -> None:
    """Add rows to a file in one step: a kill leaves the old file or the new, never a part."""
    text = rows.astype({"rows": "Int64", "rounds": "Int64", "converged": "Int64", "rises": "Int64"})
    for column in TEXT:
        text[column] = text[column].str.replace(FORMULA_START, "'", regex=True)
    text.loc[text.duplicated(UNIT), PROVENANCE] = None
    # Python 3.11's csv leaves a carriage return inside a cell unquoted.
    has_return = any(text[column].str.contains("\r").any() for column in TEXT)
    quoting = csv.QUOTE_ALL if has_return else csv.QUOTE_MINIMAL
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        is_new = not path.exists()
        if not is_new:
            shutil.copyfile(path, draft)
        with draft.open("w" if is_new else "a", encoding="utf-8", newline="") as file:
            text.to_csv(file, header=is_new, index=False, lineterminator="\n", quoting=quoting)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def load_results(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read a result file, or all those in a folder, as `run_experiment` returned them."""
    path = Path(path)
    if not path.is_dir():
        try:
            return _read(path)
        except ValueError as error:
            raise ValueError(f"{path} is not a usable result file: {error}") from error
    files = sorted(file for file in path.glob("*.csv") if not file.name.startswith("."))
    if not files:
        raise FileNotFoundError(f"There is no result file (*.csv) in {path}.")
    return pd.concat(map(load_results, files), ignore_index=True)


def _read(path: Path) -> pd.DataFrame:
    # All as text first: a data set called "NA" or "007" keeps its name.
    rows = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig").fillna("")
    rows = rows[(rows != "").any(axis=1)]
    if "format" in rows and (others := set(rows["format"]) - {str(FORMAT)}):
        raise ValueError(f"it has format {min(others)!r}, and this jsrdr reads format {FORMAT}.")
    if missing := [column for column in COLUMNS if column not in rows]:
        raise ValueError(
            f"its first line lacks the column {missing[0]!r}. "
            "That line must name the columns, separated by commas."
        )
    units = [rows[column] for column in UNIT]
    rows[PROVENANCE] = rows[PROVENANCE].replace("", None).groupby(units).transform("first")
    for column in INTEGERS + FLOATS:
        try:
            rows[column] = rows[column].replace("", None).astype(float)
        except ValueError as error:
            raise ValueError(f"in the column {column!r}, {error}.") from error
    broken = rows.groupby(units)["rows"].transform("size") != rows["rows"]
    broken |= rows[INTEGERS + PROVENANCE].isna().any(axis=1) | ~rows["accuracy"].between(0, 1)
    broken |= ~rows["occlude_training"].str.lower().isin(["true", "false"])
    if broken.any():
        row = rows[broken].iloc[0]
        raise ValueError(
            f"rows of the method {row['method']!r} near line {row.name + 2} are missing, repeated "
            "or altered. Restore the file, or delete it and run again."
        )
    rows["occlude_training"] = rows["occlude_training"].str.lower() == "true"
    for column in TEXT:
        rows[column] = rows[column].str.removeprefix("'")
    return tidy(rows)
