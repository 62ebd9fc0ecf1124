"""A recogniser that repairs occlusion and tunes itself."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm import tqdm

from jsrdr.graphs.samples import class_members, require_pairs
from jsrdr.numerics.threads import serial_blas
from jsrdr.recognition.discriminant import METRICS, fit_discriminant
from jsrdr.recognition.features import View
from jsrdr.recognition.images import Shape, batches, find_shape
from jsrdr.recognition.repair import OcclusionModel, Repair
from jsrdr.recognition.validation import Choice, Judge, Vote, standardise, validation_rows

# With fewer features than this, a sample's median error says too little to single any out.
FEWEST_TO_REPAIR = 32
# New values further than this many training ranges away are cut, so that no square overflows.
FARTHEST = 1e6
TABLE_VIEWS = (View("values"), View("unit values"))


class Ingredients(NamedTuple):
    """What the classifier may use. The ablation study takes these away one at a time."""

    repair: bool = True
    # The weight that features lose inside an occluded region. The filling is worth a little.
    discount: float = 0.7
    views: tuple[View, ...] = (
        View("edges"),
        View("edges", pooling=2),
        View("edges", pooling=4),
        View("unit values"),
        View("unit values", pooling=2),
    )
    tones: tuple[str, ...] = ("square root", "linear", "fourth root", "logarithm")
    metrics: tuple[str, ...] = METRICS
    second_weights: tuple[float, ...] = (0.5, 1.0)


class _Matcher(NamedTuple):
    """One view's fitted discriminant."""

    view: View
    mean: np.ndarray
    directions: np.ndarray
    offsets: np.ndarray
    floor: float
    weight: float


