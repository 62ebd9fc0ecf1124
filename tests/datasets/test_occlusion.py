import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from jsrdr.datasets import NOISE_LEVELS, OCCLUSIONS, occlude

every_kind = pytest.mark.parametrize("kind", OCCLUSIONS)


@every_kind
@settings(max_examples=30)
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
        (dict(level=0.1), "level=0.1 applies to"),
        (dict(kind="gaussian", level=10), "share from 0 to 1"),
        (dict(kind="gaussian", X=np.full((2, 24), np.nan)), "NaN"),
        (dict(image_shape=None), "block=0"),
        (dict(image_shape=(5, 5)), "25 pixels, but X has 24"),
        (dict(X=np.full((2, 24), np.nan)), "NaN"),
        (dict(X=np.full((2, 24), np.inf)), "infinity"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        occlude(**dict(X=np.ones((2, 24)), image_shape=(6, 4), block=2) | arguments)


def test_salt_and_pepper_turns_the_stated_share_black_or_white():
    X = np.full((50, 200), 3.0)
    X[0] = 8
    noisy = occlude(X, None, kind="salt-and-pepper", level=0.3, random_state=0)[1:]
    assert ((noisy != 3).sum(axis=1) == 60).all()
    assert set(noisy.flat) == {0, 3, 8}
    assert (noisy == 8).mean() == pytest.approx(0.15, abs=0.01)


def test_gaussian_noise_has_the_stated_deviation_and_stays_in_range():
    X = np.full((50, 200), 100, np.uint8)
    X[0], X[1] = 0, 200
    noisy = occlude(X, None, kind="gaussian", level=0.05, random_state=0)
    assert noisy[2:].mean() == pytest.approx(100, abs=0.5)
    assert noisy[2:].std() == pytest.approx(10, rel=0.03)
    assert (noisy.min(), noisy.max()) == (0, 200)


@pytest.mark.parametrize("kind", NOISE_LEVELS)
def test_noise_has_a_default_level_and_no_use_for_the_block(kind):
    X = np.arange(128).reshape(2, 64)
    stated = occlude(X, (8, 8), kind=kind, level=NOISE_LEVELS[kind], random_state=0)
    assert_array_equal(occlude(X, (8, 8), 0, kind=kind, random_state=0), stated)
    assert not np.array_equal(stated, X)
    assert_array_equal(occlude(X, (8, 8), kind=kind, level=0), X)
