"""Grow each method's grid until its best point lies inside it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from jsrdr.experiments.keeping.provenance import digest
from jsrdr.experiments.keeping.results import pool_wider_grids
from jsrdr.experiments.paper.grids import paper_methods
from jsrdr.experiments.reporting.summary import grid_edges
from jsrdr.experiments.running.runner import as_dataset, run_experiment
from jsrdr.experiments.running.splits import check_split
from jsrdr.experiments.running.trials import Method, as_grid, as_method

# The values that a grid may grow through. Each list ends at a true bound, or far past any use.
STEPS: dict[str, list[float]] = {
    "alpha": [0.0, 0.0001, 0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1e3, 1e4, 1e6, 1e8],
    "lam": [0.0, 0.0001, 0.001, 0.01, 0.1, 1.0, 5.0, 10.0, 100.0, 1e3, 1e4],
    "mu": [0.3, 1.0, 2.0, 3.0, 5.0, 7.0, 10.0, 30.0, 100.0, 1e3, 1e4, 1e6],
    "n_neighbors": [1, 2, 5, 10, 20, 40, 80, 160, 320],
    "shrinkage": [1e-6, 0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 1.0],
    "variance": [0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.99, 1.0],
}


def run_widening(
    faces: Any, methods: Mapping[str, Any] | None = None, *arguments: Any, **options: Any
) -> pd.DataFrame:
    """`run_experiment`, then again one step past each edge that holds a best mean, until none does.

    It takes the same arguments, and widens the parameters that `STEPS` names. New points join
    their method's rows, with the variant "wider grid" if it has none. Test images choose them, so
    they are not validated. `progress` covers the first run.
    """
    data = as_dataset(faces)
    rows = run_experiment(data, methods, *arguments, **options)
    if methods is None:
        per_class = rows["per_class"].iloc[0]
        if not per_class:  # A fixed split, whose largest class sets the grids.
            train, _ = check_split(options["split"], len(data.y))
            per_class = np.unique(data.y[train], return_counts=True)[1].max()
        methods = paper_methods(per_class)
    quietly: dict[str, Any] = options | {"progress": False}

    def run_quietly(wider: dict[str, Method]) -> pd.DataFrame:
        return run_experiment(data, wider, *arguments, **quietly)

    for name, entry in methods.items():
        rows = _widened(rows, name, as_method(entry), run_quietly)
    return rows


def _widened(
    rows: pd.DataFrame, name: str, method: Method, run: Callable[[dict], pd.DataFrame]
) -> pd.DataFrame:
    """The rows, and one method's new ones from each step outwards."""
    points = list(method.points().values())
    labels = {"family": method.family or name, "variant": method.variant or "wider grid"}
    refused = []
    while True:
        edges = open_edges(rows[rows["method"] == name])
        moves = [{edge.parameter: edge.beyond} for edge in edges.itertuples()]
        move = next((move for move in moves if move not in refused), None)
        if move is None:
            return rows
        moved = [point | move for point in points if move.keys() <= point.keys()]
        wider = method._replace(grid=as_grid(moved), validate=False, **labels)
        # Numbered by its points, so that a run that widens another way keeps this step's rows.
        number = int(digest(sorted(wider.points()))[:6], 16)
        try:
            new = run({f"{name}, wider grid {number}": wider})
        except ValueError:  # The estimator has a bound here, as FSSL's μ has one in the data.
            refused.append(move)
            continue
        points += wider.points().values()
        rows = pool_wider_grids(pd.concat([rows, new], ignore_index=True))


def open_edges(results: pd.DataFrame) -> pd.DataFrame:
    """The `grid_edges` that are no true bound, with the next value `beyond` each."""
    edges = grid_edges(results).query("not is_bound")
    beyond = []
    for edge in edges.itertuples():
        steps = STEPS.get(edge.parameter.rpartition("__")[2], [])
        if edge.edge == "lowest":
            beyond.append(max((step for step in steps if step < edge.value), default=None))
        else:
            beyond.append(min((step for step in steps if step > edge.value), default=None))
    return edges.assign(beyond=pd.Series(beyond, edges.index, object)).dropna(subset="beyond")
