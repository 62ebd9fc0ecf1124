import numpy as np
import pytest

from jsrdr.datasets import make_faces, occlude
from jsrdr.graphs import unit_rows


@pytest.fixture(scope="session", params=[(4, 9, 9), (14, 6, 6)], ids=["wide", "tall"])
def faces(request):
    """Unit-length faces of five people: fewer than the pixels, and then more."""
    per_person, *shape = request.param
    made = make_faces(5, per_person, tuple(shape), random_state=2)
    X = occlude(made.X, made.image_shape, 2, random_state=2)
    return unit_rows(X + np.random.default_rng(0).random(X.shape) * X.std() / 10), made.y
