"""What the defaults reach on real faces with 5 × 5 blocks."""

from functools import cache

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

from jsrdr import FSSL, L1GJSRDR, LPP, RDR, SAIR, load_dataset
from jsrdr.datasets import occlude
from jsrdr.experiments import split_per_class

YALE_B, ORL = "YaleB_32x32.mat", "ORL.mat"


@pytest.fixture(scope="module")
def accuracy(real_data):
    @cache
    def images(name, block):
        faces = load_dataset(real_data(name))
        return occlude(faces.X, faces.image_shape, block, random_state=0), faces.y

    def score(model, name, per_class, block=5, splits=1, noisy_copies=False):
        (X, y), scores = images(name, block), []
        for seed in range(splits):
            train, test = split_per_class(y, per_class, random_state=seed)
            samples, labels = X[train], y[train]
            if noisy_copies:
                noise = np.random.default_rng(seed).normal(0, 3, samples.shape)
                samples, labels = np.vstack([samples + noise, samples]), np.tile(labels, 2)
            pipeline = make_pipeline(model, KNeighborsClassifier(1)).fit(samples, labels)
            scores.append(pipeline.score(X[test], y[test]))
        return np.mean(scores)

    return score


@pytest.mark.parametrize(
    ("name", "per_class", "splits", "least"),
    [(YALE_B, 5, 3, 0.71), (YALE_B, 20, 1, 0.93), (ORL, 5, 3, 0.78)],
)
@pytest.mark.parametrize(("pixels", "loss"), [(None, 0), (512, 0.01)])
def test_l1gjsrdr_recognises_faces(accuracy, name, per_class, splits, least, pixels, loss):
    model = L1GJSRDR(n_features_to_select=pixels)
    assert accuracy(model, name, per_class, splits=splits) >= least - loss


@pytest.mark.parametrize("method", [RDR, FSSL, LPP, SAIR])
def test_each_baseline_recognises_yale_b(accuracy, method):
    assert accuracy(method(), YALE_B, 20) >= 0.88


@pytest.mark.parametrize(
    "model", [L1GJSRDR(), L1GJSRDR(graph="knn"), RDR(), FSSL(), LPP(), SAIR()], ids=repr
)
@pytest.mark.parametrize(("per_class", "block", "lead"), [(2, 0, 0), (5, 5, 0.1)])
def test_each_default_beats_raw_pixels_on_orl(accuracy, model, per_class, block, lead):
    raw = accuracy(Normalizer(), ORL, per_class, block)
    assert accuracy(model, ORL, per_class, block) > raw + lead


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({}, 0.84),
        ({"whiten": False}, 0.84),
        ({"solver": "paper", "q_step": "both", "lam": 0.1}, 0.84),
        ({"solver": "paper"}, 0.8),
    ],
)
def test_a_class_graph_recognises_yale_b(accuracy, options, least):
    model = L1GJSRDR(graph=lambda X, y: 1.0 * (y[:, None] == y), random_state=0, **options)
    assert accuracy(model, YALE_B, 10) >= least


@pytest.mark.parametrize("supervised", [True, False])
def test_near_copies_cost_little_on_yale_b(accuracy, supervised):
    model = L1GJSRDR(supervised=supervised)
    assert accuracy(model, YALE_B, 5, noisy_copies=True) >= accuracy(model, YALE_B, 5) - 0.02
