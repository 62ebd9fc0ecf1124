import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform

from jsrdr import knn_graph
from jsrdr.graphs import knn


def naive_graph(X, y, k):
    distances = squareform(pdist(X))
    W = np.zeros_like(distances)
    for i in range(len(X)):
        for j in [j for j in np.argsort(distances[i]) if j != i and y[j] == y[i]][:k]:
            W[i, j] = W[j, i] = np.exp(-(distances[i, j] ** 2) / (2 * pdist(X).mean() ** 2))
    return W


@given(st.integers(0, 999), st.integers(5, 30), st.integers(1, 12), st.booleans())
def test_the_graph_matches_its_definition(seed, n, k, labelled):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, 4)), rng.integers(0, 4 if labelled else 1, n)
    W = knn_graph(X, y if labelled else None, k)
    np.testing.assert_allclose(W.toarray(), naive_graph(X, y, k), atol=1e-9)


@pytest.mark.parametrize(("scale", "shift"), [(1e200, 0), (1e-200, 0), (1, 1e7)])
def test_scale_shift_and_batching_change_nothing(scale, shift, monkeypatch):
    monkeypatch.setattr(knn, "DISTANCES_AT_ONCE", 100)
    X = np.random.default_rng(0).normal(size=(30, 5))
    expected = naive_graph(X, np.zeros(30), 5)
    np.testing.assert_allclose(knn_graph(scale * X + shift).toarray(), expected, atol=1e-6)


def test_equal_samples_are_joined_with_full_weight():
    np.testing.assert_array_equal(knn_graph(np.ones((4, 3))).toarray(), 1 - np.eye(4))


def test_no_neighbours_is_an_error():
    with pytest.raises(ValueError, match="n_neighbors"):
        knn_graph(np.eye(3), n_neighbors=0)
