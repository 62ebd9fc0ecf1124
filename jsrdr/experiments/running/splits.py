"""Who trains, who validates and who tests, and what each trial's images look like."""

from collections.abc import Callable
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_scalar

from jsrdr.datasets import NOISE_LEVELS, OCCLUSIONS, Dataset, occlude

# One fold of three-fold validation. A smaller part would leave one image a person to choose on.
VALIDATION_SHARE = 1 / 3

Corruption = Callable[[np.ndarray, tuple[int, int] | None, np.random.Generator], ArrayLike]


class Setting(NamedTuple):
    """What a run does to the data. With a trial's number it fixes that trial's images."""

    per_class: int = 5
    block: int = 5
    occlusion: str | Corruption = "black"
    occlude_training: bool = True
    seed: int = 0
    split: tuple[np.ndarray, np.ndarray] | None = None
    level: float | None = None


class Split(NamedTuple):
    """Samples to fit on and samples to score on."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


class Seeds(NamedTuple):
    """A trial's independent seeds. Block size is in none, so settings share their splits."""

    split: int
    occlusion: int
    validation: int
    estimator: int


def trial_seeds(seed: int, trial: int) -> Seeds:
    """Seeds that depend on the run's seed and the trial's number alone."""
    return Seeds(*np.random.SeedSequence([seed, trial]).generate_state(4).tolist())


def split_per_class(
    y: ArrayLike, per_class: int, random_state: int | np.random.Generator | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Draw `per_class` training samples from each class; the rest are for testing.

    Returns the sorted training indices and the sorted test indices.

    >>> train, test = split_per_class(list("aaabbbb"), 2, random_state=0)
    >>> len(train), len(test)
    (4, 3)
    """
    check_scalar(per_class, "per_class", Integral, min_val=1)
    y = np.asarray(y)
    if y.ndim != 1 or not y.size:
        raise ValueError(f"y must hold one label a sample, but has shape {y.shape}.")
    labels, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    if per_class >= sizes.min():
        raise ValueError(
            f"per_class={per_class} leaves no test image of class {labels[sizes.argmin()]}, "
            f"which has {sizes.min()}. Use per_class={sizes.min() - 1} or less."
        )
    if isinstance(random_state, Integral):
        # A stream of its own: users give `occlude` the same seed, and sharing its draws would put
        # the training images' blocks all on one side.
        random_state = np.random.default_rng(random_state).spawn(1)[0]
    chosen = _places_in_class(codes, random_state) < per_class
    return np.flatnonzero(chosen), np.flatnonzero(~chosen)


def check_setting(setting: Setting) -> Setting:
    """The setting without the values that it makes no use of, so that it is recorded one way."""
    check_scalar(setting.block, "block", Integral, min_val=0)
    check_scalar(setting.seed, "seed", Integral, min_val=0)
    if setting.level is not None:
        check_scalar(setting.level, "level", Real)
    if callable(setting.occlusion):
        return setting._replace(block=0)
    if setting.occlusion in NOISE_LEVELS:
        level = NOISE_LEVELS[setting.occlusion] if setting.level is None else setting.level
        return setting._replace(block=0, level=level)
    if setting.block == 0 and setting.occlusion in OCCLUSIONS:
        return setting._replace(occlusion="black", occlude_training=True)
    return setting


def check_split(split: tuple[ArrayLike, ArrayLike], n: int) -> tuple[np.ndarray, np.ndarray]:
    """A user's fixed training and test indices into `n` samples, as two disjoint arrays."""
    if len(split) != 2:
        raise ValueError("split must be a pair: (training indices, test indices).")
    # A split file holds its indices as a column or a row.
    train, test = (np.atleast_1d(np.squeeze(part)) for part in split)
    for name, part in ("training", train), ("test", test):
        # MATLAB saves whole numbers as floats.
        is_whole = part.dtype.kind in "iuf" and (part == np.round(part)).all()
        if part.ndim != 1 or not part.size or not is_whole:
            raise ValueError(f"The {name} indices of split must be a non-empty list of integers.")
        if part.min() < 0 or part.max() >= n:
            raise ValueError(
                f"The {name} indices of split must lie between 0 and {n - 1}. MATLAB counts from "
                "1, so subtract 1 from indices that were made there."
            )
    if (shared := np.intersect1d(train, test)).size:
        raise ValueError(f"Sample {shared[0]} is in both parts of split: they must not overlap.")
    return train.astype(np.int64), test.astype(np.int64)


def trial_split(faces: Dataset, setting: Setting, trial: int) -> Split:
    """The occluded training and test images that every method sees in one trial."""
    seeds = trial_seeds(setting.seed, trial)
    random = np.random.default_rng(seeds.split)
    train, test = setting.split or split_per_class(faces.y, setting.per_class, random)
    seen = _corrupted(faces, setting, np.random.default_rng(seeds.occlusion))
    X_train = (seen if setting.occlude_training else faces.X)[train]
    return _frozen(X_train, faces.y[train], seen[test], faces.y[test])


def validation_split(X: np.ndarray, y: np.ndarray, random_state: int) -> Split | None:
    """Hold out a third of each class of the training images, or None if no class can spare one.

    A class keeps at least two images, because a graph within classes needs a pair.
    """
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    spare = np.minimum(np.round(sizes * VALIDATION_SHARE), sizes - 2)
    held = _places_in_class(codes, random_state) < spare[codes]
    return _frozen(X[~held], y[~held], X[held], y[held]) if held.any() else None


def _corrupted(faces: Dataset, setting: Setting, random: np.random.Generator) -> np.ndarray:
    X, shape, kind = faces.X, faces.image_shape, setting.occlusion
    if not callable(kind):
        return occlude(X, shape, setting.block, kind=kind, level=setting.level, random_state=random)
    # A copy, since the function may work in place.
    made = kind(X.copy(), shape, random)
    if np.shape(made) != X.shape:
        raise ValueError(
            f"The occlusion function must return images of X's shape, {X.shape}, but gave "
            f"{type(made).__name__} of shape {np.shape(made)}."
        )
    return check_array(made, dtype=np.float64, input_name="of corrupted images")


def _places_in_class(
    codes: np.ndarray, random_state: int | np.random.Generator | None
) -> np.ndarray:
    """Each sample's place, from 0, in a random order of its class."""
    order = np.lexsort((np.random.default_rng(random_state).random(len(codes)), codes))
    places = np.empty_like(order)
    places[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return places


def _frozen(*parts: np.ndarray) -> Split:
    # A method that worked in place would otherwise change what the next one sees.
    for part in parts:
        part.setflags(write=False)
    return Split(*parts)
