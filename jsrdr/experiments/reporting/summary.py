"""Pick rows out of results: the paper's best mean, or the choice made on training images."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from jsrdr.experiments.keeping.results import SETTING

# The rows of one method in one setting are a run.
RUN = [*SETTING, "method"]
# No parameter of these names can go lower.
LOWEST = {"alpha": 0, "lam": 0, "shrinkage": 0, "n_neighbors": 1, "n_components": 1}


def number_groups(rows: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """For each row, its group's number in order of appearance. A missing value is a value."""
    return rows.groupby(list(columns), sort=False, dropna=False).ngroup().to_numpy()


def check_same_data(rows: pd.DataFrame, within: Sequence[str] = ("dataset",)) -> None:
    """Refuse one name for different images within these columns, or for different corruptions."""
    if rows.empty:
        raise ValueError("There are no results to report: the frame has no rows.")
    # Fixed indices are part of the hash, so such a run may differ from those on random splits.
    rows = rows.assign(fixed=rows["per_class"] == 0)
    checks = [
        ("data_hash", "dataset", [*within, "fixed"]),
        ("occlusion_hash", "occlusion", SETTING),
    ]
    for column, name, group in checks:
        if rows[column].nunique() < 2:
            continue
        mixed = rows.groupby(group)[column].transform("nunique").to_numpy() > 1
        if mixed.any():
            raise ValueError(
                f"The results whose {name} is {rows[name][mixed].iloc[0]!r} differ in {column}, so "
                f"they did not see the same images. Give each its own name in the column {name!r}."
            )


def best_rows(results: pd.DataFrame, by: str | Sequence[str] | None = None) -> pd.DataFrame:
    """Each trial's row at the grid point and dimension of best mean accuracy, as in the paper.

    This picks on the test images, so it flatters, and more so with a larger grid. There is one
    pick for each setting and method and, with `by`, for each value of those columns.
    """
    columns = [by] if isinstance(by, str) else list(by or [])
    places = _places(results, [column for column in columns if column != "dimension"])
    # A row for each candidate and a column for each trial, holding positions in the results.
    table = places.pivot(index=["run", "params", "dimension"], columns="trial", values="position")
    if "dimension" not in columns:
        # A fit's width can vary by trial, so a dimension means "this many features at most".
        table = table.groupby(["run", "params"]).ffill()
    trials = places.groupby("run")["trial"].nunique()
    table = table[table.count(axis=1) == trials[table.index.get_level_values("run")].to_numpy()]
    lost = ~places["run"].isin(table.index.get_level_values("run")).to_numpy()
    if lost.any() and "dimension" not in columns:
        name = results["method"][lost].iloc[0]
        raise ValueError(
            f"No grid point of {name!r} ran in all its trials: rename one of its runs."
        )

    positions, ran = table.fillna(0).to_numpy(dtype=int), table.notna().to_numpy()
    means = results["accuracy"].to_numpy()[positions].mean(axis=1, where=ran)
    # Rounding makes equal means tie on every machine; the first of them wins.
    candidates = table.index.to_frame(index=False).assign(mean=means.round(9))
    each = ["run", "dimension"] if "dimension" in columns else ["run"]
    winners = candidates.groupby(each)["mean"].idxmax().to_numpy(dtype=int)
    return results.iloc[positions[winners][ran[winners]]]


def validated_rows(results: pd.DataFrame) -> pd.DataFrame:
    """Each trial's row of best accuracy on held-out training images: no test image has a say.

    Ties go to the higher dimension. A method that had a choice but no validation has no row.
    """
    places = _places(results).assign(validation=results["validation"].to_numpy())
    known = places[places["validation"].notna() | (results["rows"].to_numpy() == 1)]
    ranked = known.sort_values(["validation", "dimension", "params"], ascending=False)
    picked = ranked.drop_duplicates(["run", "trial"]).sort_values(["run", "trial"])
    return results.iloc[picked["position"]]


