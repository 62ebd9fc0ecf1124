"""Figures of any results. Settings that differ are never averaged: each has its own panel."""

import math
import textwrap
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from jsrdr.experiments.keeping.results import SETTING
from jsrdr.experiments.protocol import Protocol
from jsrdr.experiments.reporting import layout
from jsrdr.experiments.reporting.style import line_styles, method_style, plain_label
from jsrdr.experiments.reporting.summary import RUN, best_rows

PANEL_WIDTH_INCHES = 3.8
PANEL_HEIGHT_INCHES = 3.4
MARGIN_INCHES = 1.8
PANELS_A_ROW = 3
# About this many characters of a title fit over one panel.
TITLE_WIDTH = 42
BAND_OPACITY = 0.15
# Along one side of a sensitivity map.
MOST_NUMBERED_CELLS = 8


def accuracy_figure(
    results: pd.DataFrame, x: str = "dimension", panels: str | None = None
) -> Figure:
    """Each method's best mean accuracy at each `x`, in a band of ± one standard deviation.

    `x` is "dimension", "per_class", "block", "level" or a `param_` column. A method that does not
    depend on it is a level line. Each other setting has a panel, as has each value of the column
    `panels`. `tables.accuracy_table` gives the numbers.
    """
    rows, title = layout.curve_rows(results, x, panels)
    rows = rows.assign(percent=100 * rows["accuracy"], place=rows[x]).reset_index(drop=True)
    values = layout.sorted_values(rows[x])
    if x.startswith("param_"):
        # A grid may hold 0, span decades or not be numbers, so its values are evenly spaced.
        rows["place"] = rows[x].map({value: place for place, value in enumerate(values)})
    styles = line_styles(results.groupby("method", sort=False)["family"].first().to_dict())
    trials = layout.trials_label(
        rows.groupby(["heading", "method", x], dropna=False, observed=True).size()
    )
    figure, grid = _panels(rows, title, trials)
    first_of_dataset: dict[str, Axes] = {}
    for axes, panel in grid:
        axes.sharey(first_of_dataset.setdefault(panel["dataset"].iloc[0], axes))
        for name, line in panel.groupby("method", sort=False):
            _draw_method(axes, line, plain_label(name), styles[name])
        ticks = panel.dropna(subset=x).drop_duplicates(x)
        if x != "dimension":
            axes.set_xticks(ticks["place"], list(map(_tick_label, ticks[x])))
        axes.set(xlabel=plain_label(layout.axis_label(x)), ylabel="Accuracy (%), mean ± sd")
        axes.grid(alpha=0.3)
    _legend(figure)
    return figure


def size_figure(results: pd.DataFrame, protocol: Protocol) -> Figure:
    """The paper's table on one database as a figure: accuracy against training size."""
    rows = layout.protocol_rows(results, protocol)
    supervised = layout.may_have_labels(rows)
    if supervised.nunique() < 2:
        return accuracy_figure(rows, "per_class")
    labels = np.where(supervised, "Supervised", "Unsupervised")
    rows = rows.assign(labels=labels).sort_values("labels", kind="stable")
    return accuracy_figure(rows, "per_class", panels="labels")


def sensitivity_figure(results: pd.DataFrame, x: str, y: str) -> Figure:
    """Best mean accuracy at each pair of values of two `param_` columns, or one and "dimension".

    Each setting and method that has both gets a panel.
    """
    layout.check_columns(results, x, y)
    both = results.dropna(subset=[x, y])
    if both.empty or x == y:
        raise ValueError(f"No method has {x!r} and {y!r} as two parameters.")
    rows, title = layout.with_headings(best_rows(both, [x, y]), ["method", *SETTING])
    trials = layout.trials_label(rows.groupby(["heading", x, y], observed=True).size())
    figure, grid = _panels(rows, title, trials)
    for axes, panel in grid:
        means = 100 * panel.pivot_table("accuracy", y, x, sort=False)
        means = means.loc[layout.sorted_values(panel[y])[::-1], layout.sorted_values(panel[x])]
        means = means.rename(index=_tick_label, columns=_tick_label)
        look = {"annot_kws": {"size": "small"}, "cbar_kws": {"label": "Mean accuracy (%)"}}
        numbers_fit = max(means.shape) <= MOST_NUMBERED_CELLS
        sns.heatmap(means, annot=numbers_fit, fmt=".1f", cmap="viridis", ax=axes, **look)
        axes.set(xlabel=plain_label(layout.axis_label(x)), ylabel=plain_label(layout.axis_label(y)))
        axes.tick_params("y", rotation=0)
    return figure


