"""The defaults must not collapse on repeated images, a graph of low rank or few features."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.linear_model import Ridge

from jsrdr import FSSL, L1GJSRDR, LPP, RDR, SAIR
from jsrdr.graphs import knn_graph, unit_rows

PAPER = L1GJSRDR(solver="paper", random_state=0)
WITH_LABELS = [L1GJSRDR(), PAPER, RDR(), FSSL(), LPP(), SAIR()]


@pytest.fixture(scope="module")
def batches():
    """400 samples, measured in 20 tight batches, with the class in three of 30 features."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 400)
    X = np.tile(3 * rng.normal(size=(20, 30)), (20, 1)) + 0.15 * rng.normal(size=(400, 30))
    return X + 0.6 * np.eye(3, 30)[y], y


def accuracy(features, y):
    """By nearest neighbour, with the first half of the samples known."""
    known, asked = np.split(features, 2)
    return np.mean(y[cdist(asked, known).argmin(axis=1)] == y[len(known) :])


@pytest.mark.parametrize("supervised", [True, False])
@pytest.mark.parametrize("graph", ["l1", "knn"])
@pytest.mark.parametrize("noise", [0, 1e-7])
def test_copies_share_the_edges_of_their_original(faces, graph, supervised, noise):
    X, y = faces
    origin = np.r_[np.arange(len(X)), np.arange(0, len(X), 3), 0]
    copies = X[origin] + noise * np.random.default_rng(0).normal(size=X[origin].shape)
    model = RDR(3, n_neighbors=3, graph=graph, supervised=supervised, max_iter=1)
    expected, W = model.fit(X, y).graph_.toarray(), model.fit(copies, y[origin]).graph_.toarray()
    sizes, apart = np.bincount(origin)[origin], origin[:, None] != origin
    expected = expected[np.ix_(origin, origin)] / np.outer(sizes, sizes)
    np.testing.assert_allclose(W * apart, expected, atol=1e-4)


@pytest.mark.parametrize("model", [L1GJSRDR(), RDR(), FSSL(), LPP()], ids=repr)
def test_samples_measured_in_tight_batches_all_keep_edges(batches, model):
    X, y = batches
    assert clone(model).fit(X, y).graph_.sum(axis=0).min() > 0


def test_sair_learns_from_every_sample_of_a_tight_batch(batches):
    X, y = batches
    model, ridge = SAIR(loss="squared").fit(X, y), Ridge(0.01)
    ridge.fit(unit_rows(X), y[:, None] == np.unique(y))
    np.testing.assert_allclose(model.label_weights_.T @ model.components_, ridge.coef_, atol=1e-6)


@pytest.mark.parametrize("method", [RDR, FSSL, LPP])
def test_none_is_the_modes_default_and_a_given_value_holds_in_both_modes(faces, method):
    X, y = faces
    for labels, k in (y, 5), (None, 1):
        model = method(3, supervised=labels is not None)
        for given, used in (None, k), (2, 2):
            W = model.set_params(n_neighbors=given).fit(X, y).graph_
            np.testing.assert_allclose(W.toarray(), knn_graph(X, labels, used).toarray())


def test_many_exact_copies_do_not_fill_the_graph():
    X = np.random.default_rng(0).random((4, 8)).repeat(500, axis=0)
    W = LPP(2, supervised=False).fit(X).graph_
    assert W.sum(axis=0).min() > 0
    assert W.nnz < 0.25 * len(X) ** 2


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
    features = clone(model).fit(X[:100], y[:100]).transform(X)
    assert accuracy(features, y) > accuracy(unit_rows(X), y) + 0.1
