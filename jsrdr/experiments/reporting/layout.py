"""Which rows share a table's column or a figure's panel, and the words that name it."""

from numbers import Real
from typing import Any

import pandas as pd

from jsrdr.datasets import NOISE_LEVELS
from jsrdr.experiments.keeping.results import SETTING
from jsrdr.experiments.protocol import Protocol
from jsrdr.experiments.reporting.summary import best_rows, check_same_data, number_groups

AXIS_LABELS = {
    "dimension": "Dimension",
    "per_class": "Training images a person",
    "block": "Block size (pixels)",
    "level": "Noise level",
    "param_alpha": "α",
    "param_lam": "λ",
}
CORRUPTION = ["occlusion", "block", "level", "occlude_training"]


def axis_label(column: str) -> str:
    """A column's name in words."""
    return AXIS_LABELS.get(column, column.removeprefix("param_"))


def value_label(value: Any) -> str:
    """A value on an axis: 10, not 10.0."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def sorted_values(column: pd.Series) -> list[Any]:
    """A column's distinct values: numbers rising, then the others as they appear."""
    values = column.dropna().unique().tolist()
    numbers = [value for value in values if isinstance(value, Real)]
    return sorted(numbers) + [value for value in values if not isinstance(value, Real)]


def check_columns(results: pd.DataFrame, *columns: str) -> None:
    """Refuse to report on a column that is absent or empty."""
    for column in columns:
        if column not in results or results[column].isna().all():
            held = ", ".join(results.dropna(axis=1, how="all").columns)
            raise ValueError(f"The results have no {column!r}. They have: {held or 'no rows'}.")


def trials_label(counts: pd.Series) -> str:
    """How many trials lie behind a report's means."""
    fewest, most = counts.min(), counts.max()
    if fewest < most:
        return f"{fewest} to {most} trials"
    return "1 trial" if most == 1 else f"{most} trials"


def may_have_labels(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's fit may have used the labels. Older files do not say of every method."""
    return rows["supervised"].astype("boolean").fillna(True).astype(bool)


def protocol_rows(results: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """The rows of a protocol's table, without variants, and with its title as their `dataset`."""
    rows = results[
        (results["dataset"] == protocol.name)
        & results["per_class"].isin(protocol.per_class)
        & (results["block"] == protocol.block)
        & (results["occlusion"] == "black")
        & results["occlude_training"]
        & (results["variant"] == "")
    ]
    if rows.empty:
        raise ValueError(
            f"There are no results on {protocol.name!r} at {list(protocol.per_class)} images a "
            f"person and block {protocol.block}."
        )
    return rows.assign(dataset=protocol.title)


def with_headings(rows: pd.DataFrame, columns: list[str]) -> tuple[pd.DataFrame, str]:
    """The rows with a `heading` that names what varies in these columns, and a title for the rest.

    The headings are ordered categories: databases as they appear, and numbers rising.
    """
    check_same_data(rows)
    groups = number_groups(rows, columns)
    firsts = rows.groupby(groups).head(1).reset_index(drop=True)
    firsts["block"] = rows["block"].groupby(groups).max()  # A curve may start from clean images.
    firsts = firsts.sort_values(columns, key=_order, na_position="first")
    words = pd.DataFrame(
        [[_words(row, column, firsts) for column in columns] for row in firsts.to_dict("records")],
        index=firsts.index,
    )
    varies = words.nunique() > 1
    headings = words.apply(lambda parts: ", ".join(filter(None, parts[varies])), axis=1)
    title = ", ".join(filter(None, words.iloc[0][~varies]))
    heading = pd.Categorical(headings[groups], categories=headings, ordered=True)
    return rows.assign(heading=heading), title


def curve_rows(results: pd.DataFrame, x: str, panels: str | None) -> tuple[pd.DataFrame, str]:
    """`best_rows` at each `x` under their panels' headings, and a title.

    A method that does not depend on `x` has its best rows, with `x` missing.
    """
    extra = [] if panels is None else [panels]
    check_columns(results, x, *extra)
    rows = best_rows(results, [x, *extra])
    if x == "dimension":
        rows = pd.concat([rows.assign(along=True), best_rows(results, extra).assign(along=False)])
        run = number_groups(rows, [*SETTING, "method", *extra])
        has_curve = rows[x].where(rows["along"]).groupby(run).transform("nunique") > 1
        rows = rows.assign(dimension=rows[x].where(has_curve))[rows["along"] == has_curve]
    if x == "per_class" and (rows[x] == 0).any():
        raise ValueError("A fixed split (per_class 0) has no training size: leave its rows out.")
    if x in ("block", "level"):
        rows = _start_from_clean(rows, x)
    return with_headings(rows, [c for c in dict.fromkeys(SETTING + extra) if c != x])


def _start_from_clean(rows: pd.DataFrame, x: str) -> pd.DataFrame:
    """Uncorrupted rows become the point 0 of every kind of corruption that `x` measures."""
    clean = (rows["occlusion"] == "black") & (rows["block"] == 0)
    same = [column for column in SETTING if column not in CORRUPTION]
    kind = [column for column in CORRUPTION if column != x]
    kinds = rows.loc[rows[x] > 0, same + kind].drop_duplicates()
    rows = rows.assign(number=range(len(rows)))
    starts = rows[clean].drop(columns=kind).assign(**{x: 0}).merge(kinds, on=same)
    return pd.concat([rows[~rows["number"].isin(starts["number"])], starts])


def _order(column: pd.Series) -> pd.Series:
    is_number = pd.api.types.is_numeric_dtype(column)
    return column if is_number else pd.Series(pd.factorize(column)[0], column.index)


def _words(row: dict[str, Any], column: str, settings: pd.DataFrame) -> str:
    """A setting's value in a column. The usual value goes unsaid, unless others are beside it."""
    value = row[column]
    same_corruption = settings[settings["occlusion"] == row["occlusion"]]
    match column:
        case "per_class":
            return f"{value} a person" if value else "fixed split"
        case "occlusion" if row["block"]:
            return f"{value} occlusion"
        case "occlusion":
            return "clean" if value == "black" else value
        case "block":
            return f"block {value}" if value else ""
        case "level":
            has_levels = row["occlusion"] in NOISE_LEVELS or same_corruption["level"].any()
            return f"level {value_label(value)}" if has_levels else ""
        case "occlude_training" if not value:
            return "test images only"
        case "occlude_training":
            is_clean = row["occlusion"] == "black" and not row["block"]
            return "" if is_clean or same_corruption[column].all() else "training images too"
        case "seed":
            return f"seed {value}" if settings["seed"].any() else ""
    return value if isinstance(value, str) else f"{axis_label(column)} = {value_label(value)}"
