import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jsrdr.recognition.discriminant import METRICS, fit_discriminant, leave_one_out


def problem(seed, sizes, m):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(size=(len(sizes), m))[codes] + rng.normal(size=(len(codes), m)), codes


def class_means(Z, codes):
    return np.array([Z[codes == k].mean(axis=0) for k in np.unique(codes)])


def units(Z, codes):
    means = class_means(Z, codes)
    return means.mean(axis=0), np.sum((Z - means[codes]) ** 2) / (len(Z) - len(means))


def naive_scores(x, Z, codes, ridge, metric, origin):
    means = class_means(Z, codes)
    R, means = Z - means[codes], means - origin
    A = np.linalg.inv(R.T @ R + ridge * np.eye(Z.shape[1]))
    products, lengths = (x - origin) @ A @ means.T, np.diag(means @ A @ means.T)
    return products / np.sqrt(lengths) if metric == "cosine" else products - lengths / 2


problems = st.builds(
    problem,
    st.integers(0, 10**6),
    st.lists(st.integers(1, 5), min_size=1, max_size=4).map(lambda sizes: [2, *sizes]),
    st.sampled_from([2, 7, 40]),
)


@given(problems)
def test_leave_one_out_equals_refitting_without_each_sample(data):
    Z, codes = data
    origin, variance = units(Z, codes)
    left_out = np.flatnonzero(np.bincount(codes)[codes] > 1)
    results = list(leave_one_out(Z, codes, [0.01, 1.0]))
    assert len(results) == 4
    for ridge, metric, scores in results:
        others = [(np.delete(Z, i, axis=0), np.delete(codes, i)) for i in left_out]
        expected = [
            naive_scores(Z[i], *rest, ridge * variance, metric, origin)
            for i, rest in zip(left_out, others, strict=True)
        ]
        np.testing.assert_allclose(scores, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("metric", METRICS)
@given(problems)
def test_the_fit_gives_the_same_rule_on_either_side(metric, data):
    Z, codes = data
    origin, variance = units(Z, codes)
    weights, offsets = fit_discriminant(Z.copy(), codes, 0.1, metric)
    expected = naive_scores(Z, Z, codes, 0.1 * variance, metric, origin)
    np.testing.assert_allclose(Z @ weights.T + offsets, expected, rtol=1e-7, atol=1e-7)
