"""A recogniser that aligns faces, repairs occlusion, tunes itself and turns strangers away."""

from numbers import Real
from os import PathLike
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_scalar, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jsrdr.datasets.shapes import Shape
from jsrdr.graphs.samples import class_members
from jsrdr.numerics.threads import serial_blas
from jsrdr.recognition.align import FaceAligner, warp
from jsrdr.recognition.discriminant import has_repeats
from jsrdr.recognition.features import SHORTEST_SIDE, read
from jsrdr.recognition.images import Reader, batch_size, find_scale
from jsrdr.recognition.matcher import FEWEST_TO_CALIBRATE, Ingredients, Matcher, shown
from jsrdr.recognition.repair import FEWEST_FEATURES, OcclusionRepair
from jsrdr.recognition.steps import distinct_rows, in_batches
from jsrdr.recognition.validation import validation_rows

# Where the training images do best as they are, a new image whose best score is under this many
# standard deviations of strangers' scores is tried again, without its hidden places and aligned.
SURE_MATCH = 3.0
# Of two tries, one whose best score leads by this much has e times the weight of the other.
CLEAR_LEAD = 2.0


class RobustFaceClassifier(ClassifierMixin, BaseEstimator):
    """Recognise faces from a few examples, through loose crops and occlusion, with nothing to tune.

    It mends specks with `OcclusionRepair`, aligns an image with `FaceAligner`, and matches the
    places that are not hidden by a regularised discriminant. Whether to align, the description,
    tone map, pooling, ridge and metric are chosen by leave-one-out inside `fit`. One photo a person
    is enough, and copies count once. Nothing is random, and each sample is classified on its own.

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
        Whether lone damaged values are repaired before matching: yes, unless validation shows clear
        harm or there are fewer than 32 features.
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

        margins = next(iter(self._matchers.values())).choice.margins
        self.validation_error_ = float(np.mean(margins <= 0)) if len(margins) else np.nan
        self.choices_ = [_summary(matcher, way) for way, matcher in self._matchers.items()]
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
        """An object array with the class of each sample, or None for a stranger or for no face.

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
        named = np.flatnonzero(scores.max(axis=1) > self._threshold(false_accept_rate))
        if len(named):  # The threshold comes from faces, and says nothing about other things.
            batches = gen_batches(len(named), batch_size(samples))
            named = named[np.concatenate([self._is_face(samples[named[rows]]) for rows in batches])]
        names = np.full(len(samples), None)
        names[named] = self.classes_[scores[named].argmax(axis=1)]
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
    ) -> dict[str, Matcher]:
        """A matcher of "plain" images unless it validates worse, and one of "aligned" images."""
        may, repeats = self.ingredients(), has_repeats(codes)
        chosen = validation_rows(class_members(codes, len(codes)))
        others = np.delete(samples, chosen, axis=0)
        all_codes = np.concatenate([codes[chosen], np.delete(codes, chosen)])

        self._repairer = OcclusionRepair(reader.shape).set_output(transform="default")
        self.repairs_ = may.repair and samples.shape[1] >= FEWEST_FEATURES
        given, own = self._repairer.fit_and_trace(samples[chosen])
        mended = in_batches(self._mend, given, own)
        plain = Matcher(reader, may, self.verbose).choose(mended, codes[chosen], repeats)
        if self.repairs_ and repeats:
            # Clean training images cannot show what repair is worth on damaged test images, so it
            # stays unless it clearly does harm.
            without = plain.tune(plain.choice.view, given, codes[chosen])
            if plain.choice.clearly_worse_than(without):
                self.repairs_, plain.choice, mended = False, without, given

        matchers = {"plain": plain}
        self._aligner: FaceAligner | None = None
        if reader.shape and min(reader.shape) >= SHORTEST_SIDE:
            self._aligner = aligner = FaceAligner(reader.shape).set_output(transform="default")
            aligned = aligner.fit_transform(mended)
            if may.align:
                second = Matcher(reader, may, self.verbose).choose(aligned, codes[chosen], repeats)
                second.learn(aligned, others, lambda X: aligner.transform(self._mend(X)), all_codes)
                if repeats and second.choice.loss() < plain.choice.loss():
                    return {"aligned": second}
                matchers["aligned"] = second
        plain.learn(mended, others, self._mend, all_codes)
        return matchers

    def _mend(self, samples: np.ndarray, own: np.ndarray | None = None) -> np.ndarray:
        return self._repairer.mend_specks(samples, own) if self.repairs_ else samples

    def _scores(self, samples: np.ndarray) -> np.ndarray:
        batches = shown(gen_batches(len(samples), batch_size(samples)), "Matching", self.verbose)
        return np.concatenate([self._batch_scores(samples[rows]) for rows in batches])

    @serial_blas()
    def _batch_scores(self, samples: np.ndarray) -> np.ndarray:
        samples = self._mend(samples)
        plain, aligned = self._matchers.get("plain"), self._matchers.get("aligned")
        scores = plain.scores(samples) if plain else np.zeros((len(samples), len(self.classes_)))
        unsure = scores.max(axis=1) < SURE_MATCH
        if self._aligner and unsure.any():
            look, tries = self._aligner.look(samples[unsure]), []
            if plain:
                visible = warp(look.visible, -look.poses, order=1)  # Back to where they came.
                tries.append(plain.scores(samples[unsure], visible))
            if aligned:
                tries.append(aligned.scores(look.aligned, look.visible))
            scores[unsure] = _blend(tries)
        return scores

    @serial_blas()
    def _is_face(self, samples: np.ndarray) -> np.ndarray:
        if self._aligner:
            return self._aligner.look(self._mend(samples)).is_face
        # Without edges to go by, only a blank image is known to be no face.
        return (samples.min(axis=1) < samples.max(axis=1)) | (self.image_shape_ is None)

    def _threshold(self, false_accept_rate: float) -> float:
        """The score that this share of strangers' images exceeds."""
        best = _blend([matcher.strangers[:, None] for matcher in self._matchers.values()])
        # The best of many scores follows Gumbel's law.
        gumbel = stats.gumbel_r
        many = (gumbel.isf(false_accept_rate) - gumbel.mean()) / gumbel.std()
        # Few people leave the mean and spread uncertain, so add Student's bound less the normal
        # one. A person's images score alike, and two single photos may match each other.
        people = len(self.classes_)
        independent = max(min(people, len(best) / 2), FEWEST_TO_CALIBRATE)
        rate_with_one_less = false_accept_rate * (people - 1) / people
        few = stats.t.isf(rate_with_one_less, independent - 1) * (1 + 1 / independent) ** 0.5
        allowance = few - stats.norm.isf(false_accept_rate)
        return best.mean() + (many + allowance) * best.std(ddof=1)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self, "choices_")
        if isinstance(X[0] if isinstance(X, list | tuple) and X else X, str | PathLike):
            raise TypeError(
                "X must hold pixels, one image a row, and not paths. Read the files with "
                "jsrdr.datasets.load_images(paths, size=model.image_shape_)."
            )
        return validate_data(self, X, reset=False)


def _blend(tries: list[np.ndarray]) -> np.ndarray:
    """The mean of some tries' scores, weighted for each sample towards the try that is surest."""
    scores = np.array(tries)
    weights = softmax(scores.max(axis=2, keepdims=True) / CLEAR_LEAD, axis=0)
    return (weights * scores).sum(axis=0)


def _thumbnails(samples: np.ndarray, shape: Shape) -> np.ndarray:
    """Rows of levels, at no greater size than images are described at."""
    parts = (samples[rows] for rows in gen_batches(len(samples), batch_size(samples)))
    small = [read(find_scale(part).levels(part), shape) for part in parts]
    return np.concatenate(small).reshape(len(samples), -1)


def _summary(matcher: Matcher, way: str) -> dict:
    view, ridge, metric, _ = matcher.choice
    described = {"features": view.features, "pooling": view.pooling, "tone": view.tone}
    return {"aligned": way == "aligned", **described, "ridge": ridge, "metric": metric}
