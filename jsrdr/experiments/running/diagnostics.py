"""What a fit says about itself, beside its accuracy."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from jsrdr.experiments.running.stages import Fit, inner_steps
from jsrdr.graphs import knn_graph, unit_rows
from jsrdr.methods.graph import GraphProjection

# A feature whose importance is under this share of the greatest counts as unused.
ZERO_ROW = 1e-3
# A relative rise in the objective below this is rounding.
RISE = 1e-9


def diagnose(fit: Fit) -> dict[str, float]:
    """The columns from `rounds` to `own_class`, where a step gives them."""
    found = {}
    if (rounds := fitted_numbers(fit, "n_iter_")).size:
        found["rounds"] = np.ceil(rounds.max())
    if (converged := fitted_numbers(fit, "converged_")).size:
        found["converged"] = converged.all()
    if (objective := fitted_numbers(fit, "objective_")).size:
        found["rises"] = np.sum(np.diff(objective) > RISE * np.abs(objective[:-1]))
    if (importances := fitted_numbers(fit, "feature_importances_")).size:
        found["zero_rows"] = np.mean(importances < ZERO_ROW * importances.max())
    for step in fit.steps():
        if isinstance(step.model, GraphProjection) and step.model.graph_.shape[0] == len(
            fit.stage.y
        ):
            found |= _describe_graph(step)
    return {name: round(float(value), 3) for name, value in found.items()}


def fitted_numbers(fit: Fit, attribute: str) -> np.ndarray:
    """The numbers in an attribute of the last step that has it. Empty if no step has."""
    models = [model for step in fit.steps() for model in inner_steps(step.model)]
    for model in reversed(models):
        # Other libraries give the same names to text, or to lists of unequal lengths.
        with suppress(ValueError):
            values = np.ravel(getattr(model, attribute, None))
            if values.dtype.kind in "biuf":
                return values.astype(float)
    return np.empty(0)


def _describe_graph(fit: Fit) -> dict[str, float]:
    """`overlap`, with the graph that `graph="knn"` gives by default, and `own_class`."""
    model, y, memo = fit.model, fit.stage.y, fit.stage.training.memo

    def usual_graph() -> sparse.csr_array:
        X = check_array(fit.stage.training.X)
        return knn_graph(unit_rows(X) if model.normalize else X, y if model.supervised else None)

    def columns() -> tuple[Any, dict[str, float]]:
        usual = memo.get(("usual graph", model.normalize, model.supervised), usual_graph) != 0
        W = sparse.coo_array(model.graph_)
        edges = sparse.csr_array(W != 0)
        # Keeping the graph with its columns stops another graph from getting its id.
        return model.graph_, {
            "overlap": edges.multiply(usual).nnz / (edges + usual).nnz,
            "own_class": W.data[y[W.row] == y[W.col]].sum() / W.data.sum(),
        }

    return memo.get(("columns", id(model.graph_)), columns)[1]
