"""What holds for both transformers."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.utils import estimator_checks as checks

from jsrdr import FaceAligner, OcclusionRepair
from jsrdr.datasets import make_faces, misalign, occlude
from jsrdr.recognition import ToneMap
from jsrdr.recognition.subspace import Subspace

SHAPE = (20, 16)
X = occlude(misalign(make_faces(4, 5, SHAPE).X, SHAPE, 0), SHAPE, 5, kind="noise", random_state=0)


@pytest.fixture(params=[FaceAligner, OcclusionRepair])
def step(request):
    return request.param(SHAPE)


@checks.parametrize_with_checks([FaceAligner(), OcclusionRepair()])
def test_scikit_learns_checks_pass(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("step", [FaceAligner(), OcclusionRepair(), ToneMap()], ids=repr)
def test_data_frames_and_feature_names_work(step):
    assert hasattr(step, "set_output")
    checks.check_set_output_transform_pandas("", step)
    checks.check_transformer_get_feature_names_out_pandas("", step)
    checks.check_dataframe_column_names_consistency("", step)


@pytest.mark.parametrize("m", [8, 50])
def test_a_training_row_is_coded_by_ridge_regression_on_the_others(m):
    rows = np.random.default_rng(0).random((15, m))
    rebuilt = Subspace(rows, 15).reconstruct(rows, np.arange(15), 0.3)
    for i, row in enumerate(rows):
        others = np.delete(rows, i, axis=0).T
        expected = Ridge(0.3, fit_intercept=False).fit(others, row).predict(others)
        np.testing.assert_allclose(rebuilt[i], expected, atol=1e-10)


def test_each_image_comes_back_on_its_own_and_in_its_own_units(step):
    expected = step.fit(X[:15]).transform(X[15:])
    assert np.abs(expected - X[15:]).max() > 50
    units = np.array([[1 / 255], [1], [257], [1e100], [1e-100]])
    changed = step.transform(np.vstack([X, (X[15:] - 100) * units]))[-5:]
    np.testing.assert_allclose(changed / units + 100, expected, atol=1e-4)


def test_a_copy_does_not_explain_its_original(step):
    alone = clone(step).fit_transform(X)
    burst = X + np.random.default_rng(0).normal(size=X.shape)
    np.testing.assert_allclose(step.fit_transform(np.vstack([X, X, burst]))[:20], alone, atol=1e-6)
    np.testing.assert_allclose(step.fit_transform(np.vstack([X, X]))[20:], alone, atol=1e-6)


def test_a_failed_fit_leaves_no_model(step):
    with pytest.raises(ValueError, match="400 pixels, but X has 320"):
        step.fit(X).set_params(image_shape=(20, 20)).fit(X)
    with pytest.raises(NotFittedError):
        step.transform(X)


@pytest.mark.parametrize("rows", [X[:1], 0 * X[:3], X[[0, 0]]], ids=["one", "black", "twice"])
def test_degenerate_training_images_give_finite_ones(step, rows):
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        assert np.isfinite(step.fit_transform(rows)).all()
        assert np.isfinite(step.transform(X)).all()


def test_a_plain_background_changes_neither_the_face_nor_itself(step):
    faces = misalign(make_faces(8, 5, SHAPE).X, SHAPE, 0).reshape(-1, *SHAPE)
    framed = np.pad(faces + 20, [(0, 0), (6, 6), (6, 6)])
    alone = clone(step).fit_transform(faces.reshape(40, -1)).reshape(faces.shape)
    step.set_params(image_shape=framed.shape[1:])
    changed = step.fit_transform(framed.reshape(40, -1)).reshape(framed.shape)
    np.testing.assert_array_equal(changed[framed == 0], 0)
    inside = changed[:, 6:-6, 6:-6] - 20
    assert np.abs(inside - alone).mean() < 0.6 * np.abs(faces - alone).mean() + 1
