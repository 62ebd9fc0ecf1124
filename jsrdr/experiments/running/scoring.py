"""From a fit to its answer for each test image, and to what it says about itself."""

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg.blas import dgemm
from scipy.spatial.distance import cdist
from sklearn import config_context
from sklearn.utils import check_array, gen_batches

from jsrdr.experiments.running.stages import OUR_ESTIMATORS, Fit, inner_steps
from jsrdr.graphs import knn_graph, unit_rows
from jsrdr.methods.graph import GraphProjection

# Distances held at a time, which keeps them in the cache.
BATCH_DISTANCES = 2**16
# A fingerprint also ranks this many classes for this many test images. Longer rankings hold near
# ties, which another machine's rounding reverses.
RANKED_CLASSES, RANKED_IMAGES = 3, 16
# A feature whose importance is under this share of the greatest counts as unused.
ZERO_ROW = 1e-3
# A relative rise in the objective below this is rounding.
RISE = 1e-9


def nearest_neighbours(train: np.ndarray, test: np.ndarray, cuts: Sequence[int]) -> np.ndarray:
    """For each rising k, each test row's nearest training row on the first k columns."""
    centre = train.mean(axis=0)
    train, test = train - centre, test - centre
    # A last column turns each product into minus half the squared distance, apart from the test
    # row's own norm, which ranks nothing.
    blocks = []
    for start, stop in zip([0, *cuts], cuts, strict=False):
        known, asked = train[:, start:stop], test[:, start:stop]
        known = np.column_stack([known, -0.5 * np.vecdot(known, known)])
        blocks.append((np.asfortranarray(known), np.column_stack([asked, np.ones(len(asked))])))
    nearest = np.empty((len(cuts), len(test)), dtype=np.int64)
    for rows in gen_batches(len(test), max(64, BATCH_DISTANCES // len(train))):
        closeness = np.zeros((len(train), rows.stop - rows.start), order="F")
        for k, (known, asked) in enumerate(blocks):
            closeness = dgemm(1.0, known, asked[rows].T, beta=1.0, c=closeness, overwrite_c=True)
            nearest[k, rows] = closeness.T.argmax(axis=1)
    return nearest


def distance_ranking(train: np.ndarray, test: np.ndarray, y_train: np.ndarray) -> list:
    """Some test rows' nearest classes, and those rows in the order of their least distance.

    Classes and not training rows, since a method may map a class to one point, up to rounding.
    """
    distances = cdist(train, test[:RANKED_IMAGES])
    to_classes = [distances[y_train == label].min(axis=0) for label in np.unique(y_train)]
    nearest = np.argsort(to_classes, axis=0, kind="stable")[:RANKED_CLASSES]
    return [nearest.tolist(), np.argsort(distances.min(axis=0), kind="stable").tolist()]


def features(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """A transformer's features of the training images and of the test images."""
    model, stage = fit.model, fit.stage
    if type(model) in OUR_ESTIMATORS and model.normalize:
        unscaled = copy(model).set_params(normalize=False)
        with config_context(assume_finite=True):
            train, test = map(unscaled.transform, stage.unit_images)
    else:
        train, test = (model.transform(stage.images(part)) for part in ("train", "test"))
    return _as_table(train, len(stage.split.y_train)), _as_table(test, len(stage.split.y_test))


def _as_table(made: Any, count: int) -> np.ndarray:
    made = made.toarray() if sparse.issparse(made) else made
    made = check_array(made, dtype=np.float64, input_name="of transformed samples")
    if len(made) != count:
        raise ValueError(f"transform must return {count} rows, one an image, but gave {len(made)}.")
    return made


def predictions(fit: Fit) -> np.ndarray:
    """For each test image, the index of a training image of its predicted class."""
    y_train, count = fit.stage.y, len(fit.stage.split.y_test)
    labels = np.asarray(fit.model.predict(fit.stage.images("test")), dtype=object)
    if labels.shape not in [(count,), (count, 1)]:
        raise ValueError(
            f"predict must return {count} labels, one an image, but gave shape {labels.shape}."
        )
    places = {label: index for index, label in enumerate(y_train.tolist())}
    if unknown := [label for label in labels.flat if label not in places]:
        raise ValueError(
            f"predict returned {unknown[0]!r}, which is not among the training labels, such as "
            f"{next(iter(places))!r}. It must return the labels as they were given to fit."
        )
    return np.array([places[label] for label in labels.flat])


def class_ranking(model: Any, X: Any) -> list:
    """Some images' likeliest classes or, where each has one score, those images in its order."""
    first = (X.tocsr() if sparse.issparse(X) else X)[:RANKED_IMAGES]
    for name in "decision_function", "predict_proba":
        if hasattr(model, name):
            order = np.argsort(getattr(model, name)(first), kind="stable")
            return (order if order.ndim == 1 else order[:, -RANKED_CLASSES:]).tolist()
    return []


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
            values = np.ravel(getattr(model, attribute, "absent"))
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
