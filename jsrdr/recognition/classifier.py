"""A recogniser that aligns faces, repairs occlusion, tunes itself and turns strangers away."""

from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jsrdr.datasets.shapes import Shape
from jsrdr.graphs.samples import class_members
from jsrdr.numerics.threads import serial_blas
from jsrdr.recognition.discriminant import has_repeats
from jsrdr.recognition.features import read
from jsrdr.recognition.images import Reader, batches, find_scale
from jsrdr.recognition.matcher import FEWEST_TO_CALIBRATE, Ingredients, Matcher, shown
from jsrdr.recognition.repair import FEWEST_FEATURES
from jsrdr.recognition.steps import distinct_rows
from jsrdr.recognition.validation import validation_rows

# Where the training images do best as they are, a new image whose best score is under this many
# standard deviations of strangers' scores is tried again, aligned.
SURE_MATCH = 3.0
# The scores of that second try lose this much, since validation found it the worse way.
HANDICAP = 1.0


class RobustFaceClassifier(ClassifierMixin, BaseEstimator):
    """Recognise faces from a few examples, through loose crops and occlusion, with nothing to tune.

    It aligns an image with `FaceAligner`, repairs it with `OcclusionRepair`, describes it and
    matches it by a regularised discriminant. Whether to align, the description, tone map, pooling,
    ridge and metric are chosen by leave-one-out inside `fit`. One photo a person is enough, and
    copies of a photo count once. Nothing is random, and each sample is classified on its own.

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
        How a sample is matched: whether it is "aligned", and its "features", "pooling", "tone",
        "ridge" and "metric". A second way is tried on the images that the first is unsure of.
    repairs_ : bool
        Whether samples are repaired before matching: yes, unless validation shows clear harm or
        there are fewer than 32 features.
    validation_error_ : float
        The leave-one-out error of the first choice, which was picked on it, so it is optimistic.
        NaN where most people have one photo, and nothing was validated.

    References
    ----------
    Belhumeur, Hespanha and Kriegman, "Eigenfaces vs. Fisherfaces", IEEE TPAMI 19(7), 1997.

    Examples
    --------
    >>> from jsrdr.datasets import make_faces, occlude
    >>> faces = make_faces(n_people=9, per_person=8)
    >>> model = RobustFaceClassifier(faces.image_shape).fit(faces.X[1:-8], faces.y[1:-8])
    >>> hidden = occlude(faces.X[:1], faces.image_shape, block=8, random_state=0)
    >>> model.predict(hidden).tolist(), model.occlusion_mask(hidden).shape
    ([0], (1, 1024))
    >>> model.identify(faces.X[[0, -1]]).tolist()  # The last person was not enrolled.
    [0, None]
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
        if len(class_members(labels, len(labels))) < 2:
            raise ValueError("y has only 1 class. Telling classes apart needs two or more.")
        # Twice over, or scikit-learn would warn that one photo a person looks like regression.
        check_classification_targets(np.tile(labels, 2))
        self.classes_, codes = np.unique(labels, return_inverse=True)
        reader = Reader(samples, self.image_shape)
        self.image_shape_ = reader.shape

        if reader.shape:
            # A copy would vouch for its original in validation, and hide how a person varies.
            distinct = distinct_rows(_thumbnails(samples, reader.shape), codes)
            if len(distinct) < len(samples):
                samples, codes = samples[distinct], codes[distinct]
        self._matchers = self._fit_matchers(samples, codes, reader)

        first = self._matchers[0]
        self.repairs_ = first.repairer in first.steps and samples.shape[1] >= FEWEST_FEATURES
        self.validation_error_ = np.nan
        if has_repeats(codes):
            self.validation_error_ = float(np.mean(first.choice.margins <= 0))
        self.choices_ = [_summary(matcher) for matcher in self._matchers]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Scores of shape (n_samples, n_classes); the higher, the better the match.

        With two classes it is, as in scikit-learn, one score a sample, positive for `classes_[1]`.
        """
        scores = self._scores(self._checked(X))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of highest score for each sample."""
        winners = self._scores(self._checked(X)).argmax(axis=1)
        return self.classes_[winners]

    def identify(self, X: ArrayLike, false_accept_rate: float = 0.05) -> np.ndarray:
        """An object array with the class of each sample, or None for a stranger.

        About `false_accept_rate` of strangers' images are given a class, if they are like the
        training images in light, crop and occlusion. A lower rate turns more known people away.
        """
        samples = self._checked(X)
        limits = {"min_val": 0, "max_val": 1, "include_boundaries": "neither"}
        if np.isnan(check_scalar(false_accept_rate, "false_accept_rate", Real, **limits)):
            raise ValueError("false_accept_rate must lie between 0 and 1, got nan.")
        if len(self.classes_) < FEWEST_TO_CALIBRATE:
            raise ValueError(
                f"identify needs {FEWEST_TO_CALIBRATE} or more enrolled people, got "
                f"{len(self.classes_)}: it learns how strangers score by leaving each person out."
            )
        scores = self._scores(samples)
        names = self.classes_[scores.argmax(axis=1)].astype(object)
        names[scores.max(axis=1) <= self._threshold(false_accept_rate)] = None
        if self.image_shape_:  # A blank image has no features, and would match the plainest face.
            names[samples.min(axis=1) == samples.max(axis=1)] = None
        return names

    def occlusion_mask(self, X: ArrayLike) -> np.ndarray:
        """A boolean array of X's shape, true where a value is more likely damaged than not."""
        samples = self._checked(X)
        return self._repairer.occlusion_mask(samples)

    def repair(self, X: ArrayLike) -> np.ndarray:
        """A float64 copy of X, not aligned, with the values under `occlusion_mask` filled in."""
        samples = self._checked(X)
        return self._repairer.transform(samples)

    def _fit_matchers(
        self, samples: np.ndarray, codes: np.ndarray, reader: Reader
    ) -> list[Matcher]:
        """The aligning matcher alone if it validates best. Otherwise the plain one comes first."""
        may, repeats = self.ingredients(), has_repeats(codes)
        plain = Matcher(reader, may, aligns=False, verbose=self.verbose)
        matchers = [plain]
        if reader.shape and may.align:
            matchers.append(Matcher(reader, may, aligns=True, verbose=self.verbose))
        chosen = validation_rows(class_members(codes, len(codes)))
        prepared = {m: m.prepare(samples[chosen], codes[chosen], repeats) for m in matchers}
        self._repairer = plain.repairer
        self._handicap = HANDICAP if repeats else 0.0
        if repeats and matchers[-1].choice.loss() < plain.choice.loss():
            matchers.remove(plain)
        for matcher in matchers:
            matcher.learn(samples, codes, chosen, prepared[matcher])
        return matchers

    @serial_blas()
    def _scores(self, samples: np.ndarray) -> np.ndarray:
        first, *later = self._matchers
        scores = np.empty((len(samples), len(self.classes_)))
        for rows in shown(batches(samples), "Matching", self.verbose):
            scores[rows] = first.scores(samples[rows])
            unsure = rows.start + np.flatnonzero(scores[rows].max(axis=1) < SURE_MATCH)
            if later and len(unsure):
                again = later[0].scores(samples[unsure]) - self._handicap
                scores[unsure] = np.maximum(scores[unsure], again)
        return scores

    def _threshold(self, false_accept_rate: float) -> float:
        """The score that this share of strangers' images exceeds."""
        first, *later = self._matchers
        best = first.strangers
        if later:
            best = np.maximum(best, later[0].strangers - self._handicap)
        # The best of many scores follows Gumbel's law.
        gumbel = stats.gumbel_r
        many = (gumbel.isf(false_accept_rate) - gumbel.mean()) / gumbel.std()
        # Few people leave the mean and spread uncertain, which Student's prediction bound allows
        # for. A person's images score alike, and two single photos may be each other's best match.
        people = len(self.classes_)
        independent = max(min(people, len(best) / 2), FEWEST_TO_CALIBRATE)
        rate_with_one_less = false_accept_rate * (people - 1) / people
        few = stats.t.isf(rate_with_one_less, independent - 1) * (1 + 1 / independent) ** 0.5
        return best.mean() + max(many, few) * best.std(ddof=1)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "choices_")
        return validate_data(self, X, reset=False)


def _thumbnails(samples: np.ndarray, shape: Shape) -> np.ndarray:
    """Rows of levels, at no greater size than images are described at."""
    parts = (samples[rows] for rows in batches(samples))
    small = [read(find_scale(part).levels(part), shape) for part in parts]
    return np.concatenate(small).reshape(len(samples), -1)


def _summary(matcher: Matcher) -> dict:
    view, ridge, metric, _ = matcher.choice
    described = {"features": view.features, "pooling": view.pooling, "tone": view.tone}
    return {"aligned": matcher.aligns, **described, "ridge": ridge, "metric": metric}
