"""Pick out of a data set's results the rows that a figure, table or claim is about."""

from collections.abc import Iterator

import pandas as pd

from jsrdr.experiments.grids import READINGS, SOLVERS, VARIANTS, label
from jsrdr.experiments.protocol import Protocol
from jsrdr.experiments.summary import best_rows


def parameter(rows: pd.DataFrame, name: str) -> pd.Series:
    """One numeric parameter of each row's grid point, or NaN where it has none."""
    return rows["params"].str.extract(rf"(?:^| ){name}=([-+.e\d]+)", expand=False).astype(float)


def select(results: pd.DataFrame, size: int, block: int, *methods: str) -> pd.DataFrame:
    """The rows of one setting, and of these methods if any are named."""
    rows = results[(results["per_class"] == size) & (results["block"] == block)]
    rows = rows[rows["method"].isin(methods)] if methods else rows
    if rows.empty:
        what = f" of {methods[0]!r}" if methods else ""
        raise ValueError(f"There are no results{what} at {size} images a person and block {block}.")
    return rows


def main_methods(results: pd.DataFrame) -> list[str]:
    """The methods that are no ablation, users' own included, in their order."""
    ablations = {label(m, v, r) for v, names in VARIANTS.items() for m in names for r in READINGS}
    return [name for name in results["method"].unique() if name not in ablations]


def under_reading(names: list[str], reading: str) -> list[str]:
    """The names that belong to this reading of the graph, and those that have no reading."""
    suffix = READINGS["unsupervised"]
    if reading == "supervised":
        return [name for name in names if not name.endswith(suffix)]
    return [name for name in names if name + suffix not in names]


def best_by(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """A curve: the paper's best mean over the rest of the grid, at each value of `column`."""
    return pd.concat([best_rows(part) for _, part in rows.groupby(column)])


def alpha_curve(results: pd.DataFrame, p: Protocol, solver: str, reading: str) -> pd.DataFrame:
    """Figure 1: each trial's accuracy at each α, in the column `alpha`."""
    names = label(solver, "", reading), label(solver, "more alphas", reading)
    rows = select(results, p.figure_size, p.block, *names)
    return best_by(rows.assign(method=names[0], alpha=parameter(rows, "alpha")), "alpha")


def dimension_curve(results: pd.DataFrame, p: Protocol, name: str) -> pd.DataFrame:
    """Figure 2: each trial's accuracy at each dimension that every trial of some fit reached."""
    rows = select(results, p.figure_size, p.dimension_block, name)
    reached = rows.groupby(["params", "dimension"])["trial"].transform("size")
    rows = rows[reached == rows["trial"].nunique()]
    return best_by(rows, "dimension") if len(rows) else rows


def block_curves(results: pd.DataFrame, p: Protocol) -> dict[str, pd.DataFrame]:
    """Each trial's accuracy at each block size, for each method at its fixed grid point."""
    rows = results[results["per_class"] == p.ablation_size]
    return {
        name: best_rows(fixed).assign(method=name)
        for name, fixed, _ in against_fixed(rows, "fixed")
    }


def against_fixed(
    rows: pd.DataFrame, variant: str
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """For each method with this ablation: its name, its rows at the fixed point, and changed."""
    for reading in READINGS:
        for name in VARIANTS[variant]:
            usual, changed = (
                rows[rows["method"] == label(name, v, reading)] for v in ("fixed", variant)
            )
            if len(changed):
                yield label(name, "", reading), usual, changed


def graph_pair(
    results: pd.DataFrame, p: Protocol, method: str, reading: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The best rows of one method on the L1 graph, and on the kNN graph, at the same λ."""
    sides = (
        select(results, p.ablation_size, p.block, label(method, v, reading))
        for v in ("", "other graph")
    )
    own, swapped = (
        best_rows(rows[parameter(rows, "lam").fillna(p.lam) == p.lam]) for rows in sides
    )
    return (own, swapped) if method in SOLVERS else (swapped, own)
