import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from jsrdr import L1GJSRDR, OcclusionRepair, RobustFaceClassifier
from jsrdr.datasets import OCCLUSIONS, make_faces, occlude

FACES = make_faces(12, 12, (36, 28), random_state=1)
TRAIN, TEST = FACES.X[::2], FACES.X[1::2]


@pytest.fixture(scope="module")
def model():
    seen = occlude(TRAIN, FACES.image_shape, 8, random_state=0)
    return OcclusionRepair(FACES.image_shape).fit(seen)


@pytest.mark.parametrize("kind", OCCLUSIONS)
def test_any_kind_of_occlusion_is_found_and_mended(model, kind):
    hidden = occlude(TEST, FACES.image_shape, 10, kind=kind, random_state=1)
    mask, repaired = model.occlusion_mask(hidden), model.transform(hidden)
    assert mask[np.abs(hidden - TEST) > 50].mean() > 0.75
    assert mask[hidden == TEST].mean() < 0.03
    assert np.linalg.norm(repaired - TEST) < 0.5 * np.linalg.norm(hidden - TEST)
    np.testing.assert_array_equal(repaired[~mask], hidden[~mask])


def test_clean_faces_are_left_nearly_alone(model):
    assert model.occlusion_mask(TEST).mean() < 0.02


def test_no_training_image_explains_itself():
    clean, repair = TRAIN[:24], OcclusionRepair(FACES.image_shape)
    hidden = occlude(clean, FACES.image_shape, 8, kind="noise", random_state=0)
    by_others = repair.fit_transform(hidden)
    assert (by_others != hidden)[np.abs(hidden - clean) > 50].mean() > 0.75
    assert not np.allclose(by_others, repair.transform(hidden))


@pytest.mark.parametrize("wild", [1e6, -9999])
def test_one_wild_training_pixel_is_repaired_and_leaves_the_mask_working(wild):
    seen, repair = TRAIN[:30].copy(), OcclusionRepair(FACES.image_shape)
    seen[0, 500] = wild
    assert 0 <= repair.fit_transform(seen)[0, 500] <= 255
    hidden = occlude(TEST, FACES.image_shape, 10, kind="noise", random_state=1)
    assert repair.occlusion_mask(hidden)[np.abs(hidden - TEST) > 50].mean() > 0.9


def test_it_helps_the_papers_method():
    X, y = occlude(FACES.X, FACES.image_shape, 10, kind="noise", random_state=0), FACES.y
    alone, helped = (
        make_pipeline(step, L1GJSRDR(), KNeighborsClassifier(1)).fit(X[::2], y[::2])
        for step in ("passthrough", OcclusionRepair(FACES.image_shape))
    )
    assert 1 - helped.score(X[1::2], y[1::2]) < 0.7 * (1 - alone.score(X[1::2], y[1::2]))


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
