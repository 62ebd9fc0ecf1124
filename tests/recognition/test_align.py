import numpy as np
import pytest
from scipy import ndimage

from jsrdr import FaceAligner
from jsrdr.datasets import make_faces, misalign, occlude
from jsrdr.recognition.align import warp


def test_a_pose_moves_and_turns_as_scipy_does():
    image = np.random.default_rng(0).random((18, 8))  # Its side is 12.
    moved = warp(image[None], np.array([[0, 0, 0.25, 0.1]]), order=1)[0]
    np.testing.assert_allclose(moved, ndimage.shift(image, (-1.2, -3), order=1, mode="nearest"))
    angle, radius = np.radians(10), ((18**2 + 8**2) / 12) ** 0.5
    pose = np.array([[np.cos(angle) - 1, np.sin(angle), 0, 0]]) * radius / 12
    turned = ndimage.rotate(image, 10, reshape=False, order=1, mode="nearest")
    np.testing.assert_allclose(warp(image[None], pose, order=1)[0], turned)


@pytest.mark.parametrize(("shape", "block"), [((24, 20), 0), ((64, 48), 14)])
def test_two_loose_crops_of_a_new_face_come_out_alike(shape, block):
    faces = make_faces(12, 4, shape, random_state=1).X
    loose = occlude(misalign(faces[:36], shape, 0), shape, block, kind="noise", random_state=0)
    aligner = FaceAligner(shape).fit(loose)
    crops = [misalign(faces[36:], shape, seed) for seed in (1, 2)]
    first, second = map(aligner.transform, crops)
    assert np.abs(first - second).mean() < 0.4 * np.abs(crops[0] - crops[1]).mean()


def test_a_training_image_does_not_hold_itself_in_place():
    face = make_faces(1, 1).X.reshape(32, 32)
    noise = np.random.default_rng(0).normal(0, 10, (12, 1024))
    X = np.array([ndimage.shift(face, (2, -2), mode="nearest"), *[face] * 11]).reshape(12, -1)
    aligned = FaceAligner((32, 32)).fit_transform(X + noise)
    errors = np.abs(aligned - aligned[1:].mean(axis=0)).mean(axis=1)
    assert errors[0] < 1.3 * errors[1:].mean()


def test_rows_that_are_not_images_are_left_as_they_are():
    table = np.random.default_rng(0).normal(size=(20, 100))
    np.testing.assert_array_equal(FaceAligner().fit_transform(table), table)
