"""The tables and figures of the studies beyond the paper."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jsrdr.datasets import OCCLUSIONS
from jsrdr.experiments import beyond
from jsrdr.experiments.beyond import LDA, OURS, RANDOM, SRC, SVM
from jsrdr.experiments.markup import captioned
from jsrdr.experiments.plots import draw_curve
from jsrdr.experiments.protocol import protocol_for
from jsrdr.experiments.publish import save
from jsrdr.experiments.results import SETTING, load_results
from jsrdr.experiments.splits import Setting
from jsrdr.experiments.style import plain_label
from jsrdr.experiments.summary import CONFIDENCE, best_rows, compare

Settings = Mapping[str, Iterable[Setting]]
RESAMPLES = 2000
TUNED = "Each peer is at its best grid point on the test images; ours tunes itself in training."


def rows_at(results: pd.DataFrame, dataset: str, setting: Setting) -> pd.DataFrame:
    """Each method's rows at its best grid point, in one setting."""
    wanted = pd.Series([dataset, *setting[:4]], index=SETTING[:5])
    rows = results[(results[wanted.index] == wanted).all(axis=1)]
    if rows.empty:
        raise ValueError(f"These results have no run on {_describe(dataset, setting)}.")
    return best_rows(rows)


def errors(results: pd.DataFrame, dataset: str, setting: Setting) -> pd.DataFrame:
    """Errors in percent, a row for each trial and a column for each method."""
    rows = rows_at(results, dataset, setting)
    return 100 * (1 - rows.pivot(index="trial", columns="method", values="accuracy"))


