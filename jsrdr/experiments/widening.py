"""Grow each method's grid until its best point lies inside it."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count
from typing import Any

import pandas as pd

from jsrdr.datasets import Dataset
from jsrdr.experiments.reporting.summary import grid_edges
from jsrdr.experiments.running.runner import run_experiment
from jsrdr.experiments.running.trials import Method
from jsrdr.methods.fssl import ZeroProjectionError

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
    faces: Dataset,
    methods: Mapping[str, Method],
    per_class: int,
    block: int,
    widen: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """`run_experiment`, then again one step past each edge that holds a best mean, until none does.

    Each grid is a dict of lists. New points keep their method's family and variant, or get the
    variant "wider grid" if it has none. Test images choose them, so they are not validated.
    """
    run = partial(run_experiment, faces, per_class=per_class, block=block, **options)
    parts = [run(methods=methods)]
    run = partial(run, progress=False)  # Nobody knows how many steps are to come.
    for name, method in methods.items() if widen else []:
        parts += _wider_runs(run, name, method, parts[0][parts[0]["method"] == name])
    return pd.concat(parts, ignore_index=True)


def _wider_runs(
    run: Callable[..., pd.DataFrame], name: str, method: Method, rows: pd.DataFrame
) -> Iterator[pd.DataFrame]:
    """The new rows of each step outwards, for one method that has these rows so far."""
    grid = dict(method.grid or {})
    family, variant = method.family or name, method.variant or "wider grid"
    for step in count(1):
        points = []
        for edge in open_edges(rows).itertuples():
            points.append(grid | {edge.parameter: [edge.beyond]})
            grid[edge.parameter] = [*grid[edge.parameter], edge.beyond]
        if not points:
            return
        wider = method._replace(grid=points, validate=False, family=family, variant=variant)
        try:
            new = run(methods={f"{name}, wider grid {step}": wider})
        except ZeroProjectionError:  # FSSL's μ has a lower bound that depends on the data.
            return
        yield new
        rows = pd.concat([rows, new.assign(method=name)])


def open_edges(results: pd.DataFrame) -> pd.DataFrame:
    """The `grid_edges` that are no true bound, with the next value `beyond` each."""
    edges = grid_edges(results)
    within_classes = set(results.loc[results["supervised"].fillna(False), "method"])
    beyond = []
    for edge in edges.itertuples():
        name = edge.parameter.rpartition("__")[2]
        if edge.edge == "lowest":
            further = [step for step in reversed(STEPS.get(name, [])) if step < edge.value]
        elif name == "n_neighbors" and edge.method in within_classes:
            further = [step for step in STEPS[name] if edge.value < step < edge.per_class]
        else:
            further = [step for step in STEPS.get(name, []) if step > edge.value]
        beyond.append(further[0] if further else None)
    return edges.assign(beyond=pd.Series(beyond, dtype=object)).dropna(subset="beyond")
