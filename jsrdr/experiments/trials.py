"""One trial: fit every method at every grid point, and score it at every dimension."""

import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import ParameterGrid
from sklearn.utils import check_array
from threadpoolctl import threadpool_limits

from jsrdr.datasets import Dataset
from jsrdr.experiments.provenance import describe_point
from jsrdr.experiments.splits import Setting, Split, trial_seeds, trial_split, validation_split
from jsrdr.graphs import knn_graph
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR, SAIR

SCORINGS = ("auto", "truncate", "refit", "whole", "predict")
OUR_ESTIMATORS = (L1GJSRDR, RDR, FSSL, LPP, SAIR)
# A row of Q this much shorter than the longest counts as zero.
ZERO_ROW = 1e-3
# A relative rise in the objective below this is rounding.
RISE = 1e-9
# Test samples matched at a time, which keeps their distances in the cache.
CHUNK = 128
# Thread limits belong to the process, so the threads of a Dask worker must take turns.
_ONE_TRIAL_A_PROCESS = threading.Lock()


class Method(NamedTuple):
    """One row of the tables. A plain `(estimator, grid)` pair or a bare estimator also serves.

    Attributes
    ----------
    estimator : a scikit-learn transformer or classifier
    grid : dict of lists, or a list of them, as for `GridSearchCV`
    validate : whether to score each grid point on a validation part of the training images too
    scoring : how a fit becomes accuracies
        "truncate": nearest neighbour on the first k features, for each dimension k and for all
        of them. With `n_components=None` it stops at the highest dimension.
        "refit": the same, with a new fit at `n_components=k`.
        "whole": nearest neighbour on all the features.
        "predict": the estimator's own predictions.
        "auto": "predict" without a `transform`; "refit" for FSSL; "truncate" with an
        `n_components` that the grid leaves alone; otherwise "whole".
    """

    estimator: Any
    grid: Any = None
    validate: bool = True
    scoring: str = "auto"

    def points(self) -> dict[str, dict[str, Any]]:
        """The grid's distinct points, by the text that stands for each in the results."""
        return {describe_point(point): point for point in ParameterGrid(self.grid or {})}


