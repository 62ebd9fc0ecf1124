import numpy as np
import pytest
from sklearn.linear_model import Ridge

from jsrdr.datasets import OCCLUSIONS, make_faces, occlude
from jsrdr.graphs import unit_rows
from jsrdr.recognition import RobustFaceClassifier
from jsrdr.recognition.repair import OcclusionModel

FACES = make_faces(12, 12, (36, 28), random_state=1)
TRAIN, TEST = FACES.X[::2], FACES.X[1::2]


@pytest.fixture(scope="module")
def model():
    seen = occlude(TRAIN, FACES.image_shape, 8, random_state=0)
    return RobustFaceClassifier(FACES.image_shape).fit(seen, FACES.y[::2])


@pytest.mark.parametrize("m", [8, 50])
def test_a_training_row_is_coded_by_ridge_regression_on_the_others(m):
    X = np.random.default_rng(0).random((15, m))
    model = OcclusionModel(X, None)
    model._learn(X)
    rebuilt = model._reconstruct(X, model.atoms, 0.3)
    for i, x in enumerate(X):
        others = np.delete(unit_rows(X), i, axis=0).T
        expected = Ridge(0.3, fit_intercept=False).fit(others, x).predict(others)
        np.testing.assert_allclose(rebuilt[i], expected, atol=1e-10)


@pytest.mark.parametrize("kind", OCCLUSIONS)
def test_any_kind_of_occlusion_is_found_and_mended(model, kind):
    hidden = occlude(TEST, FACES.image_shape, 10, kind=kind, random_state=1)
    mask, repaired = model.occlusion_mask(hidden), model.repair(hidden)
    assert mask[np.abs(hidden - TEST) > 50].mean() > 0.75
    assert mask[hidden == TEST].mean() < 0.03
    assert np.linalg.norm(repaired - TEST) < 0.5 * np.linalg.norm(hidden - TEST)
    np.testing.assert_array_equal(repaired[~mask], hidden[~mask])


def test_clean_faces_are_left_nearly_alone(model):
    assert model.occlusion_mask(TEST).mean() < 0.02


def test_wild_values_are_found_in_data_that_are_not_images():
    rng = np.random.default_rng(0)
    y = np.arange(200) % 4
    clean = 3 * rng.normal(size=(4, 90))[y] + 0.3 * rng.normal(size=(200, 90))
    clean *= np.geomspace(1e-3, 1e3, 90)
    wild = rng.random(clean.shape) < 0.05
    X = np.where(wild, 30 * clean.std(axis=0), clean)
    model = RobustFaceClassifier().fit(clean[:100], y[:100])
    mask = model.occlusion_mask(X[100:])
    assert mask[wild[100:]].mean() > 0.99
    assert mask[~wild[100:]].mean() < 0.05
    assert model.score(X[100:], y[100:]) == 1
