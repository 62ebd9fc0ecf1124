import pytest

from jsrdr.datasets import make_faces


@pytest.fixture(scope="session")
def faces():
    return make_faces(n_people=6, per_person=10, image_shape=(12, 12))
