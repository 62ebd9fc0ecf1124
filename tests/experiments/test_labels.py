"""A fit that keeps the labels for later has used them. One that was only watched has not."""

import sys

import numpy as np
import pytest
from sklearn.base import BaseEstimator

from jsrdr.experiments.running.labels import fit_without_labels

WATCHED = []


class Keeper(BaseEstimator):
    def __init__(self, keep):
        self.keep = keep

    def fit(self, X, y):
        self.kept_ = self.keep(y)
        return self


@pytest.mark.parametrize(
    ("keep", "is_blind"),
    [
        (lambda y: y, False),
        (lambda y: {"labels": [y]}, False),
        (lambda y: lambda: y, False),
        (lambda y: lambda: None, True),
        # A profiler, such as a Dask worker's, holds on to the frames that it samples.
        (lambda y: WATCHED.append(sys._getframe()), True),
    ],
)
def test_labels_count_as_kept_only_if_the_model_holds_them(keep, is_blind):
    fitted = fit_without_labels(lambda model, y: model.fit(np.eye(2), y), Keeper(keep))
    assert (fitted is not None) == is_blind
