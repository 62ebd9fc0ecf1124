"""The studies beyond the paper: what is run against `RobustFaceClassifier`, and where."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer
from sklearn.svm import LinearSVC

from jsrdr.datasets import OCCLUSIONS, Dataset, load_dataset
from jsrdr.experiments.grids import DESCENT
from jsrdr.experiments.protocol import TRIALS
from jsrdr.experiments.runner import run_experiment
from jsrdr.experiments.splits import Setting
from jsrdr.experiments.trials import Method
from jsrdr.methods import FSSL, L1GJSRDR
from jsrdr.recognition import (
    RobustFaceClassifier,
    ShrinkageLDA,
    SparseRepresentationClassifier,
    ToneMap,
)
from jsrdr.recognition.classifier import Ingredients
from jsrdr.recognition.images import TONES, Shape

OURS, LDA, SVM, SRC = "RobustFaceClassifier", "Shrinkage LDA", "Linear SVM", "SRC"
RANDOM = "Random pixels"
# Inside a folder of results, apart from the paper's files for the same settings.
FOLDER = "beyond"
# On Yale B a trial of the SVM and SRC costs several times all the rest, and they trail far behind.
SLOW_PEER_TRIALS = {"yaleb": 3}


class Target(NamedTuple):
    """The most that our error over the best LDA's may be, as a geometric mean over settings."""

    title: str
    settings: Mapping[str, list[Setting]]  # By data set.
    ratio: float


TARGETS = (
    Target(
        "Yale B, 5 × 5 and 10 × 10 black blocks",
        {"yaleb": [Setting(size, block) for size in (5, 10) for block in (5, 10)]},
        0.3,
    ),
    Target(
        "Yale B, other kinds and clean training images",
        {
            "yaleb": [Setting(5, 10, kind) for kind in OCCLUSIONS if kind != "black"]
            + [Setting(5, 10, kind, occlude_training=False) for kind in ("black", "patch")]
        },
        0.3,
    ),
    Target("ORL, 10 × 10 black and noise", {"orl": [Setting(5, 10), Setting(5, 10, "noise")]}, 0.5),
    Target("No occlusion", {"yaleb": [Setting(5, 0), Setting(10, 0)], "orl": [Setting(5, 0)]}, 1.0),
)
TARGET_SETTINGS = {
    name: [setting for target in TARGETS for setting in target.settings.get(name, [])]
    for name in ("yaleb", "orl")
}
ABLATION_SETTINGS = {
    "yaleb": [Setting(5, 10, "noise"), Setting(5, 10, "pixels")],
    "orl": [Setting(5, 10), Setting(5, 15, "patch", occlude_training=False)],
}
# Error against size and kind, and accuracy against pixels kept, are recorded on Yale B.
SWEEP_SIZE, SWEEP_BLOCKS = 5, (0, 5, 10, 15)
PIXEL_SETTING, PIXEL_COUNTS = Setting(10, 5), (25, 50, 100, 200, 400)

_ALL = Ingredients()
ABLATIONS = {
    "repair": _ALL._replace(repair=False),
    "discounting": _ALL._replace(discount=0.0),
    "edge directions": _ALL._replace(views=tuple(v for v in _ALL.views if v.features != "edges")),
    "pooling": _ALL._replace(views=tuple(v for v in _ALL.views if v.pooling == 1)),
    "tone maps": _ALL._replace(tones=("linear",)),
    "cosine matching": _ALL._replace(metrics=("euclidean",)),
    "a second view": _ALL._replace(second_weights=()),
}


class Ablated(RobustFaceClassifier):
    """The classifier `without` one of `ABLATIONS`. It still tunes what is left."""

    def __init__(self, image_shape: Shape | None = None, without: str = "repair") -> None:
        super().__init__(image_shape)
        self.without = without

    def ingredients(self) -> Ingredients:
        """All but the one left out."""
        return ABLATIONS[self.without]


