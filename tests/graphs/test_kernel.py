import numpy as np
import pytest
from sklearn.cluster import SpectralClustering
from sklearn.metrics import adjusted_rand_score
from sklearn.semi_supervised import LabelSpreading

from jsrdr.graphs import l1_graph, l1_kernel, sparse_codes


@pytest.fixture(scope="module")
def subspaces():
    """30 noisy samples from each of three subspaces, in turn, and which each came from."""
    rng = np.random.default_rng(0)
    y, bases = np.arange(90) % 3, rng.normal(size=(3, 8, 60))
    X = np.einsum("nk,nkm->nm", rng.normal(size=(90, 8)), bases[y])
    return X + 0.1 * rng.normal(size=X.shape), y


def test_without_copies_the_kernel_is_the_graph_or_the_codes(subspaces):
    X, new = subspaces[0][:60], subspaces[0][60:]
    for W in l1_kernel(X), l1_kernel(X, X.copy()):
        np.testing.assert_allclose(W.toarray(), l1_graph(X).toarray(), atol=1e-4)
    codes = sparse_codes(new, X).toarray()
    np.testing.assert_allclose(l1_kernel(X, new).toarray(), np.abs(codes.T), atol=1e-4)


@pytest.mark.parametrize("copies", [1, 2, 3])
def test_labels_spread_to_the_graph_and_to_new_samples_despite_copies(subspaces, copies):
    X, y = subspaces
    noise = 1e-3 * np.random.default_rng(1).normal(size=(60 * copies, 60))
    seen, people = np.tile(X[:60], (copies, 1)) + noise, np.tile(y[:60], copies)
    labels = np.where(np.arange(len(seen)) < 6, people, -1)
    model = LabelSpreading(kernel=l1_kernel, alpha=0.8, max_iter=200).fit(seen, labels)
    np.testing.assert_array_equal(model.transduction_, people)
    np.testing.assert_array_equal(model.predict(X[60:]), y[60:])
    assert model.predict(X[60:61]) == y[60]


def test_spectral_clustering_finds_the_subspaces_despite_copies(subspaces):
    X, y = subspaces
    model = SpectralClustering(3, affinity="precomputed", random_state=0)
    assert adjusted_rand_score([*y, *y[:40]], model.fit_predict(l1_kernel([*X, *X[:40]]))) == 1


def test_the_graph_used_as_a_kernel_points_to_the_kernel(subspaces):
    with pytest.raises(ValueError, match="l1_kernel"):
        LabelSpreading(kernel=l1_graph).fit(*subspaces)


def test_labels_spread_inside_tight_batches():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 300)
    X = np.tile(3 * rng.normal(size=(10, 30)), (30, 1)) + 0.05 * rng.normal(size=(300, 30))
    X += 0.6 * np.eye(3, 30)[y]
    labels = np.where(np.arange(200) < 100, y[:200], -1)
    model = LabelSpreading(kernel=l1_kernel).fit(X[:200], labels)
    assert np.mean(model.transduction_[100:] == y[100:200]) > 0.85
    assert model.score(X[200:], y[200:]) > 0.85


def test_a_samples_column_does_not_depend_on_the_samples_that_come_with_it(subspaces):
    X, new = subspaces[0][:60], subspaces[0][60:]
    expected = np.hstack([l1_kernel(X, X).toarray(), l1_kernel(X, new).toarray()])
    for chosen in [5], [70, 3, 3, 61], np.arange(60)[::-1]:
        W = l1_kernel(X, subspaces[0][chosen]).toarray()
        np.testing.assert_allclose(W, expected[:, chosen], atol=1e-4)
