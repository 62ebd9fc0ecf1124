import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Lasso
from sklearn.utils.estimator_checks import parametrize_with_checks

from jsrdr.datasets import make_faces, occlude
from jsrdr.graphs import unit_rows
from jsrdr.recognition import ShrinkageLDA, SparseRepresentationClassifier, ToneMap

FACES = make_faces(6, 30, (10, 10))
X = occlude(FACES.X, (10, 10), 3, random_state=0)
ORDER = np.random.default_rng(0).permutation(len(X))


@parametrize_with_checks([ShrinkageLDA(), SparseRepresentationClassifier(), ToneMap()])
def test_peers_are_scikit_learn_estimators(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n", [40, 150])
@pytest.mark.parametrize("solver", ["lsqr", "eigen"])
@pytest.mark.parametrize("shrinkage", [0.001, 0.1, 0.6])
def test_our_lda_is_scikit_learns(n, solver, shrinkage):
    rows, y = unit_rows(X), FACES.y[ORDER[:n]]
    ours = ShrinkageLDA(shrinkage).fit(rows[ORDER[:n]], y)
    theirs = LinearDiscriminantAnalysis(solver, shrinkage).fit(rows[ORDER[:n]], y)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=1e-6)
    np.testing.assert_array_equal(ours.predict(rows), theirs.predict(rows))


def test_src_agrees_with_a_lasso_on_the_samples_and_the_identity():
    train, test = ORDER[:30], ORDER[30:60]
    atoms, y = unit_rows(X[train]), FACES.y[train]
    lasso = Lasso(0.01 / 100, fit_intercept=False, tol=1e-8, max_iter=10**6)
    expected = []
    for x in unit_rows(X[test]):
        a, e = np.split(lasso.fit(np.hstack([atoms.T, np.eye(100)]), x).coef_, [30])
        expected.append(np.argmin([np.linalg.norm(x - e - a * (y == k) @ atoms) for k in range(6)]))
    assert SparseRepresentationClassifier().fit(X[train], y).predict(X[test]).tolist() == expected


def test_the_logarithm_is_that_of_eight_bit_grey_levels():
    grey = np.array([[0, 10, 255], [3, 4, 5]], dtype=np.uint8)
    expected = unit_rows(np.log(1.0 + grey))
    np.testing.assert_allclose(ToneMap("logarithm").fit_transform(grey), expected)


@pytest.mark.parametrize(
    ("estimator", "name"), [(ToneMap("sepia"), "tone"), (ShrinkageLDA(0), "shrinkage")]
)
def test_a_bad_parameter_is_named(estimator, name):
    with pytest.raises(ValueError, match=f"{name} must"):
        estimator.fit(X, FACES.y)
