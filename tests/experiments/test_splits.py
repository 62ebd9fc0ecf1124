import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jsrdr.datasets import occlude
from jsrdr.experiments import split_per_class
from jsrdr.experiments.running.splits import Setting, check_split, trial_split, validation_split

sizes = st.lists(st.integers(4, 9), min_size=1, max_size=6)


def shuffled_labels(sizes, seed):
    names = [f"person {k}" for k in range(len(sizes))]
    return np.random.default_rng(seed).permutation(np.repeat(names, sizes))


@given(sizes, st.integers(1, 3), st.integers(0, 99))
def test_split_partitions_the_samples_with_equal_training_classes(sizes, per_class, seed):
    y = shuffled_labels(sizes, seed)
    train, test = split_per_class(y, per_class, seed)
    assert sorted([*train, *test]) == list(range(len(y)))
    assert np.unique(y[train], return_counts=True)[1].tolist() == [per_class] * len(sizes)
    assert np.array_equal(train, split_per_class(y, per_class, seed)[0])


def test_every_sample_is_as_likely_to_train():
    draws = [split_per_class([0] * 4 + [1] * 8, 2, seed)[0] for seed in range(1500)]
    shares = np.bincount(np.concatenate(draws)) / len(draws)
    assert shares == pytest.approx([2 / 4] * 4 + [2 / 8] * 8, abs=0.04)


@pytest.mark.parametrize(("per_class", "cause"), [(3, "class b, which has 3"), (0, "per_class")])
def test_an_impossible_training_size_is_refused(per_class, cause):
    with pytest.raises(ValueError, match=cause):
        split_per_class(list("aaaabbb"), per_class)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.integers(0, 99))
def test_validation_leaves_each_class_a_pair(sizes, seed):
    y = shuffled_labels(sizes, seed)
    part = validation_split(np.arange(len(y))[:, None], y, seed)
    assert (part is None) == (max(sizes) <= 2)
    if part:
        assert sorted([*part.X_train[:, 0], *part.X_test[:, 0]]) == list(range(len(y)))
        assert np.all(np.unique(part.y_train, return_counts=True)[1] >= np.minimum(sizes, 2))


def test_training_images_can_stay_clean(faces):
    clean, both = trial_split(faces, Setting(block=0), 0), trial_split(faces, Setting(), 0)
    test_only = trial_split(faces, Setting(occlude_training=False), 0)
    assert np.array_equal(test_only.X_train, clean.X_train)
    assert np.array_equal(test_only.X_test, both.X_test)
    assert np.all((both.X_train != clean.X_train).any(axis=1))
    assert np.all((both.X_test != clean.X_test).any(axis=1))


def test_trials_and_seeds_do_not_share_splits(faces):
    drawn = [trial_split(faces, Setting(block=0, seed=s), t) for s in (0, 1) for t in (0, 1)]
    assert len({split.X_train.tobytes() for split in drawn}) == 4


@pytest.mark.parametrize(
    ("split", "cause"),
    [
        (([0, 1], [1, 2]), "both parts"),
        (([0], [5]), "between 0 and 4. MATLAB counts from 1"),
        (([0.5], [2]), "integers"),
        (([[0, 1], [2, 3]], [4]), "integers"),
        (([0], [-1]), "between 0 and 4"),
        (([True, False], [2]), "integers"),
        (([0], []), "non-empty"),
    ],
)
def test_bad_fixed_indices_are_refused(split, cause):
    with pytest.raises(ValueError, match=cause):
        check_split(split, 5)


def test_fixed_indices_may_come_as_a_split_file_holds_them():
    train, test = check_split((np.array([[0.0], [3.0]]), np.array([[4]], dtype=np.uint16)), 5)
    assert (train.tolist(), test.tolist(), train.dtype) == ([0, 3], [4], np.int64)


def test_one_seed_for_split_and_occlusion_does_not_bias_the_training_blocks():
    images = occlude(np.ones((2000, 100)), (10, 10), 1, random_state=0)
    train, _ = split_per_class(np.arange(2000) % 100, 4, random_state=0)
    rows, columns = np.divmod(images[train].argmin(axis=1), 10)
    np.testing.assert_allclose([rows.mean(), columns.mean()], 4.5, atol=0.6)
