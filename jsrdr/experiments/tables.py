"""Tables of any results. `digits` is the number of decimals of a percentage."""

import numpy as np
import pandas as pd

from jsrdr.experiments.keeping.results import SETTING
from jsrdr.experiments.protocol import Protocol
from jsrdr.experiments.reporting import layout
from jsrdr.experiments.reporting.markup import Table
from jsrdr.experiments.reporting.statistics import paired_tests
from jsrdr.experiments.reporting.summary import (
    RUN,
    best_rows,
    grid_edges,
    is_among,
    picked_rows,
    validated_rows,
)

SIGNIFICANCE = 0.05
PICKS = {
    "best": "Best: the best mean over the grid, picked on the test images (its dimension).",
    "validated": "Validated: picked in each trial on training images alone (median dimension).",
}


def comparison_table(
    results: pd.DataFrame,
    pick: str = "best",
    reference: str | None = None,
    digits: int = 1,
    caption: str = "",
) -> Table:
    """Mean ± standard deviation (dimension), with a row a method and a column a setting.

    `pick` is "best" or "validated". The highest of a column is bold. * marks a significant
    difference from it, or from the method `reference`, and † a best point on the edge of its grid.
    `caption` goes in front of the sentences that explain all this.
    """
    results, title = layout.with_headings(results, SETTING)
    rows = picked_rows(results, pick, partial=True)
    cells = _cells(rows, pick, digits)
    notes = [caption, _caption(title, cells), PICKS[pick], "Bold: the highest of its column."]

    differing = paired_tests(rows, reference, pick)
    differing = differing[differing["p_holm"] < SIGNIFICANCE]
    if reference is None:
        leaders = cells.loc[cells.groupby("heading", observed=True)["mean"].idxmax(), RUN]
        swapped = differing.rename(columns={"method": "other", "other": "method"})
        differing = pd.concat([differing, swapped]).merge(leaders)
    if len(differing):
        cells.loc[is_among(cells, differing.assign(method=differing["other"])), "text"] += "*"
        notes.append(
            f"*: differs from {reference or 'the highest'} (paired t-test, p < {SIGNIFICANCE} "
            "after Holm's correction within the column)."
        )
    if pick == "best" and len(edges := grid_edges(results).query("not is_bound")):
        cells.loc[is_among(cells, edges), "text"] += "†"
        notes.append("†: the best point is on the edge of the grid.")

    texts, means = (_by_method(cells, column, results) for column in ("text", "mean"))
    bold = [(row, column) for row, column in np.argwhere(means == means.max())]
    return Table(texts.astype(object).fillna("–"), " ".join(notes).strip(), bold)


def accuracy_table(
    results: pd.DataFrame, x: str = "dimension", panels: str | None = None, digits: int = 1
) -> Table:
    """The means that `plots.accuracy_figure` draws: a row a line, and a column a value of `x`."""
    rows, title = layout.curve_rows(results, x, panels)
    labels = {value: layout.value_label(value) for value in layout.sorted_values(rows[x])}
    rows = rows.assign(
        method=pd.Categorical(rows["method"], results["method"].unique()),
        column=pd.Categorical([labels.get(v, "Any") for v in rows[x]], [*labels.values(), "Any"]),
    )
    points = rows.groupby(["heading", "method", "column"], observed=True)["accuracy"]
    frame = points.mean().map(lambda mean: _percent(mean, digits)).unstack().sort_index(axis=1)
    names = [", ".join(filter(None, (method, heading))) for heading, method in frame.index]
    about = ", ".join(filter(None, (title, layout.trials_label(points.size()))))
    caption = (
        f"Mean accuracy in percent ({about}), at the best of the rest of the grid. "
        f"Columns: {layout.axis_label(x)}."
    )
    return Table(frame.set_axis(pd.Index(names, name="Method")), caption)


def size_table(results: pd.DataFrame, protocol: Protocol, digits: int = 1) -> pd.DataFrame:
    """The paper's table on one database, with both picks. Its caption is in `attrs["caption"]`."""
    rows, title = layout.with_headings(layout.protocol_rows(results, protocol), SETTING)
    cells = _cells(best_rows(rows), "best", digits)
    best = _by_method(cells, "text", rows)
    validated = _by_method(_cells(validated_rows(rows), "validated", digits), "text", rows)
    frame = pd.DataFrame(index=best.index)
    for heading in best:
        frame[f"{heading}: best"] = best[heading]
        frame[f"{heading}: validated"] = validated[heading]
    frame = frame.astype(object).fillna("–").reset_index()
    frame.attrs["caption"] = " ".join([_caption(title, cells), *PICKS.values()])
    return frame


def _cells(rows: pd.DataFrame, pick: str, digits: int) -> pd.DataFrame:
    """Each run's `heading`, `trials`, `mean` and `text`, from its picked rows."""
    runs = rows.groupby([*RUN, "heading"], sort=False, observed=True, as_index=False)
    cells = runs.agg(
        trials=("trial", "size"),
        mean=("accuracy", "mean"),
        sd=("accuracy", "std"),
        dimension=("dimension", "max" if pick == "best" else "median"),
    )
    texts, most = [], cells["trials"].max()
    for cell in cells.itertuples():
        spread = f" ± {_percent(cell.sd, digits)}" if cell.trials > 1 else ""
        fewer = f", {cell.trials} of {most} trials" if cell.trials < most else ""
        texts.append(f"{_percent(cell.mean, digits)}{spread} ({cell.dimension:.0f}){fewer}")
    return cells.assign(text=texts, mean=cells["mean"].round(9))


def _by_method(cells: pd.DataFrame, values: str, results: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, in the results' order, and a column for each heading."""
    frame = cells.pivot(index="method", columns="heading", values=values)
    frame = frame.reindex(
        index=results["method"].unique(), columns=results["heading"].cat.categories
    )
    frame.columns = [heading or "Accuracy" for heading in frame.columns]
    return frame.rename_axis("Method")


def _percent(share: float, digits: int) -> str:
    # Means often end in exactly 5. Rounding first sends them the same way on every machine.
    return f"{round(100 * share, 9):.{digits}f}"


def _caption(title: str, cells: pd.DataFrame) -> str:
    setting = f" ({title})" if title else ""
    trials = layout.trials_label(cells["trials"])
    return f"Accuracy in percent{setting}, mean ± standard deviation of {trials}."
