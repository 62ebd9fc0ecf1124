"""The defaults must not collapse on repeated images, a graph of low rank or few features."""

import numpy as np
import pytest
from sklearn.base import clone

from jsrdr import FSSL, L1GJSRDR, LPP, RDR, SAIR
from jsrdr.graphs import unit_rows

PAPER = L1GJSRDR(solver="paper", random_state=0)
WITH_LABELS = [L1GJSRDR(), PAPER, RDR(), FSSL(), LPP(), SAIR()]
WITHOUT_LABELS = [method(supervised=False) for method in (L1GJSRDR, RDR, FSSL, LPP)]


@pytest.mark.parametrize("model", WITH_LABELS + WITHOUT_LABELS, ids=repr)
@pytest.mark.parametrize(("step", "noise"), [(1, 0), (1, 1e-3), (3, 1e-3)])
def test_copies_change_no_distance_between_features(faces, model, step, noise):
    X, y = faces
    copies = 3 * X[::step] + noise * np.random.default_rng(0).normal(size=X[::step].shape)
    expected = clone(model).fit_transform(X, y)
    features = clone(model).fit(np.vstack([X, copies]), np.r_[y, y[::step]]).transform(X)
    np.testing.assert_allclose(features @ features.T, expected @ expected.T, atol=1e-6)


@pytest.mark.parametrize("model", [L1GJSRDR(whiten=False), RDR(), FSSL(), LPP()], ids=repr)
@pytest.mark.parametrize("diagonal", [0, 1])
def test_the_default_dimension_stops_at_a_class_graphs_rank(faces, model, diagonal):
    X, y = faces
    W = 1.0 * (y[:, None] == y)
    np.fill_diagonal(W, diagonal)
    assert clone(model).set_params(graph=lambda X, y: W).fit(X, y).n_components_ == 5


@pytest.mark.parametrize("model", WITH_LABELS, ids=repr)
def test_with_few_features_the_default_still_finds_the_useful_ones(model):
    rng = np.random.default_rng(0)
    y = np.arange(200) % 20
    X = rng.normal(size=(200, 12)) * np.repeat([0.1, 1], [9, 3])
    X[:, :9] += 0.3 * rng.normal(size=(20, 9))[y]

    def accuracy(features):
        distances = np.linalg.norm(features[100:, None] - features[:100], axis=2)
        return np.mean(y[distances.argmin(axis=1)] == y[100:])

    features = clone(model).fit(X[:100], y[:100]).transform(X)
    assert accuracy(features) > accuracy(unit_rows(X)) + 0.1
