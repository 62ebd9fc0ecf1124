"""Continue a run from its file. Saved rows are reused only if the method still computes them."""

import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from jsrdr.experiments.keeping.storage import ROW, ResultFile

# One trial of one method: the trial's number and the method's name.
Unit = tuple[int, str]
# Rows of format 1 have no fingerprint, and the accuracies of one trial can agree by chance.
TRIALS_WITHOUT_FINGERPRINT = 3
# A spreadsheet keeps about nine digits, and one test image counts for far more than this.
TOLERANCE = 1e-7
# Two timings of one fit differ by up to this share of it. More is another method or machine.
TIMING_NOISE = 0.25
# Columns that can be out of date in rows whose answers are right.
REFRESHED = ["family", "variant", "supervised", "seconds"]


def resume(
    file: ResultFile,
    saved: pd.DataFrame,
    wanted: list[Unit],
    compute: Callable[[list[Unit]], Iterator[pd.DataFrame]],
) -> Iterator[pd.DataFrame]:
    """Tables that together hold the wanted units: the file's `saved` rows, and new ones."""
    saved = saved[saved["method"].isin({method for _, method in wanted})]
    if len(saved):
        # Before any new trial: a kill must not leave an edited method's new rows among its old.
        checks = _choose_checks(saved, trials=1 + max(trial for trial, _ in wanted))
        saved = _bring_up_to_date(file, saved, pd.concat(compute(checks), ignore_index=True))
        yield saved
    done = units_of(saved)
    for rows in compute([unit for unit in wanted if unit not in done]):
        file.append(rows)
        yield rows


def units_of(rows: pd.DataFrame) -> set[Unit]:
    """The (trial, method) pairs that these rows belong to."""
    return set(zip(rows["trial"].tolist(), rows["method"].tolist(), strict=True))


def _choose_checks(saved: pd.DataFrame, trials: int) -> list[Unit]:
    """The saved units to compute again. The hardest trial shows an edit best."""
    hardest_first = saved.groupby("trial")["accuracy"].mean().sort_values(kind="stable").index
    ranked = sorted(hardest_first, key=lambda trial: trial >= trials)
    checks = []
    for method, rows in saved.groupby("method", sort=False):
        count = TRIALS_WITHOUT_FINGERPRINT if (rows["fingerprint"] == "").any() else 1
        own = set(rows["trial"])
        checks += [(trial, method) for trial in ranked if trial in own][:count]
    return checks


def _bring_up_to_date(file: ResultFile, saved: pd.DataFrame, fresh: pd.DataFrame) -> pd.DataFrame:
    """Save and return each method's old rows if its fresh ones agree, and else the fresh ones."""
    kept, changed = [], []
    for method, old in saved.groupby("method", sort=False):
        new = fresh[fresh["method"] == method]
        if all(_agrees(old[old["trial"] == trial], rows) for trial, rows in new.groupby("trial")):
            kept.append(_refreshed(old, new))
        else:
            kept.append(new)
            changed.append(method)
    if changed:
        warnings.warn(
            f"These methods have changed since their trials were saved, and run again: {changed}. "
            f"Their old rows are now in {file.set_aside(changed)}.",
            stacklevel=4,
        )
        file.append(fresh[fresh["method"].isin(changed)])
    rows = pd.concat(kept)
    reused = rows[~rows["method"].isin(changed)]
    if not reused[REFRESHED].equals(saved.loc[reused.index, REFRESHED]):
        file.update(reused, REFRESHED)
    return rows


def _refreshed(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A method's saved rows with today's labels, and only the times that today's bear out."""
    today = old[ROW].merge(new, how="left")["seconds"].set_axis(old.index)
    differs = today.notna() & ~np.isclose(old["seconds"], today, rtol=TIMING_NOISE, atol=0)
    is_stale = old["params"].isin(old["params"][differs])
    uses_labels = old["params"].isin(new["params"][new["supervised"]])
    return old.assign(
        family=new["family"].iloc[0],
        variant=new["variant"].iloc[0],
        supervised=old["supervised"].fillna(False) | uses_labels,
        seconds=old["seconds"].mask(is_stale, today),
    )


def _agrees(saved: pd.DataFrame, fresh: pd.DataFrame) -> bool:
    """Whether one trial of one method came out as it was saved."""
    saved, fresh = (rows.sort_values(["params", "dimension"]) for rows in (saved, fresh))
    exact, scores = ["params", "dimension"], ["accuracy", "validation"]
    if saved["fingerprint"].iloc[0]:
        exact += ["recipe", "fingerprint"]
    # A parameter that only one side has comes from another version of the estimator's library.
    old, new = (_parameters(rows["estimator"].iloc[0]) for rows in (saved, fresh))
    return (
        np.array_equal(saved[exact], fresh[exact])
        and np.allclose(saved[scores], fresh[scores], rtol=0, atol=TOLERANCE, equal_nan=True)
        and all(old[name] == new[name] for name in old.keys() & new.keys())
    )


def _parameters(estimator: str) -> dict[str, list[str]]:
    """The text after each `name=` in an estimator's description, nested estimators included."""
    found = defaultdict(list)
    _, *parts = re.split(r"(\w+)=", estimator)
    for name, value in zip(parts[::2], parts[1::2], strict=True):
        found[name].append(value.rstrip(" )]"))
    return found
