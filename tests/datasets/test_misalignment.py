import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jsrdr.datasets import misalign

SHAPE = HEIGHT, WIDTH = 21, 31


def test_turns_scalings_and_shifts_are_uniform_over_their_stated_ranges():
    # Images whose values are their pixels' own coordinates show where each pixel came from.
    down, across = (
        misalign(np.tile(ramp.ravel(), (400, 1)), SHAPE, 0).reshape(-1, *SHAPE)
        for ramp in np.indices(SHAPE)
    )
    source = across + 1j * down
    row, column = HEIGHT // 2, WIDTH // 2
    step = source[:, row, column + 1] - source[:, row, column]
    assert_allclose(source[:, row + 1, column] - source[:, row, column], 1j * step)  # no shear
    shift = (column + 1j * row - source[:, row, column]) / step
    for found, limit in [
        (np.angle(step, deg=True), 8),
        (1 / np.abs(step) - 1, 0.06),
        (shift.real / WIDTH, 0.07),
        (shift.imag / HEIGHT, 0.07),
    ]:
        assert np.abs(found).max() <= limit
        assert_allclose(
            np.quantile(found / limit, [0, 0.25, 0.75, 1]), [-1, -0.5, 0.5, 1], atol=0.12
        )


def test_edges_are_repeated():
    assert_allclose(misalign(np.full((5, HEIGHT * WIDTH), 7, np.uint8), SHAPE, 0), 7)


def test_the_seed_decides_the_result_and_the_input_is_left_alone():
    X = np.random.default_rng(0).random((3, HEIGHT * WIDTH))
    X.flags.writeable = False
    assert_array_equal(misalign(X, SHAPE, 1), misalign(X, SHAPE, np.random.default_rng(1)))
    assert not np.array_equal(misalign(X, SHAPE, 1), misalign(X, SHAPE, 2))


@pytest.mark.parametrize(("shape", "message"), [(None, "image_shape"), ((5, 5), "25 pixels")])
def test_a_wrong_shape_is_named(shape, message):
    with pytest.raises(ValueError, match=message):
        misalign(np.ones((2, 24)), shape)
