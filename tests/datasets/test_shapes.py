import numpy as np
import pytest
from sklearn.datasets import load_digits

from jsrdr.datasets import find_shape, make_faces, occlude


def test_square_pictures_are_recognised_even_when_small_or_occluded():
    faces = make_faces(3, 4)
    assert find_shape(faces.X[:1].astype(np.uint8)) == (32, 32)
    assert find_shape(occlude(faces.X, (32, 32), 10, kind="noise", random_state=0)) == (32, 32)
    faces.X[0, 500] = 1e6
    assert find_shape(faces.X) == (32, 32)
    assert find_shape(load_digits().data) == (8, 8)


def test_tables_spectra_and_oblong_pictures_of_square_length_are_not():
    table = np.random.default_rng(0).normal(size=(50, 100))
    assert find_shape(table) is None
    assert find_shape(table * np.logspace(0, 6, 100)) is None
    assert find_shape(table.cumsum(axis=1)) is None
    assert find_shape(make_faces(3, 4, (36, 25)).X) is None


def test_a_given_shape_is_checked_and_believed():
    assert find_shape(np.ones((2, 6)), [2, np.int64(3)]) == (2, 3)
    with pytest.raises(ValueError, match="9 pixels, but X has 6"):
        find_shape(np.ones((2, 6)), (3, 3))
    with pytest.raises(ValueError, match="whole pixels"):
        find_shape(np.ones((2, 6)), 6)