def error_ratio(tables: Iterable[pd.DataFrame], peer: str) -> tuple[float, float, float]:
    """The geometric mean over settings of our mean error over the peer's, and its 95% interval.

    Only trials that both ran count. The interval is a bootstrap of those trials.
    """
    pairs = np.array([table[[OURS, peer]].dropna() for table in tables])
    trials = pairs.shape[1]
    draws = np.random.default_rng(0).multinomial(trials, np.full(trials, 1 / trials), RESAMPLES)
    totals = np.vstack([np.ones(trials), draws]) @ pairs
    with np.errstate(divide="ignore", invalid="ignore"):  # A method may make no mistake at all.
        ratios = np.exp(np.log(totals[..., 0] / totals[..., 1]).mean(axis=0))
    low, high = np.quantile(ratios[1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return ratios[0], low, high


def target_table(results: pd.DataFrame) -> pd.DataFrame:
    """Each target beside the measured ratio."""
    rows = []
    for target in beyond.TARGETS:
        tables = [errors(results, *place) for place in _places(target.settings)]
        ratio, low, high = error_ratio(tables, LDA)
        row = {"Settings": target.title, "Target": f"{target.ratio:.1f}"}
        row[f"Over {LDA}"] = f"{ratio:.2f} [{low:.2f}, {high:.2f}]"
        row["Met"] = "yes" if ratio <= target.ratio else "no"
        for peer in SVM, SRC:
            shared = min(table[peer].count() for table in tables)
            ratio = error_ratio([table.head(shared) for table in tables], peer)[0]
            row[f"Over {peer}"] = f"{ratio:.2f}"
        rows.append(row)
    caption = "Our error over each peer's on the same splits, as a geometric mean over the settings"
    return captioned(rows, f"{caption}, with a 95% bootstrap interval. {TUNED}")


def error_table(results: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Each method's error in each setting."""
    rows = []
    for place in _places(settings):
        table, row = errors(results, *place), {"Setting": _describe(*place)}
        for name in (name for name in (OURS, LDA, SVM, SRC) if name in table):
            row[name] = f"{table[name].mean():.1f} ± {table[name].std():.1f}"
            if table[name].count() < len(table):
                row[name] += f" ({table[name].count()} trials)"
        rows.append(row)
    spread = f"mean ± standard deviation of {results['trial'].nunique()} trials"
    return captioned(rows, f"Error in percent, {spread}. {TUNED}")


def ablation_table(results: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The error without each ingredient, and what the ingredient saves over all the settings."""
    places = {_describe(*place): rows_at(results, *place) for place in _places(settings)}
    pooled = dict(list(pd.concat(places).groupby("method")))
    rows = []
    for name in beyond.ablations(None):
        row = {"Classifier": name.partition(", ")[2] or "whole"}
        for title, found in places.items():
            row[title] = f"{100 * (1 - found[found['method'] == name]['accuracy'].mean()):.2f}"
        row["Mean rise"] = "" if name == OURS else str(compare(pooled[OURS], pooled[name]))
        rows.append(row)
    return captioned(
        rows,
        f"Error in percent, mean of {results['trial'].nunique()} trials. The rise is paired, in "
        "points, with a 95% interval.",
    )


def occlusion_figure(
    results: pd.DataFrame, dataset: str, per_class: int, blocks: Iterable[int]
) -> Figure:
    """Error against the size of the occlusion, a panel for each kind."""
    figure, panels = plt.subplots(2, 3, figsize=(9, 5), sharey=True, layout="constrained")
    sizes = sorted(blocks)
    for axes, kind in zip(panels.flat, OCCLUSIONS, strict=True):
        settings = {b: Setting(per_class, b, kind) if b else Setting(per_class, 0) for b in sizes}
        table = pd.concat({b: errors(results, dataset, s) for b, s in settings.items()})
        for name in LDA, OURS:
            _curve(axes, table[name].groupby(level=0), name)
        axes.set(title=kind, xticks=sizes, xticklabels=[str(b * b) for b in sizes])
    panels[0, 0].set_ylim(bottom=0)
    figure.supxlabel("Pixels covered", fontsize="medium")
    figure.supylabel("Error (%), mean ± standard deviation", fontsize="medium")
    panels[1, 0].legend(frameon=False, loc="upper left")
    title = f"{protocol_for(dataset).describe(per_class)} ({results['trial'].nunique()} trials)"
    figure.suptitle(plain_label(title))
    return figure


def pixel_accuracies(results: pd.DataFrame, dataset: str, setting: Setting) -> pd.DataFrame:
    """Accuracy in percent, a row for each count of pixels and trial, a column for each selector."""
    rows = rows_at(results, dataset, setting)
    rows = rows.join(rows["method"].str.extract(r"(?P<way>.+), (?P<kept>\d+) pixels"))
    rows = rows.dropna(subset="kept").astype({"kept": int})
    return 100 * rows.pivot(index=["kept", "trial"], columns="way", values="accuracy")


def pixel_table(
    results: pd.DataFrame, dataset: str, setting: Setting, digits: int = 1
) -> pd.DataFrame:
    """The numbers of `pixel_figure`."""
    means = pixel_accuracies(results, dataset, setting).groupby("kept").mean()
    cells = means.map(lambda mean: f"{mean:.{digits}f}")
    rows = cells.reset_index(names="Pixels kept").to_dict("records")
    about = f"{_describe(dataset, setting)}. Mean accuracy in percent"
    return captioned(rows, f"{about} of shrinkage LDA on the pixels that each method keeps.")


def pixel_figure(results: pd.DataFrame, dataset: str, setting: Setting) -> Figure:
    """Accuracy against pixels kept."""
    table = pixel_accuracies(results, dataset, setting)
    figure, axes = plt.subplots(figsize=(6.5, 4), layout="constrained")
    for name in table:
        _curve(axes, table[name].groupby("kept"), name)
    counts = table.index.unique("kept")
    axes.set(xscale="log", xlabel="Pixels kept", ylabel="Accuracy (%), mean ± standard deviation")
    axes.set_xticks(counts, counts.astype(str))
    axes.minorticks_off()
    axes.legend(frameon=False, loc="lower right")
    title = f"{_describe(dataset, setting)} ({results['trial'].nunique()} trials)"
    axes.set_title(plain_label(title), fontsize="medium")
    return figure


def publish_beyond(results: Path, figures: Path) -> None:
    """Write the figures and tables of the studies that `record_beyond` left in `results`."""
    rows = load_results(results / beyond.FOLDER)
    sweep = "yaleb", beyond.SWEEP_SIZE, beyond.SWEEP_BLOCKS
    pixels = "yaleb", beyond.PIXEL_SETTING
    with plt.style.context("default"):
        for name, item in (
            ("targets", target_table(rows)),
            ("errors", error_table(rows, beyond.TARGET_SETTINGS)),
            ("ablation", ablation_table(rows, beyond.ABLATION_SETTINGS)),
            ("occlusion", occlusion_figure(rows, *sweep)),
            (
                "occlusion",
                error_table(rows, {"yaleb": beyond.sweep(*sweep[1:])})[["Setting", OURS, LDA]],
            ),
            ("pixels", pixel_figure(rows, *pixels)),
            ("pixels", pixel_table(rows, *pixels)),
        ):
            save(item, figures / f"beyond_{name}")


def _places(settings: Settings) -> list[tuple[str, Setting]]:
    return [(dataset, setting) for dataset, some in settings.items() for setting in some]


def _describe(dataset: str, s: Setting) -> str:
    name = {"yaleb": "Yale B", "orl": "ORL"}.get(dataset) or protocol_for(dataset).title
    damage = f"{s.occlusion} {s.block} × {s.block}" if s.block else "no occlusion"
    return f"{name}, {s.per_class} a person, {damage}" + ", test only" * (not s.occlude_training)


def _curve(axes: Axes, groups: pd.api.typing.SeriesGroupBy, name: str) -> None:
    line = "--" if name in (LDA, RANDOM) else "-"
    draw_curve(axes, groups.agg(["mean", "std"]), name, line, label=name)
    axes.grid(alpha=0.3)
