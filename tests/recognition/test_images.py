import numpy as np
import pytest
from scipy import ndimage
from sklearn.datasets import load_digits

from jsrdr.datasets import OCCLUSIONS, make_faces, occlude
from jsrdr.recognition.features import View, edge_directions
from jsrdr.recognition.images import NEIGHBOURHOOD, find_shape, neighbour_sum, smooth

IMAGES = np.random.default_rng(0).random((3, 12, 18))


def test_smoothing_is_scipys_gaussian_filter():
    np.testing.assert_allclose(smooth(IMAGES, 1.5), ndimage.gaussian_filter(IMAGES, (0, 1.5, 1.5)))


def test_shrinking_averages_whole_and_part_pixels():
    # Doubling first turns cells of 1.5 pixels into whole ones.
    doubled = IMAGES.repeat(2, axis=1).reshape(3, 8, 3, 6, 3)
    np.testing.assert_allclose(smooth(IMAGES, 0, (8, 6)), doubled.mean(axis=(2, 4)))


def test_a_pixel_is_not_its_own_neighbour():
    impulses = np.eye(20)
    blurred = ndimage.gaussian_filter(impulses.reshape(20, 4, 5), NEIGHBOURHOOD, axes=(1, 2))
    expected = blurred.reshape(20, 20) * (1 - impulses)
    np.testing.assert_allclose(neighbour_sum(impulses, (4, 5)), expected, atol=1e-15)


def test_edge_directions_ignore_contrast_and_brightness():
    images = IMAGES[:, None]
    np.testing.assert_allclose(edge_directions(0.1 * images + 5), edge_directions(images))


def test_a_ramp_has_one_direction():
    ramp = np.tile(np.arange(6.0), (1, 1, 4, 1))
    assert (edge_directions(ramp).sum(axis=(0, 2, 3)) > 0).tolist() == [False, True, False, False]


def test_large_images_give_no_more_features_than_small_ones():
    assert View("edges").describe(np.ones((1, 200 * 50)), (200, 50)).shape == (1, 4, 64 * 16)


@pytest.mark.parametrize("kind", OCCLUSIONS)
def test_square_pictures_are_recognised_through_occlusion(kind):
    X = occlude(make_faces(4, 5).X, (32, 32), 12, kind=kind, random_state=0)
    assert find_shape(X, None) == (32, 32)


def test_tables_and_spectra_of_square_length_are_not_taken_for_pictures():
    rng = np.random.default_rng(0)
    digits, table = load_digits().data, rng.normal(size=(50, 256))
    assert find_shape(digits, None) == (8, 8)
    for X in table, table.cumsum(axis=1), digits[:, rng.permutation(64)], np.zeros((5, 64)):
        assert find_shape(X, None) is None
