import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from jsrdr.datasets import OCCLUSIONS, occlude

every_kind = pytest.mark.parametrize("kind", OCCLUSIONS)


@every_kind
@given(height=st.integers(1, 20), width=st.integers(1, 20), data=st.data())
def test_each_kind_covers_its_shape_and_area(kind, height, width, data):
    block, seed = data.draw(st.integers(1, min(height, width))), data.draw(st.integers(0, 99))
    X = np.random.default_rng(1000).uniform(1, 2, (3, height * width))
    X[-1] = 3  # the white, so that no occluder's value equals a pixel of the other images
    covered = occlude(X, (height, width), block, kind=kind, random_state=seed) != X
    for mask in covered[:-1].reshape(-1, height, width):
        rows, columns = np.nonzero(mask)
        if kind in ("sunglasses", "scarf"):
            assert mask[rows.min() : rows.max() + 1].all()
            assert abs(mask.sum() - block**2) <= width / 2 or mask.sum() == width
        else:
            assert mask.sum() == block**2
            assert kind == "pixels" or np.ptp(rows) == np.ptp(columns) == block - 1


def test_blocks_fall_everywhere_alike():
    occluded = occlude(np.ones((3000, 20)), (4, 5), 3, random_state=0)
    corners, counts = np.unique(occluded.argmin(axis=1), return_counts=True)
    assert corners.tolist() == [0, 1, 2, 5, 6, 7]
    assert_allclose(counts, 500, rtol=0.15)


def test_sunglasses_lie_above_the_middle_and_scarves_below():
    for kind, half in [("sunglasses", np.s_[:, 512:]), ("scarf", np.s_[:, :512])]:
        assert (
            occlude(np.ones((50, 1024)), (32, 32), 10, kind=kind, random_state=0)[half] == 1
        ).all()


@every_kind
def test_an_occluder_tells_nothing_of_the_image_under_it(kind):
    X = np.random.default_rng(1000).uniform(1, 2, (20, 64)) * np.arange(1, 21)[:, None]
    one, other = (occlude(images, (8, 8), 4, kind=kind, random_state=0) for images in (X, X[::-1]))
    covered = one != X
    assert_array_equal(covered, other != X[::-1])
    assert_array_equal(one[covered], other[covered])
    assert not np.array_equal(one, occlude(X, (8, 8), 4, kind=kind, random_state=1))


@every_kind
@pytest.mark.parametrize(("scale", "shift"), [(1 / 255, 0), (257, 0), (2 / 255, -1)])
def test_occluders_follow_the_range_of_the_data(kind, scale, shift):
    X = np.arange(256, dtype=np.uint8).reshape(4, 64)
    X.flags.writeable = False
    plain = occlude(X, (8, 8), kind=kind, random_state=0)
    moved = occlude(np.asfortranarray(X * float(scale) + shift), (8, 8), kind=kind, random_state=0)
    assert 0 <= plain.min() <= plain.max() <= 255
    assert_allclose(moved, plain * scale + shift, atol=1e-9)


def test_a_patch_can_be_larger_than_the_photograph():
    assert occlude(np.ones((1, 200**2)), (200, 200), 200, kind="patch").std() > 0.1


def test_block_zero_copies_any_data():
    X = np.ones((2, 7))
    assert_array_equal(copy := occlude(X, None, 0), X)
    assert not np.shares_memory(copy, X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(block=5), "block=5 is larger than the 6 x 4"),
        (dict(block=-1), "block must"),
        (dict(block=2.5), "block must"),
        (dict(kind="hat"), "'scarf'.*'hat'"),
        (dict(image_shape=None), "block=0"),
        (dict(image_shape=(5, 5)), r"\(n, 25\)"),
        (dict(X=np.full((2, 24), np.nan)), "NaN"),
        (dict(X=np.full((2, 24), np.inf)), "infinity"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        occlude(**dict(X=np.ones((2, 24)), image_shape=(6, 4), block=2) | arguments)
