"""Grow each method's grid until its best point lies inside it."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import pandas as pd

from jsrdr.datasets import Dataset
from jsrdr.experiments.runner import run_experiment
from jsrdr.experiments.summary import grid_edges
from jsrdr.experiments.trials import Method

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
    rows = run_experiment(faces, methods, per_class, block, **options)
    pooled, grids = rows, {name: dict(method.grid or {}) for name, method in methods.items()}
    for step in count(1) if widen else []:
        added: dict[str, list[dict]] = {}
        for edge in open_edges(pooled).itertuples():
            grid = grids[edge.method]
            added.setdefault(edge.method, []).append(grid | {edge.parameter: [edge.beyond]})
            grid[edge.parameter] = [*grid[edge.parameter], edge.beyond]
        if not added:
            break
        originals = {f"{name}, wider grid {step}": name for name in added}
        wider = {
            label: methods[name]._replace(
                grid=added[name],
                validate=False,
                family=methods[name].family or name,
                variant=methods[name].variant or "wider grid",
            )
            for label, name in originals.items()
        }
        new = run_experiment(faces, wider, per_class, block, **options)
        rows = pd.concat([rows, new], ignore_index=True)
        pooled = pd.concat([pooled, new.assign(method=new["method"].map(originals))])
    return rows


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