def default_dimensions(n_classes: int) -> list[int]:
    """Quarters of c, where methods with labels peak, then on to the paper's c + 20.

    >>> default_dimensions(38)
    [10, 19, 29, 38, 48, 58]
    """
    quarters = {-(-n_classes * k // 4) for k in (1, 2, 3, 4)}
    return sorted({*quarters, n_classes + 10, n_classes + 20})


def run_trial(
    faces: Dataset,
    setting: Setting,
    trial: int,
    methods: Mapping[str, Method],
    dimensions: Sequence[int],
) -> list[dict[str, Any]]:
    """One row for each method, grid point and dimension, computed on one thread."""
    with _ONE_TRIAL_A_PROCESS, threadpool_limits(1):
        seeds = trial_seeds(setting.seed, trial)
        split = trial_split(faces, setting, trial)
        outer = _Scorer(split, dimensions, seeds.estimator)
        held_out = validation_split(split.X_train, split.y_train, seeds.validation)
        inner = _Scorer(held_out, dimensions, seeds.estimator) if held_out else None
        rows = []
        for name, method in methods.items():
            try:
                scored = _method_rows(method, outer, inner if method.validate else None)
            except Exception as error:
                error.add_note(f"This happened to the method {name!r} in trial {trial}.")
                raise
            rows += [{"trial": trial, "method": name, **row} for row in scored]
        return rows


def nearest_neighbour_accuracy(
    train: np.ndarray,
    y_train: np.ndarray,
    test: np.ndarray,
    y_test: np.ndarray,
    dimensions: Sequence[int],
) -> list[float]:
    """Accuracy on the first k columns for each rising k, from one pass over the columns."""
    centre = train.mean(axis=0)
    train, test = train - centre, test - centre
    blocks = [slice(a, b) for a, b in zip([0, *dimensions], dimensions, strict=False)]
    half_norms = [0.5 * np.square(train[:, block]).sum(axis=1) for block in blocks]
    correct = np.zeros(len(blocks))
    for start in range(0, len(test), CHUNK):
        rows = slice(start, start + CHUNK)
        # Minus half the squared distance, less the test sample's own norm, which ranks nothing.
        closeness = np.zeros((len(test[rows]), len(train)))
        for k, block in enumerate(blocks):
            closeness += test[rows, block] @ train[:, block].T
            closeness -= half_norms[k]
            correct[k] += np.sum(y_train[closeness.argmax(axis=1)] == y_test[rows])
    return (correct / len(test)).tolist()


class _Scorer:
    """Fits and scores on one split, and keeps the graphs of its training set."""

    def __init__(self, split: Split, dimensions: Sequence[int], random_state: int) -> None:
        self.split, self.dimensions, self.random_state = split, dimensions, random_state
        self.graphs: dict[tuple, Any] = {}

    def curve(self, method: Method, point: dict[str, Any]) -> tuple[dict[int, float], Any]:
        """Accuracy by rising dimension at one grid point, and the fitted model."""
        model, scoring = self.fit(method.estimator, point), method.scoring
        if scoring == "auto":
            scoring = _usual_scoring(model, point)
        X_train, y_train, X_test, y_test = self.split
        if scoring == "predict":
            return {X_train.shape[1]: float(np.mean(model.predict(X_test) == y_test))}, model
        train, test = _features(model, X_train), _features(model, X_test)
        width = train.shape[1]
        if scoring == "truncate" and getattr(_last_step(model), "n_components", 0) is None:
            width = min(width, self.dimensions[-1])
        lower = [k for k in self.dimensions if k < width]
        cuts = [*lower, width] if scoring == "truncate" else [width]
        accuracies = nearest_neighbour_accuracy(train, y_train, test, y_test, cuts)
        curve: dict[int, float] = {}
        for k in lower if scoring == "refit" else []:
            curve |= self.curve(method._replace(scoring="whole"), point | {"n_components": k})[0]
        return curve | dict(zip(cuts, accuracies, strict=True)), model

    def fit(self, estimator: Any, point: dict[str, Any]) -> Any:
        model = clone(estimator).set_params(**clone(point, safe=False))
        for name, value in model.get_params().items():
            if name.rpartition("__")[2] == "random_state" and value is None:
                model.set_params(**{name: self.random_state})
        key = _graph_key(model)
        if key in self.graphs:
            model.set_params(graph=lambda X, y: self.graphs[key])
        with warnings.catch_warnings():
            if type(model) in OUR_ESTIMATORS:  # Their convergence is a column of the results.
                warnings.simplefilter("ignore", ConvergenceWarning)
            model.fit(self.split.X_train, self.split.y_train)
        if key:
            self.graphs.setdefault(key, model.graph_)
        return model

    def diagnose(self, model: Any) -> dict[str, float]:
        """What the claims need to know about a fit, beside its accuracy."""
        if type(model) not in OUR_ESTIMATORS:
            return {}
        lengths = model.feature_importances_
        found = {"zero_rows": np.mean(lengths < ZERO_ROW * lengths.max())}
        if hasattr(model, "objective_"):
            J = np.asarray(model.objective_)
            rises = np.sum(np.diff(J) > RISE * np.abs(J[:-1]))
            found |= {"rounds": model.n_iter_, "converged": model.converged_, "rises": rises}
        if _graph_key(model):
            X, y = self.split[:2]
            key = ("usual knn", model.supervised)
            if key not in self.graphs:
                self.graphs[key] = knn_graph(X, y if model.supervised else None) != 0
            W = sparse.coo_array(model.graph_)
            edges = sparse.csr_array(W != 0)
            found["overlap"] = edges.multiply(self.graphs[key]).nnz / (edges + self.graphs[key]).nnz
            found["own_class"] = W.data[y[W.row] == y[W.col]].sum() / W.data.sum()
        return {name: round(float(value), 3) for name, value in found.items()}


def _method_rows(method: Method, outer: _Scorer, inner: _Scorer | None) -> list[dict[str, Any]]:
    rows = []
    points = method.points()
    for label, point in points.items():
        curve, model = outer.curve(method, point)
        has_choice = len(points) > 1 or len(curve) > 1
        held_out = inner.curve(method, point)[0] if inner and has_choice else {}
        # Fewer training images may give fewer features; the widest fit stands in for the rest.
        widest = held_out[max(held_out)] if held_out else np.nan
        for k, accuracy in curve.items():
            validation = widest if k == max(curve) else held_out.get(k, widest)
            row = {"params": label, "dimension": k, "accuracy": accuracy}
            rows.append(row | {"validation": round(validation, 4)})
        rows[-1] |= outer.diagnose(model)
    return rows


def _usual_scoring(model: Any, point: dict[str, Any]) -> str:
    if not hasattr(model, "transform"):
        return "predict"
    if any(name.endswith("n_components") for name in point):
        return "whole"
    if isinstance(model, FSSL):
        return "refit"
    last = _last_step(model)
    return "truncate" if hasattr(last, "n_components") and not isinstance(last, FSSL) else "whole"


def _last_step(model: Any) -> Any:
    return model.steps[-1][1] if hasattr(model, "steps") else model


def _graph_key(model: Any) -> tuple | None:
    """All that the model's graph depends on, beside the training set."""
    # A user's subclass may build its graph from something else, so it shares none.
    if type(model) not in (L1GJSRDR, RDR, FSSL, LPP):
        return None
    size = model.graph_penalty if model.graph == "l1" else model.n_neighbors
    return model.graph, size, model.supervised, model.normalize


def _features(model: Any, X: np.ndarray) -> np.ndarray:
    features = model.transform(X)
    dense = features.toarray() if sparse.issparse(features) else features
    return check_array(dense, dtype=np.float64, input_name="of transformed samples")
