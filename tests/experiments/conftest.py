import pytest

from jsrdr.datasets import make_faces
from jsrdr.experiments.protocol import Protocol, run_sections


@pytest.fixture(scope="session")
def faces():
    return make_faces(n_people=6, per_person=10, image_shape=(12, 12))


@pytest.fixture(scope="session")
def protocol():
    return Protocol(
        "Small", (3, 4), 3, 4, 3, 4, [0.1], [0.001], more_alphas=[0.0, 10.0], blocks=[0]
    )


@pytest.fixture(scope="session")
def study(faces, protocol):
    """Every section, two trials. Tests must not change it."""
    return run_sections(faces, protocol, trials=2)
