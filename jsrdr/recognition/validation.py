"""Choose views, ridges and metrics by leave-one-out on the training samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from jsrdr.recognition.discriminant import TINY, leave_one_out, match
from jsrdr.recognition.features import View
from jsrdr.recognition.steps import evenly

# In units of a sample's variance about its class mean.
RIDGES = (0.001, 0.01, 0.1, 1.0, 10.0)
# With a few images a person many choices make no mistake at all, so near misses count too: those
# won by less than about this many standard deviations of the sample's scores.
NEAR_MISS = 0.5
# This share of the usual variance is added to that of a sample's scores. Without it, two classes
# would always differ by the same margin.
VARIANCE_FLOOR = 0.1
# Samples that the choices are made on, and the fewest that a large class gives to them.
MOST_SAMPLES, FEWEST_A_CLASS = 400, 4


class Choice(NamedTuple):
    """A view with its ridge and metric, and how it does on samples that are left out."""

    view: View
    ridge: float
    metric: str
    margins: (
        np.ndarray
    )  # How far each sample's own class leads the next; a mistake if not positive.

    def loss(self) -> float:
        """Mistakes plus near misses. Rounding makes ties fall to the first on every machine."""
        return round(float(np.mean((self.margins <= 0) + expit(-self.margins / NEAR_MISS))), 9)

    def clearly_worse_than(self, other: "Choice") -> bool:
        """Whether this makes more mistakes by two standard errors (a sign test)."""
        wrong, also_wrong = self.margins <= 0, other.margins <= 0
        return bool(wrong.sum() - also_wrong.sum() > 2 * np.sum(wrong != also_wrong) ** 0.5)


def validation_rows(groups: Sequence[np.ndarray]) -> np.ndarray:
    """All rows, or else about `MOST_SAMPLES` of them, spread evenly within each class."""
    if sum(map(len, groups)) > MOST_SAMPLES:
        # Small classes say least, so they are the first to be left out.
        groups = sorted(groups, key=len, reverse=True)[: MOST_SAMPLES // FEWEST_A_CLASS]
        groups = [evenly(group, MOST_SAMPLES // len(groups)) for group in groups]
    return np.sort(np.concatenate(groups))


def tune(view: View, Z: np.ndarray, labels: np.ndarray, metrics: Sequence[str]) -> Choice:
    """The best ridge and metric for one view's features Z."""
    _, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    is_own = np.eye(len(sizes), dtype=bool)[codes[sizes[codes] > 1]]
    choices = [
        Choice(view, ridge, metric, _margins(match(products, lengths, metric), is_own))
        for ridge, products, lengths in leave_one_out(Z, codes, RIDGES)
        for metric in metrics
    ]
    return min(choices, key=Choice.loss)


def _margins(scores: np.ndarray, is_own: np.ndarray) -> np.ndarray:
    leads = scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1)
    variances = scores.var(axis=1)
    return leads / np.sqrt(variances + VARIANCE_FLOOR * variances.mean() + TINY)
