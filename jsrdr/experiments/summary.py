"""From rows of trials to figures: the paper's best mean, the validated one, and differences."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from jsrdr.experiments.results import SETTING

GROUP = [*SETTING, "method"]
CONFIDENCE = 0.95


class Interval(NamedTuple):
    """A mean with its 95% confidence interval, in percentage points."""

    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        # Adding zero turns -0.0 into 0.0.
        mean, low, high = (round(value, 1) + 0.0 for value in self)
        return f"{mean:+.1f}" + ("" if np.isnan(low) else f" [{low:+.1f}, {high:+.1f}]")


def best_rows(results: pd.DataFrame) -> pd.DataFrame:
    """The paper's figure: each trial's row at the grid point and dimension of best mean accuracy.

    This picks on the test images, so it flatters, and more so with a larger grid.
    """
    _check_comparable(results)
    chosen = []
    accuracy = results["accuracy"].to_numpy()
    places = results[[*GROUP, "trial", "params", "dimension"]].assign(row=np.arange(len(results)))
    for _, rows in places.groupby(GROUP, sort=False):
        wide = rows.pivot(index=["params", "dimension"], columns="trial", values="row")
        # A fit's width can vary by trial, so a dimension means "this many features at most".
        table = wide.groupby("params").ffill().dropna().to_numpy(dtype=int)
        # Rounding makes equal means tie on every machine; the first of them wins.
        chosen += table[accuracy[table].mean(axis=1).round(9).argmax()].tolist()
    return results.iloc[chosen]


def validated_rows(results: pd.DataFrame) -> pd.DataFrame:
    """The honest figure: each trial's row of best accuracy on held-out training images.

    Ties go to the higher dimension. A method that had a choice but no validation has no row.
    """
    _check_comparable(results)
    unit = [*GROUP, "trial"]
    known = results["validation"].notna() | (results["rows"] == 1)
    ranked = results[known].sort_values(["validation", "dimension", "params"], ascending=False)
    return ranked.drop_duplicates(unit).sort_values(unit)


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each setting and method, with accuracies from 0 to 1.

    `best`, `best_sd`, `dimension` and `params` are the paper's figure; `validated` and
    `validated_sd` the one picked on training images alone.
    """
    groups = best_rows(results).groupby(GROUP, sort=False)
    best = groups.agg(
        trials=("trial", "size"),
        best=("accuracy", "mean"),
        best_sd=("accuracy", "std"),
        dimension=("dimension", "max"),
        params=("params", "first"),
    )
    honest = validated_rows(results).groupby(GROUP)["accuracy"]
    return best.join(honest.agg(validated="mean", validated_sd="std")).reset_index()


def compare(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    """The paired difference in accuracy, first less second, by Student's t over shared trials.

    Each side holds chosen rows, as from `best_rows`. Several rows of a trial are averaged first,
    since settings share their trials' seeds.
    """
    means = [rows.groupby("trial")["accuracy"].mean() for rows in (first, second)]
    differences = 100 * (means[0] - means[1]).dropna()
    if differences.empty:
        raise ValueError("The two sides have no trial in common.")
    half = stats.t.ppf((1 + CONFIDENCE) / 2, len(differences) - 1) * differences.sem()
    return Interval(differences.mean(), differences.mean() - half, differences.mean() + half)


def _check_comparable(results: pd.DataFrame) -> None:
    """Joined results must come from the same images, and hold each run once."""
    for column in "data_hash", "seed":
        if (
            results[column].nunique() > 1
            and results.groupby(SETTING[:-1])[column].nunique().max() > 1
        ):
            raise ValueError(
                f"These results differ in {column} under one data set's name, so their methods did "
                "not see the same images. Run them on the same data and seed, or rename one set."
            )
    repeated = results[results.duplicated([*GROUP, "trial", "params", "dimension"])]
    if len(repeated):
        raise ValueError(f"Two runs are both called {repeated['method'].iloc[0]!r}: rename one.")
