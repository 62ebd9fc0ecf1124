import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from jsrdr import FSSL, L1GJSRDR, LPP, RDR, SAIR, l1_coefficients
from jsrdr.methods import TrainingSet


@pytest.mark.parametrize("method", [L1GJSRDR, RDR, FSSL, LPP])
def test_edge_weights_are_what_they_say(faces, method):
    C = l1_coefficients(faces[0]).toarray()
    expected = {
        "magnitude": (abs(C) + abs(C.T)) / 2,
        "positive": np.where(C > 0, C, 0),
        "binary": (C != 0) | (C.T != 0),
    }
    training = TrainingSet(*faces)
    for name, W in expected.items():
        model = method(3, graph="l1", edge_weights=name, supervised=False).fit_shared(training)
        np.testing.assert_allclose(model.graph_.toarray(), W, atol=1e-4)


@pytest.mark.parametrize("method", [L1GJSRDR, RDR, FSSL, LPP])
def test_edge_weights_apply_to_any_graph_and_by_default_leave_it_alone(faces, method):
    X, y = faces
    C = np.triu(X @ X.T, 1) * (y[:, None] == y)
    for name, W in {
        None: C,
        "positive": C,
        "magnitude": (C + C.T) / 2,
        "binary": C + C.T > 0,
    }.items():
        model = method(3, graph=lambda X, y: C, edge_weights=name).fit(X, y)
        np.testing.assert_array_equal(model.graph_.toarray(), W)
    assert set(method(3, graph="knn", edge_weights="binary").fit(X, y).graph_.data) == {1}


# Each parameter that a shared value could depend on is changed once.
CHANGES = {
    "n_components": [2],
    "alpha": [1.0],
    "lam": [0.001],
    "whiten": [True, False],
    "mu": [30.0],
    "variance": [0.9],
    "loss": ["squared", lambda r: (r**1.5, 1.5 * r**0.5), lambda r: (np.log1p(r), 1 / (1 + r))],
    "q_step": ["both", "exact"],
    "normalize": [False],
    "supervised": [False],
    "graph": ["l1", "knn", lambda X, y: y[:, None] == y, lambda X, y: (X @ X.T) ** 2],
    "graph_penalty": [0.03],
    "edge_weights": ["positive", "binary"],
    "n_neighbors": [2],
    "n_features_to_select": [20],
    "random_state": [1],
}


def test_sharing_a_training_set_changes_no_fit(faces):
    X, y = 2 * faces[0], faces[1]
    training = TrainingSet(X, y)
    paper = L1GJSRDR(4, solver="paper", max_iter=3, random_state=0)
    for first in paper, L1GJSRDR(4), RDR(4, max_iter=2), FSSL(4, max_iter=2), LPP(4), SAIR(4):
        grid = [{name: CHANGES[name]} for name in first.get_params() if name in CHANGES]
        for change in ParameterGrid([{}, *grid]):
            model = clone(first).set_params(**change)
            np.testing.assert_array_equal(
                clone(model).fit_shared(training).components_, model.fit(X, y).components_
            )


@pytest.mark.parametrize("method", [L1GJSRDR, RDR, FSSL, LPP])
def test_a_dimension_replaces_the_default_and_shrinks_to_the_data(faces, method):
    model, training = method(graph=lambda X, y: y[:, None] == y), TrainingSet(*faces)
    assert model.fit_shared(training, dimension=8).n_components_ == 8
    assert 8 < model.fit_shared(training, dimension=999).n_components_ <= min(faces[0].shape)