class RandomImportances(BaseEstimator):
    """Makes `SelectFromModel` keep features at random."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray | None = None) -> Self:
        """Draw the importances."""
        self.feature_importances_ = np.random.default_rng(self.random_state).random(X.shape[1])
        return self


def contest(shape: Shape | None) -> dict[str, Method]:
    """Our classifier, with no grid, and shrinkage LDA over every tone map and five shrinkages."""
    lda = Pipeline([("map", ToneMap()), ("lda", ShrinkageLDA())])
    grid = {"map__tone": list(TONES), "lda__shrinkage": [0.001, 0.01, 0.1, 0.3, 0.6]}
    return {OURS: Method(RobustFaceClassifier(shape)), LDA: Method(lda, grid)}


def slow_peers() -> dict[str, Method]:
    """The SVM and SRC, over the part of a wider grid that served them on development seeds."""
    tones = {"map__tone": ["linear", "square root", "fourth root"]}
    # PCA drops no direction here; it leaves the SVM fewer coordinates to work in.
    svm = [("map", ToneMap()), ("span", PCA(svd_solver="full")), ("svm", LinearSVC(dual=False))]
    src = [("map", ToneMap()), ("src", SparseRepresentationClassifier(penalty=0.001))]
    return {
        SVM: Method(Pipeline(svm), tones | {"svm__C": [100.0, 1000.0]}),
        SRC: Method(Pipeline(src), tones),
    }


def ablations(shape: Shape | None) -> dict[str, Method]:
    """The classifier whole, and without each ingredient."""
    parts = {f"{OURS}, without {part}": Method(Ablated(shape, part)) for part in ABLATIONS}
    return {OURS: contest(shape)[OURS], **parts}


def selectors(counts: Iterable[int]) -> dict[str, Method]:
    """Four ways to keep k pixels, each followed by the same LDA."""
    methods = {}
    for k in counts:
        top = {"max_features": k, "threshold": -np.inf}
        ways = {
            DESCENT: SelectFromModel(L1GJSRDR(n_features_to_select=k), **top),
            "FSSL": SelectFromModel(FSSL(), **top),
            "ANOVA F-score": SelectKBest(k=k),
            RANDOM: SelectFromModel(RandomImportances(), **top),
        }
        for name, keep in ways.items():
            steps = [("unit", Normalizer()), ("keep", keep), ("lda", ShrinkageLDA(0.01))]
            methods[f"{name}, {k} pixels"] = Method(Pipeline(steps))
    return methods


def sweep(per_class: int, blocks: Iterable[int]) -> list[Setting]:
    """Every kind of occlusion at each size. Block 0 is one setting, having no kind."""
    return [Setting(per_class, b, kind) for b in blocks for kind in OCCLUSIONS[: None if b else 1]]


def run_settings(
    faces: Dataset,
    methods: Mapping[str, Method],
    settings: Iterable[Setting],
    output: str | os.PathLike[str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """`run_experiment` at each setting. Peers are tuned on the test images, which favours them."""
    runs = [
        run_experiment(
            faces,
            methods,
            s.per_class,
            s.block,
            output=output,
            occlusion=s.occlusion,
            occlude_training=s.occlude_training,
            validate=False,
            **options,
        )
        for s in settings
    ]
    return pd.concat(runs, ignore_index=True)


def record_beyond(
    results: Path,
    size: Shape | None = None,
    afresh: bool = False,
    trials: int = TRIALS,
    **options: Any,
) -> None:
    """Run every study into the subfolder `FOLDER` of `results`, resuming unless `afresh`."""
    sets = {name: load_dataset(name, size=size) for name in TARGET_SETTINGS}
    for file in (results / FOLDER).glob("*_train*.csv") if afresh else []:
        file.unlink()
    options |= {"output": results / FOLDER, "progress": True}
    for name, faces in sets.items():
        shape, settings = faces.image_shape, TARGET_SETTINGS[name]
        run_settings(faces, contest(shape), settings, trials=trials, **options)
        few = min(trials, SLOW_PEER_TRIALS.get(name, trials))
        run_settings(faces, slow_peers(), settings, trials=few, **options)
        run_settings(faces, ablations(shape), ABLATION_SETTINGS[name], trials=trials, **options)
    yale, sizes = sets["yaleb"], sweep(SWEEP_SIZE, SWEEP_BLOCKS)
    run_settings(yale, contest(yale.image_shape), sizes, trials=trials, **options)
    run_settings(yale, selectors(PIXEL_COUNTS), [PIXEL_SETTING], trials=trials, **options)
