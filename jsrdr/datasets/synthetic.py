"""Generated faces: shaded surfaces under moving light.

Positions run from -1 to 1 across the picture, rightwards and downwards. The numbers in
`_portraits` are a drawing, chosen by eye.
"""

from numbers import Integral

import numpy as np

from jsrdr.datasets.dataset import Dataset, check_total
from jsrdr.datasets.shapes import check_shape

# These set how hard the task is: light defeats raw pixels, as on Yale B, while misalignment
# and noise keep linear methods short of 100%.
MAX_AZIMUTH = np.radians(70)
MAX_ELEVATION = np.radians(30)
MISALIGNMENT = 0.07
NOISE_GREY_LEVELS = 3.0


def make_faces(
    n_people: int = 15,
    per_person: int = 30,
    image_shape: tuple[int, int] = (32, 32),
    random_state: int | np.random.Generator | None = 0,
) -> Dataset:
    """Generate faces that differ in build and skin, lit from a new direction in each image.

    Pixels are whole grey levels from 0 to 255, so a seed gives the same set on any machine.
    The defaults give ``load_dataset("synthetic")``.

    >>> make_faces(n_people=3, per_person=4)
    <Dataset 'synthetic': 12 images of 32 x 32 in 3 classes: 0, 1, 2>
    """
    height, width = check_shape(image_shape, "image_shape")
    for argument, count in (("n_people", n_people), ("per_person", per_person)):
        if not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{argument} must be a whole number from 1 up, got {count!r}.")
    if min(height, width) < 2:
        raise ValueError(f"image_shape must be (2, 2) or larger, got {image_shape!r}.")
    n_values = int(n_people) * int(per_person) * height * width
    check_total(n_values, "These faces", "Ask for fewer or smaller images.")

    rng = np.random.default_rng(random_state)
    X = np.empty((n_people, per_person, height, width))
    for person in X:
        person[:] = _portraits(rng, per_person, height, width)
    y = np.repeat(np.arange(n_people), per_person)
    return Dataset(X.reshape(len(y), -1), y, (height, width), "synthetic")


def _portraits(rng: np.random.Generator, n: int, height: int, width: int) -> np.ndarray:
    """Draw one new person n times."""

    def trait(mean: float, spread: float) -> float:
        return mean + spread * rng.uniform(-1, 1)

    def each_shot(spread: float) -> np.ndarray:
        return spread * rng.uniform(-1, 1, (n, 1, 1))

    x = np.linspace(-1, 1, width) + each_shot(MISALIGNMENT)
    y = np.linspace(-1, 1, height)[:, None] + each_shot(MISALIGNMENT)

    def spot(at_x: float, at_y: float | np.ndarray, wide: float, tall: float) -> np.ndarray:
        return np.exp(-(((x - at_x) / wide) ** 2)) * np.exp(-(((y - at_y) / tall) ** 2))

    def pair(at_x: float, at_y: float | np.ndarray, wide: float, tall: float) -> np.ndarray:
        return spot(-at_x, at_y, wide, tall) + spot(at_x, at_y, wide, tall)

    eye_x, eye_y = trait(0.40, 0.06), trait(-0.33, 0.07)
    brow_y = eye_y - trait(0.23, 0.04) + each_shot(0.025)
    nose_y, nose_width = trait(0.17, 0.08), trait(0.16, 0.03)
    mouth_y, mouth_width = trait(0.58, 0.06) + each_shot(0.02), trait(0.32, 0.06)
    smile = (trait(0.2, 0.2) + each_shot(0.4)) * x**2
    jaw = trait(1.05, 0.09) - trait(0.28, 0.12) * np.maximum(y, 0) ** 2
    inside = 1 - (x / jaw) ** 2 - (y / trait(1.3, 0.08)) ** 4

    depth = trait(0.7, 0.1) * np.sqrt(np.maximum(inside, 0) + 0.05)
    depth += trait(0.13, 0.03) * spot(0, nose_y - 0.25, 0.11, 0.3)  # bridge of the nose
    depth += trait(0.16, 0.04) * spot(0, nose_y, nose_width, 0.14)  # its tip
    depth -= trait(0.10, 0.03) * pair(eye_x, eye_y, 0.24, 0.15)  # eye sockets
    depth += trait(0.05, 0.03) * pair(0.5, trait(0.12, 0.08), 0.25, 0.22)  # cheeks
    depth += trait(0.05, 0.02) * spot(0, mouth_y, mouth_width, 0.13)  # lips
    depth += trait(0.06, 0.03) * spot(0, 0.92, 0.3, 0.15)  # chin

    skin = trait(0.8, 0.1) * np.clip(0.3 + 5 * inside, 0.1, 1)
    skin *= 1 - trait(0.6, 0.2) * pair(eye_x, brow_y, trait(0.23, 0.04), trait(0.07, 0.02))
    skin *= 1 + 0.3 * pair(eye_x, eye_y, 0.2, 0.06)  # whites of the eyes
    skin *= 1 - trait(0.85, 0.1) * pair(eye_x, eye_y, trait(0.12, 0.02), trait(0.08, 0.015))
    skin *= 1 - 0.5 * pair(0.7 * nose_width, nose_y + 0.11, 0.06, 0.045)  # nostrils
    skin *= 1 - trait(0.6, 0.15) * spot(0, mouth_y - smile, mouth_width, trait(0.06, 0.015))
    skin *= 1 - 0.75 * spot(trait(0, 0.5), trait(-1.15, 0.1), 1.2, 0.25)  # hair
    for _ in range(12):  # complexion
        skin *= 1 + trait(0, 0.3) * spot(trait(0, 0.9), trait(0, 0.9), 0.28, 0.28)

    # Lambert's law: brightness is the cosine between the light and the surface's normal.
    slope_y, slope_x = np.gradient(depth, 2 / (height - 1), 2 / (width - 1), axis=(1, 2))
    azimuth, elevation = each_shot(MAX_AZIMUTH), each_shot(MAX_ELEVATION)
    facing = np.cos(elevation) * (np.cos(azimuth) - slope_x * np.sin(azimuth))
    facing += slope_y * np.sin(elevation)
    shading = 0.06 + np.maximum(facing, 0) / np.sqrt(1 + slope_x**2 + slope_y**2)
    grey = 240 * skin * shading + NOISE_GREY_LEVELS * rng.standard_normal(depth.shape)
    return np.rint(np.clip(grey, 0, 255))
