"""Is a difference real? Paired intervals and tests within a setting, and ranks across databases."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from jsrdr.experiments.keeping.results import SETTING
from jsrdr.experiments.reporting.summary import check_same_data, number_groups, picked_rows

CONFIDENCE = 0.95
# A standard error below this many points is rounding: the differences are all equal.
NO_SPREAD = 1e-6


class Interval(NamedTuple):
    """A mean with its 95% confidence interval, in percentage points. NaN if there is none."""

    mean: float
    low: float
    high: float

    def rounded(self) -> "Interval":
        """To a tenth of a point."""
        # The first rounding hides the machine's. Adding zero turns -0.0 into 0.0.
        return Interval(*(round(round(value, 9), 1) + 0.0 for value in self))

    def __str__(self) -> str:
        mean, low, high = self.rounded()
        return f"{mean:+.1f}" + ("" if np.isnan(low) else f" [{low:+.1f}, {high:+.1f}]")


class Ranks(NamedTuple):
    """Each method's average rank, best first, and the p-value of Friedman's test."""

    ranks: pd.Series
    p_value: float


def compare(first: pd.DataFrame, second: pd.DataFrame) -> Interval:
    """The paired difference in accuracy, first less second, by Student's t over shared trials.

    Each side holds one method's picked rows, as from `best_rows`, on the same data, corruption and
    seed. If both hold the same several training sizes, a trial's differences are averaged.
    """
    both = pd.concat([first, second])
    for column in [*SETTING, "data_hash"]:
        if column != "per_class" and column in both and both[column].nunique(dropna=False) > 1:
            raise ValueError(f"These rows differ in {column}: compare one {column} at a time.")
    if "occlusion_hash" in both:
        check_same_data(both)
    sizes = [set(side.get("per_class", [])) for side in (first, second)]
    pair = ["trial", "per_class"] if max(map(len, sizes)) > 1 else ["trial"]
    if "per_class" in pair and sizes[0] != sizes[1]:
        raise ValueError("The two sides hold different training sizes (per_class).")
    if first.duplicated(pair).any() or second.duplicated(pair).any():
        raise ValueError("A side has several rows for one trial: pass one method's best_rows.")
    gains = first.set_index(pair)["accuracy"] - second.set_index(pair)["accuracy"]
    # A trial that lacks a training size would be averaged over easier or harder ones.
    complete = gains.groupby("trial").transform("count") == max(len(sizes[0]), 1)
    if not complete.any():
        raise ValueError("The two sides have no trial in common.")
    (test,) = _student(gains[complete].groupby("trial").mean().to_frame()).itertuples()
    return Interval(test.difference, test.low, test.high)


def paired_tests(
    results: pd.DataFrame, reference: str | None = None, pick: str = "best"
) -> pd.DataFrame:
    """Paired t-tests in each setting, of all pairs of methods or of `reference` with each other.

    `difference` is `method` less `other` in points, between `low` and `high` with 95% confidence.
    `p_holm` is `p_value` corrected by Holm's method for the number of tests in that setting.
    """
    rows = picked_rows(results, pick)
    if reference is not None and reference not in set(rows["method"]):
        raise ValueError(f"reference={reference!r} is not among {list(rows['method'].unique())}.")
    parts = {}
    for setting, part in rows.groupby(SETTING, sort=False):
        names = sorted(part["method"].unique(), key=lambda name: name != reference)
        pairs = [pair for pair in combinations(names, 2) if reference in (None, pair[0])]
        sides = pd.DataFrame(pairs, columns=["method", "other"])
        accuracy = part.pivot(index="trial", columns="method", values="accuracy")
        gains = accuracy[sides["method"]].to_numpy() - accuracy[sides["other"]].to_numpy()
        tests = sides.join(_student(pd.DataFrame(gains)))
        rising = tests["p_value"].dropna().sort_values()
        tests["p_holm"] = (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1)
        parts[setting] = tests
    return pd.concat(parts, names=SETTING).reset_index(SETTING).reset_index(drop=True)


def average_ranks(results: pd.DataFrame, pick: str = "best") -> Ranks:
    """Rank the methods by mean accuracy in each setting; average within, then across, databases.

    A database counts once, since its settings share their images. Friedman's test needs three
    methods and two databases; with fewer, or if all methods tie, the p-value is NaN.
    """
    rows = picked_rows(results, pick)
    rows = rows.assign(setting=number_groups(rows, SETTING))
    check_same_data(rows)
    means = rows.pivot_table("accuracy", ["dataset", "setting"], "method", sort=False)
    if absent := means.columns[means.isna().any()].tolist():
        raise ValueError(f"Ranks need every method in every setting, and some lack {absent}.")
    ranks = means.round(9).rank(axis=1, ascending=False).groupby("dataset").mean()
    applies = len(ranks.columns) >= 3 and len(ranks) >= 2 and ranks.nunique(axis=1).max() > 1
    p_value = stats.friedmanchisquare(*ranks.to_numpy().T).pvalue if applies else np.nan
    return Ranks(ranks.mean().sort_values(kind="stable").rename("rank"), float(p_value))


def _student(gains: pd.DataFrame) -> pd.DataFrame:
    """Student's t for each column of differences in accuracy, over the trials that it has.

    Accuracies are discrete, so a few differences can all be equal by chance. They then give no
    spread to build an interval on, and their p-value is that of the exact sign test.
    """
    trials, mean, error = gains.count(), 100 * gains.mean(), 100 * gains.sem()
    are_equal = error < NO_SPREAD
    error = error.mask(are_equal)
    half = stats.t.ppf((1 + CONFIDENCE) / 2, trials - 1) * error
    t_test = 2 * stats.t.sf((mean / error).abs(), trials - 1)
    sign_test = np.where(mean.abs() < NO_SPREAD, 1.0, 2 * 0.5**trials)
    p_value = np.where(are_equal, sign_test, t_test)
    interval = {"difference": mean, "low": mean - half, "high": mean + half}
    return pd.DataFrame({"trials": trials, **interval, "p_value": p_value})
