"""What a fit says about itself, beside its accuracy."""

from typing import Any

import numpy as np
from scipy import sparse

# A feature whose importance is under this share of the greatest counts as unused.
ZERO_ROW = 1e-3
# A relative rise in the objective below this is rounding.
RISE = 1e-9


def all_steps(model: Any) -> list[Any]:
    """The estimators of a pipeline, nested ones included, or else the model alone."""
    if not isinstance(getattr(model, "steps", None), list):
        return [model]
    return [inner for _, step in model.steps for inner in all_steps(step)]


def fitted_numbers(model: Any, attribute: str) -> np.ndarray:
    """The numbers in an attribute of the last step that has it. Empty if no step has."""
    for step in reversed(all_steps(model)):
        value = getattr(step, attribute, None)
        # Other libraries give the same names to text, or to lists of unequal lengths.
        items = np.ravel(np.asarray(value, dtype=object))
        if all(isinstance(item, int | float | np.number | np.bool_) for item in items):
            return items.astype(float)
    return np.empty(0)


def describe_fit(model: Any) -> dict[str, float]:
    """The columns `rounds`, `converged`, `rises` and `zero_rows`, where the model gives them."""
    found = {}
    if (rounds := fitted_numbers(model, "n_iter_")).size:
        found["rounds"] = np.ceil(rounds.max())
    if (converged := fitted_numbers(model, "converged_")).size:
        found["converged"] = converged.all()
    if (objective := fitted_numbers(model, "objective_")).size:
        found["rises"] = np.sum(np.diff(objective) > RISE * np.abs(objective[:-1]))
    if (importances := fitted_numbers(model, "feature_importances_")).size:
        found["zero_rows"] = np.mean(importances < ZERO_ROW * importances.max())
    return found


def describe_graph(graph: Any, neighbours: Any, y: np.ndarray) -> dict[str, float]:
    """The columns `overlap`, with the graph of `neighbours`, and `own_class`."""
    W = sparse.coo_array(graph)
    edges, usual = sparse.csr_array(W != 0), neighbours != 0
    return {
        "overlap": edges.multiply(usual).nnz / (edges + usual).nnz,
        "own_class": W.data[y[W.row] == y[W.col]].sum() / W.data.sum(),
    }
