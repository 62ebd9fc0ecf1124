import numpy as np
import pytest
from scipy import ndimage

from jsrdr.recognition.features import View, edge_directions
from jsrdr.recognition.images import NEIGHBOURHOOD, find_scale, neighbour_sum, smooth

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


@pytest.mark.parametrize("wild", [1e6, -9999])
def test_black_and_white_are_the_extremes_of_all_but_wild_values(wild):
    rows = IMAGES.reshape(3, -1)
    black, span = find_scale(np.column_stack([rows, np.full(3, wild)]))
    np.testing.assert_allclose([black[:, 0], span[:, 0]], [rows.min(axis=1), np.ptp(rows, axis=1)])


def test_edge_directions_ignore_contrast_and_brightness():
    np.testing.assert_allclose(edge_directions(0.1 * IMAGES + 5), edge_directions(IMAGES))


def test_a_ramp_has_one_direction():
    down, right = edge_directions(np.tile(np.arange(6.0), (1, 4, 1)))
    assert not down.any()
    assert (right[:, 1:-1, 1:-1] > 0.9).all()


@pytest.mark.parametrize("view", [View("edges"), View("edges", 4), View("unit values", 2)])
def test_a_mirror_keeps_one_part_of_a_description_and_negates_the_other(view):
    (same, opposite), mirrored = (
        view.describe(images.reshape(3, -1), (12, 18)) for images in (IMAGES, IMAGES[..., ::-1])
    )
    assert np.abs(opposite).max() > 0.01
    np.testing.assert_allclose(mirrored, [same, -opposite], atol=1e-12)


def test_large_images_give_no_more_features_than_small_ones():
    sizes = (200, 50), (64, 16)
    large, small = (View("edges").describe(np.ones((1, h * w)), (h, w)) for h, w in sizes)
    assert large.shape == small.shape