def picked_rows(results: pd.DataFrame, pick: str, partial: bool = False) -> pd.DataFrame:
    """`best_rows` for "best", and `validated_rows` for "validated".

    A method that was not validated is an error, unless the caller can show a `partial` pick.
    """
    if pick not in ("best", "validated"):
        raise ValueError(f"pick must be 'best' or 'validated', not {pick!r}.")
    if pick == "best":
        return best_rows(results)
    rows = validated_rows(results)
    lacking = results["method"][~is_among(results, rows)].unique().tolist()
    if rows.empty or (lacking and not partial):
        raise ValueError(
            f"The methods {lacking} were not validated. Leave them out, or run them with "
            "validate=True and at least 3 training images a person."
        )
    return rows


def is_among(rows: pd.DataFrame, runs: pd.DataFrame) -> np.ndarray:
    """Whether each row's setting and method are among those of `runs`."""
    found = rows[RUN].merge(runs[RUN].drop_duplicates(), how="left", indicator=True)
    return (found["_merge"] == "both").to_numpy()


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each setting and method, with accuracies from 0 to 1.

    `best`, `best_sd`, `dimension`, `params` and a fit's `seconds` are those of `best_rows`;
    `validated` and `validated_sd` those of `validated_rows`.
    """
    runs = best_rows(results).groupby(RUN, sort=False, as_index=False)
    best = runs.agg(
        trials=("trial", "size"),
        best=("accuracy", "mean"),
        best_sd=("accuracy", "std"),
        dimension=("dimension", "max"),
        params=("params", "first"),
        seconds=("seconds", "median"),  # A first fit may include imports or compiling.
    )
    runs = validated_rows(results).groupby(RUN, as_index=False)
    validated = runs.agg(validated=("accuracy", "mean"), validated_sd=("accuracy", "std"))
    return best.merge(validated, on=RUN, how="left")


def grid_edges(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each setting, method and numeric `parameter` whose best `value` is at an `edge`.

    The edge is the "lowest" or "highest" of several values tried, so a wider grid may do better,
    unless it `is_bound`: the parameter can go no further, as with LPP's `variance=1.0`.
    """
    parameters = [column for column in results if column.startswith("param_")]
    best = best_rows(results).drop_duplicates(RUN)
    tried = results.drop_duplicates([*RUN, "params"])
    rows = pd.concat([best.assign(is_best=True), tried.assign(is_best=False)])
    values = rows.melt([*RUN, "is_best"], parameters, var_name="parameter")
    # By way of text, so that True and False do not count as numbers.
    values["value"] = pd.to_numeric(values["value"].astype(str), errors="coerce")
    values["parameter"] = values["parameter"].astype(str).str.removeprefix("param_")
    grid = values["value"].groupby(number_groups(values, [*RUN, "parameter"]))
    lowest, highest = (values["value"] == grid.transform(end) for end in ("min", "max"))
    values["edge"] = np.where(lowest, "lowest", "highest")
    edges = values[values["is_best"] & (lowest != highest)]
    edges = edges.drop(columns="is_best").reset_index(drop=True)
    about = edges.merge(best[[*RUN, "estimator", "supervised"]], how="left")
    return edges.assign(is_bound=np.array(list(map(_is_bound, about.itertuples())), dtype=bool))


def _is_bound(edge: Any) -> bool:
    name = edge.parameter.rpartition("__")[2]
    if edge.edge == "lowest":
        return edge.value == LOWEST.get(name)
    # Other estimators give these two names other meanings.
    is_ours = bool(re.search(r"\b(L1GJSRDR|RDR|FSSL|LPP)\(", edge.estimator))
    if name == "n_neighbors" and is_ours and pd.notna(edge.supervised) and edge.supervised:
        return 0 < edge.per_class <= edge.value + 1  # The whole class.
    return edge.value == 1 and (name == "shrinkage" or (name == "variance" and is_ours))


def _places(results: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Each row's run, trial, grid point, dimension and position, as integers for speed."""
    runs = number_groups(results, list(dict.fromkeys([*RUN, "data_hash", "occlusion_hash", *by])))
    check_same_data(results.iloc[np.unique(runs, return_index=True)[1]], SETTING)
    places = pd.DataFrame(
        {
            "run": runs,
            "trial": results["trial"].to_numpy(),
            "params": pd.factorize(results["params"], sort=True)[0],
            "dimension": results["dimension"].to_numpy(),
        }
    )
    repeated = places.duplicated().to_numpy()
    if repeated.any():
        name = results["method"][repeated].iloc[0]
        raise ValueError(f"Two runs are both called {name!r}: rename one.")
    return places.assign(position=places.index)
