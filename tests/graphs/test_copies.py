import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jsrdr import load_dataset
from jsrdr.datasets import occlude
from jsrdr.graphs import copy_groups, unit_rows


def together(groups):
    return groups[:, None] == groups


@given(st.integers(0, 999), st.sampled_from([0, 1e-9, 0.03]), st.sampled_from([1e-200, 1, 1e200]))
@pytest.mark.parametrize("labels", [False, True])
def test_a_resample_is_grouped_by_its_originals(labels, seed, noise, scale):
    rng = np.random.default_rng(seed)
    drawn = rng.integers(0, 100, 300)
    X = scale * (rng.random((100, 40))[drawn] + noise * rng.normal(size=(300, 40)))
    groups = copy_groups(X, drawn % 7 if labels else None)
    np.testing.assert_array_equal(together(groups), together(drawn))
    assert (np.diff(np.unique(groups, return_index=True)[1]) > 0).all()


def test_any_number_of_exact_copies_is_one_group_in_each_class():
    X, y = np.ones((400, 3)), np.arange(400) % 2
    assert not copy_groups(X).any()
    np.testing.assert_array_equal(copy_groups(X, y), y)


def test_tight_clusters_are_not_copies():
    rng = np.random.default_rng(0)
    X = rng.random((4, 50)).repeat(20, axis=0) + 0.01 * rng.normal(size=(80, 50))
    np.testing.assert_array_equal(copy_groups(X), np.arange(80))


@pytest.mark.parametrize("features", [2, 3, 5])
def test_chance_neighbours_among_few_features_are_rarely_copies(features):
    X = unit_rows(np.random.default_rng(0).random((500, features)))
    assert copy_groups(X).max() + 1 >= 495


@pytest.mark.parametrize("name", ["YaleB_32x32.mat", "ORL.mat"])
@pytest.mark.parametrize("block", [0, 5])
def test_different_photos_are_rarely_copies(real_data, name, block):
    faces = load_dataset(real_data(name))
    X = unit_rows(occlude(faces.X, faces.image_shape, block, random_state=0))
    assert copy_groups(X, faces.y).max() + 1 >= 0.99 * len(X)


def test_the_sketch_of_a_large_set_misses_no_copy():
    rng = np.random.default_rng(0)
    drawn = np.r_[np.arange(900), np.arange(50), np.full(100, 899)]
    X = rng.random((900, 300))[drawn]
    X[900:950] += 0.12 * rng.normal(size=(50, 300))  # a third as far away as the next sample
    np.testing.assert_array_equal(copy_groups(X), drawn)