def convergence_figure(results: pd.DataFrame) -> Figure:
    """The objective by round in trial 0, at the best grid point.

    Each setting and method has a panel, since objectives differ in scale.
    """
    fits = results[results["objective"] != ""]
    if fits.empty:
        raise ValueError("These results hold no objective: no method of theirs has `objective_`.")
    points = best_rows(results)[[*RUN, "params"]].drop_duplicates()
    fits, title = layout.with_headings(fits.merge(points), ["method", *SETTING])
    figure, panels = _panels(fits, title, "trial 0")
    for axes, rows in panels:
        (fit,) = rows.itertuples()
        objective = np.array(fit.objective.split(), dtype=float)
        rounds, label = np.arange(1, len(objective) + 1), plain_label(fit.params)
        axes.plot(rounds, objective, markersize=3, label=label, **method_style(fit.family))
        spans_decades = 0 < 100 * objective.min() < objective.max()
        axes.set(xlabel="Round", ylabel="Objective", yscale="log" if spans_decades else "linear")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
        if fit.params:
            axes.legend(fontsize="small", frameon=False)
    return figure


def _tick_label(value: Any) -> str:
    return plain_label(layout.value_label(value))


def _panels(
    rows: pd.DataFrame, title: str, note: str
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """A titled figure, and the axes and rows of each heading."""
    count = rows["heading"].nunique()
    columns = 2 if count == 4 else min(count, PANELS_A_ROW)
    lines = math.ceil(count / columns)
    size = MARGIN_INCHES + PANEL_WIDTH_INCHES * columns, PANEL_HEIGHT_INCHES * lines
    figure = plt.figure(figsize=size, layout="constrained")
    figure.suptitle(plain_label(textwrap.fill(f"{title} ({note})".strip(), TITLE_WIDTH * columns)))
    panels = []
    for place, (heading, part) in enumerate(rows.groupby("heading", observed=True), 1):
        axes = figure.add_subplot(lines, columns, place)
        axes.set_title(plain_label(textwrap.fill(heading, TITLE_WIDTH)), fontsize="medium")
        panels.append((axes, part))
    return figure, panels


def _draw_method(axes: Axes, rows: pd.DataFrame, label: str, style: dict[str, Any]) -> None:
    level = rows.loc[rows["place"].isna(), "percent"]
    if len(level):
        mean, sd = level.mean(), level.std()
        axes.axhline(mean, label=label, color=style["color"], linestyle=style["linestyle"])
        if len(level) > 1:
            axes.axhspan(mean - sd, mean + sd, color=style["color"], alpha=BAND_OPACITY, lw=0)
    if len(level) < len(rows):
        band = {"errorbar": "sd", "err_kws": {"alpha": BAND_OPACITY, "linewidth": 0}}
        look = style | {"markeredgecolor": style["color"], "markersize": 5, "label": label}
        points = rows[["place", "percent"]].astype(float)
        sns.lineplot(points, x="place", y="percent", legend=False, ax=axes, **band, **look)


def _legend(figure: Figure) -> None:
    """One legend under the panels, in as many columns as fit. The figure grows to hold it."""
    lines = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    labels = [textwrap.fill(str(label), TITLE_WIDTH) for label in lines]
    width, height = figure.get_size_inches()
    inches_an_entry = 0.7 + 0.065 * min(max(map(len, labels)), TITLE_WIDTH)
    columns = max(1, int(width / inches_an_entry))
    legend = figure.legend(
        lines.values(),
        labels,
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        handlelength=3,
        fontsize="small",
    )
    figure.set_figheight(height + legend.get_window_extent().height / figure.dpi)
