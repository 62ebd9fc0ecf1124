"""Choose views, ridges and metrics by leave-one-out on the training samples."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from jsrdr.recognition.discriminant import TINY, leave_one_out
from jsrdr.recognition.features import View

# In units of a sample's variance about its class mean.
RIDGES = (0.001, 0.01, 0.1, 1.0, 10.0)
# With a few images a person many choices make no mistake at all, so near misses count too: those
# won by less than about this many standard deviations of the sample's scores.
NEAR_MISS = 0.5
# This share of the usual variance is added to that of a sample's scores. Without it, two classes
# would always score +1 and -1.
VARIANCE_FLOOR = 0.1
# Samples that the choices are made on, and the fewest that a large class gives to them.
MOST_SAMPLES, FEWEST_A_CLASS = 1000, 5


class Choice(NamedTuple):
    """A view with its ridge and metric, and the scores that samples get when left out."""

    view: View
    ridge: float
    metric: str
    floor: float  # For `standardise`.
    scores: np.ndarray


# Choices whose scores are summed, each with its weight.
Vote = list[tuple[Choice, float]]


def validation_rows(groups: Sequence[np.ndarray]) -> np.ndarray:
    """All rows, or else about `MOST_SAMPLES` of them, spread evenly within each class."""
    if sum(map(len, groups)) > MOST_SAMPLES:
        # Small classes say least, so they are the first to be left out.
        groups = sorted(groups, key=len, reverse=True)[: MOST_SAMPLES // FEWEST_A_CLASS]
        each = MOST_SAMPLES // len(groups)
        groups = [g[np.linspace(0, len(g) - 1, min(each, len(g))).astype(int)] for g in groups]
    return np.sort(np.concatenate(groups))


def standardise(scores: np.ndarray, floor: float) -> np.ndarray:
    """Each sample's scores about their mean, in standard deviations, so that views can be added."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    return centred / np.sqrt(centred.var(axis=1, keepdims=True) + floor)


class Judge:
    """Compares choices on samples with these labels, by their leave-one-out scores."""

    def __init__(self, labels: np.ndarray, metrics: Sequence[str]) -> None:
        _, self.codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self.is_own = np.eye(len(sizes), dtype=bool)[self.codes[sizes[self.codes] > 1]]
        self.metrics = metrics

    def tune(self, view: View, Z: np.ndarray) -> Choice:
        """The best ridge and metric for one view's features Z."""
        choices = []
        for ridge, metric, scores in leave_one_out(Z, self.codes, RIDGES):
            if metric in self.metrics:
                floor = _floor(scores)
                choices.append(Choice(view, ridge, metric, floor, standardise(scores, floor)))
        return self.best(choices)

    def best(self, choices: Iterable[Choice]) -> Choice:
        """The choice of least loss."""
        return min(choices, key=lambda choice: self.loss([(choice, 1.0)]))

    def best_vote(self, choices: Sequence[Choice], weights: Sequence[float]) -> Vote:
        """The best choice, joined by a second at one of `weights` if that lowers the loss."""
        first = self.best(choices)
        alone = [(first, 1.0)]
        pairs = [[*alone, (other, w)] for other in choices if other is not first for w in weights]
        return min([alone, *pairs], key=self.loss)

    def loss(self, vote: Vote) -> float:
        """Mistakes plus near misses. Rounding makes ties fall to the first on every machine."""
        margins = self.margins(vote)
        return round(float(np.mean(margins <= 0) + np.mean(expit(-margins / NEAR_MISS))), 9)

    def margins(self, vote: Vote) -> np.ndarray:
        """How far each sample's own class leads the next; a mistake if not positive."""
        scores = np.sum([weight * choice.scores for choice, weight in vote], axis=0)
        scores = standardise(scores, _floor(scores))
        return scores[self.is_own] - np.where(self.is_own, -np.inf, scores).max(axis=1)

    def clearly_worse(self, first: Vote, second: Vote) -> bool:
        """Whether `first` makes more mistakes than `second` by two standard errors (sign test)."""
        wrong, also_wrong = (self.margins(vote) <= 0 for vote in (first, second))
        return bool(wrong.sum() - also_wrong.sum() > 2 * np.sum(wrong != also_wrong) ** 0.5)


def _floor(scores: np.ndarray) -> float:
    return VARIANCE_FLOOR * scores.var(axis=1).mean() + TINY