class RobustFaceClassifier(ClassifierMixin, BaseEstimator):
    """Recognise faces from a few examples, through occlusion, with nothing to tune.

    It finds and fills in the pixels that the training images cannot explain, describes the
    repaired image, discounts what was hidden, and matches by a regularised discriminant. The
    descriptions, tone map, pooling, ridge and metric are chosen by leave-one-out inside `fit`.
    Nothing is random, and each sample is classified on its own.

    Parameters
    ----------
    image_shape : (height, width), optional
        The shape of the grey image in each row. Without it, square images are recognised as such
        and other rows are taken as plain features.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    image_shape_ : (height, width), or None if the rows were not taken as images
    choices_ : list of one or two dicts
        The views that validation chose, the best first. Each gives its "features", "pooling",
        "tone", "ridge" and "metric", and its "weight" in the scores.
    repairs_ : bool
        Whether samples are repaired before matching: yes, unless validation shows clear harm or
        there are fewer than 32 features.
    validation_error_ : float
        The leave-one-out error of those choices. They were picked on it, so it is optimistic.

    Examples
    --------
    >>> from jsrdr.datasets import make_faces, occlude
    >>> faces = make_faces(n_people=5, per_person=12)
    >>> model = RobustFaceClassifier(faces.image_shape).fit(faces.X[1:], faces.y[1:])
    >>> hidden = occlude(faces.X[:1], faces.image_shape, block=8, random_state=0)
    >>> model.predict(hidden).tolist(), model.occlusion_mask(hidden).shape
    ([0], (1, 1024))
    """

    def __init__(self, image_shape: Shape | None = None, *, verbose: bool = False) -> None:
        self.image_shape = image_shape
        self.verbose = verbose

    def ingredients(self) -> Ingredients:
        """What `fit` chooses among. A subclass may narrow it."""
        return Ingredients()

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from samples X of shape (n_samples, n_features), occluded or not, and labels y."""
        self.__dict__.pop("choices_", None)  # A failed fit must not leave half of an older one.
        samples, labels = validate_data(self, X, y)
        groups = class_members(labels, len(labels))
        check_classification_targets(labels)
        if len(groups) < 2:
            raise ValueError("y has only 1 class. Telling classes apart needs two or more.")
        require_pairs(groups)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        chosen = validation_rows(groups)
        self._learn_scale(samples)
        plain = _untouched(self._levels(samples[chosen]))
        repaired = self._learn_occlusion(plain)

        judge = Judge(codes[chosen], self.ingredients().metrics)
        vote, self.repairs_ = self._choose(judge, repaired), False
        if self._occlusion:
            # Clean training images cannot show what repair is worth on occluded test images, so
            # it stays unless it clearly does harm.
            without = [(self._tune(judge, plain, c.view), weight) for c, weight in vote]
            self.repairs_ = not judge.clearly_worse(vote, without)
            vote = vote if self.repairs_ else without

        self._matchers = self._learn_matchers(
            vote, repaired if self.repairs_ else plain, samples, codes
        )
        self.validation_error_ = float(np.mean(judge.margins(vote) <= 0))
        self.choices_ = [
            c.view._asdict() | {"ridge": c.ridge, "metric": c.metric, "weight": weight}
            for c, weight in vote
        ]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores of shape (n_samples, n_classes); the higher, the better the match.

        With two classes it is, as in scikit-learn, one score a sample, positive for `classes_[1]`.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of highest score for each sample."""
        winners = self._scores(X).argmax(axis=1)
        return self.classes_[winners]

    def occlusion_mask(self, X: ArrayLike) -> np.ndarray:
        """A boolean array of X's shape, true where a value is more likely damaged than not."""
        return self._mend(X)[0]

    def repair(self, X: ArrayLike) -> np.ndarray:
        """A float64 copy of X with the values under `occlusion_mask` filled in."""
        return self._mend(X)[1]

    def _learn_scale(self, samples: np.ndarray) -> None:
        """Find the image shape, and black and white: one pair for images, or one a column."""
        self.image_shape_ = find_shape(samples, self.image_shape)
        ends = (end(samples, axis=None if self.image_shape_ else 0) for end in (np.min, np.max))
        self._black, white = (np.asarray(end, dtype=np.float64) for end in ends)
        self._range = np.where(white > self._black, white - self._black, 1.0)

    # Here and below the products are small and many, and BLAS's threads would only slow them.
    @serial_blas()
    def _learn_occlusion(self, plain: Repair) -> Repair:
        """Model the validation samples, and return each as repaired by the others."""
        levels = plain.levels
        self._occlusion: OcclusionModel | None = None
        if not self.ingredients().repair or levels.shape[1] < FEWEST_TO_REPAIR:
            return plain
        self._occlusion = OcclusionModel(levels, self.image_shape_)
        repaired = np.empty((3, *levels.shape))
        for rows in self._batches(levels, "Repairing"):
            repaired[:, rows] = self._occlusion.repair(levels[rows], training_rows=rows)
        return Repair(*repaired)

    def _learn_matchers(
        self, vote: Vote, validated: Repair, samples: np.ndarray, codes: np.ndarray
    ) -> list[_Matcher]:
        """Fit each chosen view on all the samples, of which `validated` may be only a part."""
        described = [self._describe(validated, choice.view) for choice, _ in vote]
        if len(validated.levels) < len(samples):
            described = [(np.empty((len(samples), mean.size)), mean) for _, mean in described]
            for rows in self._batches(samples, "Describing"):
                batch = self._prepare(samples[rows])
                for (choice, _), (Z, mean) in zip(vote, described, strict=True):
                    Z[rows] = self._describe(batch, choice.view, mean)[0]
        return [
            _Matcher(c.view, mean, *fit_discriminant(Z, codes, c.ridge, c.metric), c.floor, weight)
            for (c, weight), (Z, mean) in zip(vote, described, strict=True)
        ]

    def _choose(self, judge: Judge, samples: Repair) -> Vote:
        """Try each view in the first tone, the best of them in the others, then a second view."""
        may = self.ingredients()
        views = may.views if self.image_shape_ else TABLE_VIEWS
        first = [view._replace(tone=may.tones[0]) for view in views]
        tried = [self._tune(judge, samples, view) for view in self._shown(first, "Choosing a view")]
        leader = judge.best(tried)
        others = self._shown([leader.view._replace(tone=t) for t in may.tones[1:]], "And its tone")
        toned = judge.best([leader, *(self._tune(judge, samples, view) for view in others)])
        return judge.best_vote([toned, *(c for c in tried if c is not leader)], may.second_weights)

    @serial_blas()
    def _tune(self, judge: Judge, samples: Repair, view: View) -> Choice:
        return judge.tune(view, self._describe(samples, view)[0])

    def _describe(
        self, samples: Repair, view: View, mean: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Features less the mean (by default their own), faded where hidden; and that mean."""
        shape, levels = self.image_shape_, samples.levels
        Z = np.concatenate([view.describe(levels[rows], shape) for rows in batches(levels)])
        centre = Z.mean(axis=0) if mean is None else mean
        Z -= centre
        if shape:
            Z *= 1 - self.ingredients().discount * view.average(samples.regions, shape)
        return Z.reshape(len(Z), -1), centre

    def _prepare(self, samples: np.ndarray) -> Repair:
        levels = self._levels(samples)
        model = self._occlusion if self.repairs_ else None
        return model.repair(levels) if model else _untouched(levels)

    @serial_blas()
    def _scores(self, X: ArrayLike) -> np.ndarray:
        samples = self._checked(X)
        scores = np.zeros((len(samples), len(self.classes_)))
        for rows in self._batches(samples, "Matching"):
            batch = self._prepare(samples[rows])
            for view, mean, directions, offsets, floor, weight in self._matchers:
                Z = self._describe(batch, view, mean)[0]
                scores[rows] += weight * standardise(Z @ directions.T + offsets, floor)
        return scores

    @serial_blas()
    def _mend(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        mended = self._checked(X).astype(np.float64)
        mask = np.zeros(mended.shape, dtype=bool)
        if self._occlusion:
            for rows in self._batches(mended, "Repairing"):
                found = self._occlusion.repair(self._levels(mended[rows]))
                mask[rows] = found.damage > 0.5
                np.copyto(mended[rows], self._black + self._range * found.levels, where=mask[rows])
        return mask, mended

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "choices_")
        return validate_data(self, X, reset=False)

    def _levels(self, samples: np.ndarray) -> np.ndarray:
        """Values on the scale where the training samples run from 0 to 1."""
        levels = np.subtract(samples, self._black, dtype=np.float64, order="C") / self._range
        return np.clip(levels, -FARTHEST, FARTHEST, out=levels)

    def _batches(self, samples: np.ndarray, title: str) -> Iterable[slice]:
        return self._shown(list(batches(samples)), title)

    def _shown(self, steps: list, title: str) -> Iterable:
        return tqdm(steps, title) if self.verbose else steps


def _untouched(levels: np.ndarray) -> Repair:
    nowhere = np.broadcast_to(0.0, levels.shape)
    return Repair(levels, nowhere, nowhere)
