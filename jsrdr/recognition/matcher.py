"""One way from a sample to its scores: describe it, leave out what is hidden, and match it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Self, cast

import numpy as np
from sklearn.utils import gen_batches
from tqdm import tqdm

from jsrdr.datasets.shapes import Shape
from jsrdr.numerics.threads import serial_blas
from jsrdr.recognition.discriminant import METRICS, TINY, Discriminant, has_repeats
from jsrdr.recognition.features import SHORTEST_SIDE, View, mix
from jsrdr.recognition.images import Reader, batch_size
from jsrdr.recognition.steps import evenly
from jsrdr.recognition.subspace import Subspace
from jsrdr.recognition.validation import Choice, tune

TABLE_VIEWS = (View("values"), View("unit values"))
# With one photo a person nothing can be validated, and the first view is used with these.
UNTUNED_TONE, UNTUNED_RIDGE = "fourth root", 0.01
# Classes take turns to play strangers, in at most this many groups.
STRANGER_GROUPS = 20
# Without one class, two must remain to be told apart.
FEWEST_TO_CALIBRATE = 3
# Times that hidden features are guessed anew, and the training samples that the guess draws on.
REFILLS, MOST_CHANGES = 3, 150


class Ingredients(NamedTuple):
    """What the classifier may use. The ablation study takes these away one at a time."""

    align: bool = True
    repair: bool = True
    hide: bool = True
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
    """Call `choose` with some of the training samples, then `learn` with all of them.

    The samples must be distinct, and their class `codes` run from 0.

    Attributes
    ----------
    choice : what validation chose
    strangers : each training sample's best score when its class is left out of the fit. Scores are
        scaled so that these have mean 0 and standard deviation 1. With two classes it is empty.
    """

    def __init__(self, reader: Reader, may: Ingredients, verbose: bool) -> None:
        self.reader, self.may, self.verbose = reader, may, verbose

    # The products are small and many, and BLAS's threads would only slow them.
    @serial_blas()
    def choose(self, samples: np.ndarray, codes: np.ndarray, repeats: bool) -> Self:
        """Try each view in the first tone, and the best of them in the others."""

        def tried(candidates: list[View], title: str) -> list[Choice]:
            return [
                self.tune(view, samples, codes) for view in shown(candidates, title, self.verbose)
            ]

        views = self.may.views if self.reader.shape else TABLE_VIEWS
        if self.reader.shape and min(self.reader.shape) < SHORTEST_SIDE:
            views = tuple(view for view in views if view.features != "edges")
        if not repeats:
            view = views[0]._replace(tone=UNTUNED_TONE if self.reader.shape else "linear")
            self.choice = Choice(view, UNTUNED_RIDGE, "cosine", margins=np.array([]))
            return self
        first, *later = self.may.tones
        choices = tried([view._replace(tone=first) for view in views], "Choosing a view")
        leader = min(choices, key=Choice.loss)
        choices = tried([leader.view._replace(tone=tone) for tone in later], "And its tone")
        self.choice = min([leader, *choices], key=Choice.loss)
        return self

    @serial_blas()
    def tune(self, view: View, samples: np.ndarray, codes: np.ndarray) -> Choice:
        """The best ridge and metric for one view."""
        return tune(view, self._describe(samples, view), codes, self.may.metrics)

    def learn(
        self, done: np.ndarray, others: np.ndarray, prepare: Callable, codes: np.ndarray
    ) -> None:
        """Fit on samples that are `done`, then `others` that `prepare` changes batch by batch."""
        view, ridge, metric, _ = self.choice
        described = self._describe(done, view)
        Z = np.empty((len(described), len(codes), described.shape[2]))
        Z[:, : len(done)], rest = described, Z[:, len(done) :]
        if len(others):
            batches = gen_batches(len(others), batch_size(others))
            for rows in shown(batches, "Describing", self.verbose):
                with serial_blas():
                    rest[:, rows] = self._describe(prepare(others[rows]), view)
        discriminant = Discriminant(Z, codes, ridge, metric)
        self.rule = discriminant.rule
        self._refills = REFILLS if has_repeats(codes) else 0  # One photo shows no change.
        self._changes = [
            (Subspace(evenly(R, MOST_CHANGES), MOST_CHANGES), system.shift)
            for R, system in zip(discriminant.R, discriminant.systems, strict=True)
        ]
        self._calibrate(discriminant)

    def scores(self, samples: np.ndarray, visible: np.ndarray | None = None) -> np.ndarray:
        """A batch's scores for each class, from the places that its maps call visible."""
        Z = self.choice.view.describe(self.reader.levels(samples), self.reader.shape)
        if visible is not None and self.may.hide:
            Z = self.rule.origin + self._without_hidden(Z - self.rule.origin, visible)
        scores = self._relative(self.rule.scores(Z))
        return (scores - self._stranger_mean) / self._stranger_deviation

    def _without_hidden(self, Z: np.ndarray, visible: np.ndarray) -> np.ndarray:
        """Replace hidden features, measured from the mean face, by ones that favour nobody.

        Zeros would nearly do. But the discriminant ignores a change of light or expression only
        if it sees the whole of it, so such a change is carried on into the hidden places.
        """
        weights = self.choice.view.weights(visible, cast(Shape, self.reader.shape))
        filled = mix(weights * mix(Z))
        for _ in range(self._refills):
            parts = zip(filled, self._changes, strict=True)
            change = np.array([R.reconstruct(part, None, ridge) for part, (R, ridge) in parts])
            filled = change + mix(weights * mix(Z - change))
        # Fewer features add up to less, and strangers' scores must keep their usual spread.
        return filled / np.sqrt(np.square(weights).mean(axis=(0, 2)) + TINY)[:, None]

    @serial_blas()
    def _describe(self, samples: np.ndarray, view: View) -> np.ndarray:
        batches = gen_batches(len(samples), batch_size(samples))
        levels = (self.reader.levels(samples[rows]) for rows in batches)
        return np.concatenate([view.describe(batch, self.reader.shape) for batch in levels], axis=1)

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
