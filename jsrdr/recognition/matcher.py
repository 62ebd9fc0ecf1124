"""One way from a sample to its scores: align it or not, repair it, describe it and match it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from jsrdr.numerics.threads import serial_blas
from jsrdr.recognition.align import FaceAligner
from jsrdr.recognition.discriminant import METRICS, TINY, Discriminant
from jsrdr.recognition.features import View
from jsrdr.recognition.images import Reader, batches
from jsrdr.recognition.repair import OcclusionRepair
from jsrdr.recognition.steps import ImageStep
from jsrdr.recognition.validation import Choice, tune

TABLE_VIEWS = (View("values"), View("unit values"))
# With one photo a person nothing can be validated, and the first view is used with these.
UNTUNED_TONE, UNTUNED_RIDGE = "fourth root", 0.01
# Classes take turns to play strangers, in at most this many groups.
STRANGER_GROUPS = 20
# Without one class, two must remain to be told apart.
FEWEST_TO_CALIBRATE = 3


class Ingredients(NamedTuple):
    """What the classifier may use. The ablation study takes these away one at a time."""

    align: bool = True
    repair: bool = True
    views: tuple[View, ...] = (
        View("edges"),
        View("edges", pooling=2),
        View("edges", pooling=4),
        View("unit values"),
        View("unit values", pooling=2),
    )
    tones: tuple[str, ...] = ("square root", "linear", "fourth root", "logarithm")
    metrics: tuple[str, ...] = METRICS


def shown(steps: Iterable, title: str, verbose: bool) -> Iterable:
    """The steps of a loop, with a progress bar if `verbose`."""
    return tqdm(list(steps), title) if verbose else steps


class Matcher:
    """Call `prepare` with some of the training samples, then `learn` with all of them.

    The samples must be distinct, and their class `codes` run from 0.

    Attributes
    ----------
    steps : the fitted transformers that a sample goes through
    repairer : the `OcclusionRepair`, which is among the steps unless it clearly did harm
    choice : what validation chose
    strangers : each training sample's best score when its class is left out of the fit. Scores are
        scaled so that these have mean 0 and standard deviation 1. With two classes it is empty.
    """

    def __init__(self, reader: Reader, may: Ingredients, *, aligns: bool, verbose: bool) -> None:
        self.reader, self.may, self.aligns, self.verbose = reader, may, aligns, verbose

    # The products are small and many, and BLAS's threads would only slow them.
    @serial_blas()
    def prepare(self, samples: np.ndarray, codes: np.ndarray, repeats: bool) -> np.ndarray:
        """Fit the steps, make the choices, and return each sample as the others change it."""
        self.steps: list[ImageStep] = []
        if self.aligns:
            aligner = FaceAligner(self.reader.shape).set_output(transform="default")
            self.steps.append(aligner)
            samples = aligner.fit_transform(samples)
        self.repairer = OcclusionRepair(self.reader.shape).set_output(transform="default")
        repaired = self.repairer.fit_transform(samples)
        views = self.may.views if self.reader.shape else TABLE_VIEWS
        if not repeats:
            view = views[0]._replace(tone=UNTUNED_TONE if self.reader.shape else "linear")
            self.choice = Choice(view, UNTUNED_RIDGE, "cosine", margins=np.array([]))
        elif not self.may.repair:
            self.choice = self._choose(views, samples, codes)
            return samples
        else:
            self.choice = self._choose(views, repaired, codes)
            # Clean training images cannot show what repair is worth on occluded test images, so
            # it stays unless it clearly does harm.
            without = self._tune(self.choice.view, samples, codes)
            if self.choice.clearly_worse_than(without):
                self.choice = without
                return samples
        self.steps.append(self.repairer)
        return repaired

    def learn(
        self, samples: np.ndarray, codes: np.ndarray, chosen: np.ndarray, prepared: np.ndarray
    ) -> None:
        """Fit the discriminant. `prepared` is what `prepare` returned for the rows `chosen`."""
        described = self._describe(prepared, self.choice.view)
        Z = np.empty((len(described), len(samples), described.shape[2]))
        Z[:, chosen] = described
        others = np.delete(np.arange(len(samples)), chosen)
        for rows in shown(batches(samples[: len(others)]), "Describing", self.verbose):
            Z[:, others[rows]] = self._features(samples[others[rows]])
        discriminant = Discriminant(Z, codes, self.choice.ridge, self.choice.metric)
        self.rule = discriminant.rule
        self._calibrate(discriminant)

    def scores(self, samples: np.ndarray) -> np.ndarray:
        """A batch's scores for each class."""
        scores = self._relative(self.rule.scores(self._features(samples)))
        return (scores - self._stranger_mean) / self._stranger_deviation

    def _choose(self, views: Iterable[View], samples: np.ndarray, codes: np.ndarray) -> Choice:
        """Try each view in the first tone, and the best of them in the others."""

        def tried(candidates: list[View], title: str) -> list[Choice]:
            return [
                self._tune(view, samples, codes) for view in shown(candidates, title, self.verbose)
            ]

        first, *later = self.may.tones
        choices = tried([view._replace(tone=first) for view in views], "Choosing a view")
        leader = min(choices, key=Choice.loss)
        choices = tried([leader.view._replace(tone=tone) for tone in later], "And its tone")
        return min([leader, *choices], key=Choice.loss)

    def _tune(self, view: View, samples: np.ndarray, codes: np.ndarray) -> Choice:
        return tune(view, self._describe(samples, view), codes, self.may.metrics)

    def _describe(self, samples: np.ndarray, view: View) -> np.ndarray:
        levels = (self.reader.levels(samples[rows]) for rows in batches(samples))
        return np.concatenate([view.describe(batch, self.reader.shape) for batch in levels], axis=1)

    @serial_blas()
    def _features(self, samples: np.ndarray) -> np.ndarray:
        for step in self.steps:
            samples = step.transform(samples)
        return self._describe(samples, self.choice.view)

    def _calibrate(self, discriminant: Discriminant) -> None:
        """Learn the scale of the scores from those of strangers, or failing that of class means."""
        classes = np.unique(discriminant.codes)
        self.strangers, self._stranger_mean, self._stranger_deviation = np.array([]), 0.0, 1.0
        if len(classes) < FEWEST_TO_CALIBRATE:
            self._usual_variance = np.square(self.rule.scores(discriminant.means)).mean() + TINY
            return
        groups = np.array_split(classes, min(len(classes), STRANGER_GROUPS))
        scores = [discriminant.scores_without(group) for group in groups]
        self._usual_variance = np.mean([group.var(axis=1).mean() for group in scores]) + TINY
        best = np.concatenate([self._relative(group).max(axis=1) for group in scores])
        self._stranger_mean, self._stranger_deviation = best.mean(), best.std(ddof=1) + TINY
        self.strangers = (best - self._stranger_mean) / self._stranger_deviation

    def _relative(self, scores: np.ndarray) -> np.ndarray:
        """Scores over the spread of the losing ones: a face that is like many people says less."""
        losing = np.sort(scores, axis=1)[:, :-1]
        return scores / np.sqrt(losing.var(axis=1, keepdims=True) + self._usual_variance)
