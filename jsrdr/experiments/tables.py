"""Tables of any results. `digits` is the number of decimals of a percentage."""

import pandas as pd

from jsrdr.experiments.layout import (
    axis_label,
    curve_rows,
    protocol_rows,
    trials_label,
    value_label,
    with_headings,
)
from jsrdr.experiments.markup import Table
from jsrdr.experiments.protocol import Protocol
from jsrdr.experiments.results import SETTING
from jsrdr.experiments.statistics import paired_tests
from jsrdr.experiments.summary import RUN, grid_edges, picked_rows, summarise

SIGNIFICANCE = 0.05
PICKS = {
    "best": "the best mean over the grid and the dimensions, picked on the test images",
    "validated": "parameters and dimension picked in each trial on the training images alone",
}


def comparison_table(
    results: pd.DataFrame, pick: str = "best", reference: str | None = None, digits: int = 1
) -> Table:
    """Mean ± standard deviation (dimension), with a row a method and a column a setting.

    `pick` is "best" or "validated". The best of a column is bold. * marks a significant difference
    from it, or from the method `reference`, and † a best point on the edge of its grid.
    """
    rows, title = with_headings(picked_rows(results, pick), SETTING)
    runs = rows.groupby([*RUN, "heading"], sort=False, dropna=False, observed=True, as_index=False)
    cells = runs.agg(
        trials=("trial", "size"),
        mean=("accuracy", "mean"),
        sd=("accuracy", "std"),
        dimension=("dimension", "max" if pick == "best" else "median"),
    )
    cells["mean"] = cells["mean"].round(9)
    leaders = cells.loc[cells.groupby("heading", observed=True)["mean"].idxmax(), RUN]
    tests = paired_tests(results, reference, pick)
    tests = tests[tests["p_holm"] < SIGNIFICANCE]
    if reference is None:
        swapped = tests.rename(columns={"method": "other", "other": "method"})
        tests = pd.concat([tests, swapped]).merge(leaders)
    differs = _among(cells, tests.assign(method=tests["other"]))
    on_edge = _among(cells, grid_edges(results)) & (pick == "best")
    cells["text"] = _cell_texts(cells, "mean", "sd", digits) + _dimensions(cells)
    cells.loc[differs, "text"] += "*"
    cells.loc[on_edge, "text"] += "†"
    cells["text"] += _fewer_trials(cells)

    methods = results["method"].unique()
    frame = cells.pivot(index="method", columns="heading", values="text").reindex(methods)
    means = cells.pivot(index="method", columns="heading", values="mean").reindex(methods)
    bold = list(zip(*(means == means.max()).to_numpy().nonzero(), strict=True))
    frame.columns = [heading or "Accuracy" for heading in frame.columns]
    dimension = "dimension" if pick == "best" else "median dimension"
    caption = _caption(title, cells["trials"].max(), f"({dimension}): {PICKS[pick]}")
    caption += " Bold: the best of its column."
    if differs.any():
        caption += f" *: differs from {reference or 'that best'} by a paired t-test, at p < "
        caption += f"{SIGNIFICANCE} after Holm's correction within the column."
    if on_edge.any():
        caption += " †: the best point is on the edge of the grid."
    return Table(frame.fillna("–").rename_axis("Method"), caption, bold)


def accuracy_table(
    results: pd.DataFrame, x: str = "dimension", panels: str | None = None, digits: int = 1
) -> Table:
    """The means that `plots.accuracy_figure` draws, with a row a line and a column a value of `x`."""
    rows, title = curve_rows(results, x, panels)
    lines = rows.assign(method=pd.Categorical(rows["method"], results["method"].unique()))
    groups = lines.groupby(["heading", "method", x], dropna=False, observed=True)["accuracy"]
    means = groups.mean().map(lambda mean: f"{100 * mean:.{digits}f}")
    frame = means.unstack(x).sort_index(axis=1)
    frame.columns = ["Any" if pd.isna(value) else value_label(value) for value in frame.columns]
    names = [", ".join(filter(None, (method, heading))) for heading, method in frame.index]
    caption = (
        f"Mean accuracy in percent of {trials_label(groups.size())}, at the best of the rest of "
    )
    caption += f"the grid. Columns: {axis_label(x)}."
    return Table(frame.set_axis(pd.Index(names, name="Method")), _titled(title, caption))


def size_table(results: pd.DataFrame, protocol: Protocol, digits: int = 1) -> pd.DataFrame:
    """The paper's table on one database, with both picks. Its caption is in `attrs["caption"]`."""
    rows = protocol_rows(results, protocol)
    summary = summarise(rows).merge(rows[[*SETTING, "data_hash"]].drop_duplicates())
    cells, title = with_headings(summary, SETTING)
    best = _cell_texts(cells, "best", "best_sd", digits) + _dimensions(cells) + _fewer_trials(cells)
    cells = cells.assign(
        best=best, validated=_cell_texts(cells, "validated", "validated_sd", digits)
    )
    frame = pd.DataFrame(index=pd.Index(rows["method"].unique(), name="Method"))
    for heading, column in cells.set_index("method").groupby("heading", observed=True):
        for pick in PICKS:
            frame[f"{heading or 'Accuracy'}: {pick}"] = column[pick]
    frame = frame.fillna("").reset_index()
    about = f"(dimension). Best: {PICKS['best']}. Validated: {PICKS['validated']}"
    frame.attrs["caption"] = _caption(title, cells["trials"].max(), about)
    return frame


def _among(cells: pd.DataFrame, runs: pd.DataFrame) -> pd.Series:
    """Whether each cell's setting and method are among these."""
    found = cells[RUN].merge(runs[RUN].drop_duplicates(), how="left", indicator=True)
    return found["_merge"] == "both"


def _cell_texts(cells: pd.DataFrame, mean: str, sd: str, digits: int) -> pd.Series:
    def text(pair: pd.Series) -> str:
        return " ± ".join(f"{100 * value:.{digits}f}" for value in pair.dropna())

    return cells[[mean, sd]].apply(text, axis=1)


def _dimensions(cells: pd.DataFrame) -> pd.Series:
    return cells["dimension"].map(" ({:.0f})".format)


def _fewer_trials(cells: pd.DataFrame) -> pd.Series:
    most = cells["trials"].max()
    return cells["trials"].map(lambda trials: "" if trials == most else f", {trials} trials")


def _caption(title: str, trials: int, about: str) -> str:
    return _titled(
        title, f"Accuracy in percent, mean ± standard deviation of {trials} trials {about}."
    )


def _titled(title: str, text: str) -> str:
    return f"{title}. {text}" if title else text
