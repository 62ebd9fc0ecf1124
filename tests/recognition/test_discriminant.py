import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jsrdr.recognition.discriminant import METRICS, Discriminant, leave_one_out, match


def problem(seed, sizes, m, parts):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centres = rng.normal(size=(parts, len(sizes), m))
    return centres[:, codes] + rng.normal(size=(parts, len(codes), m)), codes


def problems(sizes):
    seeds, parts = st.integers(0, 10**6), st.sampled_from([1, 2])
    return st.builds(problem, seeds, sizes, st.sampled_from([2, 7, 40]), parts)


SIZES = st.lists(st.integers(1, 5), min_size=1, max_size=3)
REPEATS = problems(SIZES.map(lambda sizes: [5, 2, 2, *sizes]))
ONE_EACH = problems(st.integers(3, 8).map(lambda classes: [1] * classes))


def class_means(Z, codes):
    return np.stack([Z[:, codes == k].mean(axis=1) for k in np.unique(codes)], axis=1)


def residuals(Z, codes):
    return Z - class_means(Z, codes)[:, np.unique(codes, return_inverse=True)[1]]


def variances(Z, codes):
    if len(codes) == len(set(codes)):
        return Z.var(axis=1).sum(axis=1)
    return np.sum(residuals(Z, codes) ** 2, axis=(1, 2)) / (len(codes) - len(set(codes)))


def naive_scores(X, Z, codes, ridges, metric, R=None):
    means, R = class_means(Z, codes), residuals(Z, codes) if R is None else R
    origin = means.mean(axis=1, keepdims=True)
    A = np.linalg.inv(R.mT @ R + ridges[:, None, None] * np.eye(Z.shape[2]))
    products = np.einsum("pni,pij,pkj->nk", X - origin, A, means - origin)
    lengths = np.einsum("pki,pij,pkj->k", means - origin, A, means - origin)
    return products / np.sqrt(lengths) if metric == "cosine" else products - lengths / 2


@given(REPEATS, st.sampled_from(METRICS))
def test_leave_one_out_equals_refitting_without_each_sample(data, metric):
    Z, codes = data
    unit = variances(Z, codes)
    left_out = np.flatnonzero(np.bincount(codes)[codes] > 1)
    results = list(leave_one_out(Z, codes, [0.01, 1.0]))
    assert len(results) == 2
    for ridge, products, lengths in results:
        others = [(np.delete(Z, i, axis=1), np.delete(codes, i)) for i in left_out]
        expected = [
            naive_scores(Z[:, [i]], *rest, ridge * unit, metric)[0]
            for i, rest in zip(left_out, others, strict=True)
        ]
        np.testing.assert_allclose(match(products, lengths, metric), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("metric", METRICS)
@given(REPEATS | ONE_EACH)
def test_the_fit_and_a_class_left_out_of_it_score_as_the_formula_says(metric, data):
    Z, codes = data
    R = Z if len(codes) == len(set(codes)) else residuals(Z, codes)
    fitted, ridges = Discriminant(Z.copy(), codes, 0.1, metric), 0.1 * variances(Z, codes)
    expected = naive_scores(Z, Z, codes, ridges, metric, R=R)
    np.testing.assert_allclose(fitted.rule.scores(Z), expected, rtol=1e-7, atol=1e-7)

    absent = np.arange(1 if codes.max() < 3 else 2)
    out = np.isin(codes, absent)
    expected = naive_scores(Z[:, out], Z[:, ~out], codes[~out], ridges, metric, R=R[:, ~out])
    np.testing.assert_allclose(fitted.scores_without(absent), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("metric", METRICS)
def test_features_that_say_nothing_do_not_validate(metric):
    codes = np.arange(12) % 4
    ((_, products, lengths),) = leave_one_out(np.eye(12)[None], codes, [1.0])
    assert not np.any(match(products, lengths, metric).argmax(axis=1) == codes)
