import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from jsrdr.experiments import best_rows, compare, summarise, validated_rows

SHARED = {"dataset": "d", "per_class": 5, "block": 5, "occlusion": "black", "seed": 0}
SHARED |= {"occlude_training": True, "method": "m", "data_hash": "h", "rows": 2}


def frame(*rows):
    columns = ["trial", "params", "dimension", "accuracy", "validation"]
    return pd.DataFrame(rows, columns=columns).assign(**SHARED)


TWO_POINTS = frame(
    (0, "a", 5, 0.9, 0.1), (0, "b", 5, 0.7, 0.2), (1, "a", 5, 0.3, 0.9), (1, "b", 5, 0.6, 0.8)
)


def test_best_is_one_point_for_all_trials_and_validated_is_one_for_each():
    (row,) = summarise(TWO_POINTS).itertuples()
    assert (row.params, row.best, row.validated) == ("b", pytest.approx(0.65), pytest.approx(0.5))
    assert row.best_sd == pytest.approx(np.std([0.7, 0.6], ddof=1))


def test_the_validated_choice_ignores_test_accuracy(study):
    noise = np.random.default_rng(0).random(len(study))
    assert validated_rows(study.assign(accuracy=noise)).index.equals(validated_rows(study).index)


def test_a_width_that_one_trial_reached_is_not_a_mean_of_its_own():
    rows = frame((0, "", 4, 0.5, 0), (0, "", 7, 0.9, 0), (1, "", 4, 0.5, 0), (1, "", 6, 0.6, 0))
    assert best_rows(rows)["accuracy"].tolist() == [0.9, 0.6]


@given(st.integers(0, 99), st.integers(2, 20))
def test_the_interval_is_the_paired_t_tests(seed, n):
    a, b = np.random.default_rng(seed).random((2, n))
    first, second = (pd.DataFrame({"trial": range(n), "accuracy": side}) for side in (a, b))
    expected = stats.ttest_rel(100 * a, 100 * b).confidence_interval()
    assert compare(first, second[::-1]) == pytest.approx((100 * np.mean(a - b), *expected))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"method": "x", "seed": 1}, "seed"),
        ({"method": "x", "data_hash": "g"}, "data_hash"),
        ({}, "both called"),
    ],
)
def test_results_that_do_not_belong_together_are_refused(other, cause):
    with pytest.raises(ValueError, match=cause):
        summarise(pd.concat([TWO_POINTS, TWO_POINTS.assign(**other)]))
