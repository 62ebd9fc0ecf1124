"""The figures. Each has a panel for each reading of the graph, and bands of ± one deviation."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jsrdr.experiments import evidence
from jsrdr.experiments.grids import DESCENT, READINGS, SOLVERS, label
from jsrdr.experiments.protocol import Protocol
from jsrdr.experiments.style import method_style, plain_label
from jsrdr.experiments.summary import best_rows

PANELS = {
    "supervised": "Graphs within classes (supervised)",
    "unsupervised": "Graphs without labels, as the paper is written",
}


def alpha_figure(results: pd.DataFrame, p: Protocol) -> Figure:
    """The paper's Figure 1: accuracy against α."""
    curves = {
        label(solver, "", reading): evidence.alpha_curve(results, p, solver, reading)
        for reading in READINGS
        for solver in SOLVERS
    }
    # Evenly spaced, since a logarithmic axis has no place for α = 0.
    alphas = sorted(pd.concat(curves)["alpha"].unique())
    placed = {k: rows.assign(place=rows["alpha"].map(alphas.index)) for k, rows in curves.items()}
    title = f"{p.describe(p.figure_size, p.block)}, the best λ at each α"
    figure = curve_figure(placed, "place", "Regularisation α", title)
    for axes in figure.axes:
        axes.set_xticks(range(len(alphas)), [f"{alpha:g}" for alpha in alphas])
    return figure


def dimension_figure(results: pd.DataFrame, p: Protocol) -> Figure:
    """The paper's Figure 2: accuracy against dimension. A method with no curve is a level line."""
    setting = evidence.select(results, p.figure_size, p.dimension_block)
    names = evidence.main_methods(setting)
    curves = {name: evidence.dimension_curve(results, p, name) for name in names}
    levels = [name for name, rows in curves.items() if rows["dimension"].nunique() < 2]
    if drawn := [rows["dimension"] for name, rows in curves.items() if name not in levels]:
        ends = pd.concat(drawn).agg(["min", "max"])
        for name in levels:
            rows = best_rows(setting[setting["method"] == name])
            curves[name] = pd.concat([rows.assign(dimension=end) for end in ends])
    title = p.describe(p.figure_size, p.dimension_block)
    return curve_figure(curves, "dimension", "Dimension (features kept)", title)


def size_figure(results: pd.DataFrame, p: Protocol) -> Figure:
    """The paper's tables as a figure: accuracy against training images a person."""
    rows = pd.concat([evidence.select(results, size, p.block) for size in p.sizes])
    chosen = best_rows(rows)
    curves = {name: chosen[chosen["method"] == name] for name in evidence.main_methods(rows)}
    title = f"{p.describe(block=p.block)}, best mean over each grid"
    return curve_figure(curves, "per_class", "Training images a person", title)


def block_figure(results: pd.DataFrame, p: Protocol) -> Figure:
    """Accuracy against block size."""
    title = f"{p.describe(p.ablation_size)}, each method at one grid point"
    curves = evidence.block_curves(results, p)
    return curve_figure(curves, "block", "Side of the black block (pixels)", title)


def draw_curve(axes: Axes, curve: pd.DataFrame, method: str, line: str, **options: Any) -> None:
    """The column `mean` in the method's colour and marker, inside a band of ± `std`."""
    mean, spread, style = curve["mean"], curve["std"], method_style(method)
    axes.plot(mean, line, color=style["color"], marker=style["marker"], **options)
    axes.fill_between(
        curve.index, mean - spread, mean + spread, color=style["color"], alpha=0.15, linewidth=0
    )


def curve_figure(curves: Mapping[str, pd.DataFrame], x: str, x_label: str, title: str) -> Figure:
    """Mean accuracy of each method's rows against the column `x`."""
    figure, panels = plt.subplots(1, 2, figsize=(10, 4), sharey=True, layout="constrained")
    points = pd.concat(curves)
    for axes, (reading, heading) in zip(panels, PANELS.items(), strict=True):
        for name in evidence.under_reading(list(curves), reading):
            curve = 100 * curves[name].groupby(x)["accuracy"].agg(["mean", "std"])
            plain = name.removesuffix(READINGS["unsupervised"])
            # In the right panel a method with no graph only repeats the left, for comparison.
            line = ":" if reading == "unsupervised" and name == plain else "-"
            text = plain_label(plain + " (ours)" * (plain == DESCENT))
            depth = 3 if plain in SOLVERS else 2
            draw_curve(axes, curve, plain, line, label=text, markersize=5, zorder=depth)
        if x != "dimension":
            axes.set_xticks(sorted(points[x].unique()))
        axes.set_xlabel(x_label)
        axes.set_title(heading, fontsize="medium")
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("Accuracy (%), mean ± standard deviation")
    if any(drawn.get_linestyle() == ":" for drawn in panels[1].lines):
        panels[0].plot([], ":", color="grey", label="No graph: as on the left")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.suptitle(plain_label(f"{title} ({points['trial'].nunique()} trials)"))
    return figure
