import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

from jsrdr.datasets import load_dataset, make_faces, occlude


def test_the_seed_decides_the_faces():
    assert_array_equal(load_dataset("synthetic").X, make_faces(random_state=0).X)
    assert not np.array_equal(make_faces(2, 2, random_state=1).X, make_faces(2, 2).X)


def test_faces_are_upright_whole_grey_levels():
    faces = make_faces(10, 20, (40, 30))
    assert faces.X.shape == (200, 1200)
    assert np.bincount(faces.y).tolist() == [20] * 10
    assert np.isin(faces.X, np.arange(256)).all()
    mean = faces.X.mean(axis=0).reshape(faces.image_shape)
    assert np.abs(mean - mean[:, ::-1]).mean() < 0.6 * np.abs(mean - mean[::-1]).mean()


def test_raw_pixels_do_badly_and_a_linear_method_better_but_not_perfectly():
    faces = make_faces()
    X, y = normalize(occlude(faces.X, faces.image_shape, random_state=0)), faces.y
    train = np.arange(len(y)) % 30 < 5
    raw, linear = (
        model.fit(X[train], y[train]).score(X[~train], y[~train])
        for model in (KNeighborsClassifier(1), RidgeClassifier(0.01))
    )
    assert 0.2 < raw < 0.6
    assert raw + 0.2 < linear < 0.95


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (dict(n_people=0), "n_people"),
        (dict(per_person=2.5), "per_person"),
        (dict(image_shape=(1, 9)), "image_shape"),
        (dict(n_people=10**9), "limit"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        make_faces(**arguments)
