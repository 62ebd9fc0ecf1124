"""The methods that the paper compares, each with its grid, and the ablations of them."""

from collections.abc import Sequence
from typing import Any

from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer

from jsrdr.experiments.trials import Method
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR, SAIR

PAPER, DESCENT = "L1G-JSRDR", "L1G-JSRDR descent"
# What follows a graph method's name under each reading of the graph.
READINGS = {"supervised": "", "unsupervised": " (unsupervised)"}
LAMS = (0.001, 0.01, 0.1, 1.0, 5.0, 10.0)
ALPHAS = (0.01, 0.1, 1.0)
RIDGES = (0.001, 0.01, 0.1, 1.0)
SOLVERS = (PAPER, DESCENT)
RIVALS = ("RDR", "FSSL", "LPP", "SAIR")
REFERENCES = ("Raw pixels", "PCA", "Shrinkage LDA")
# The methods that each ablation applies to.
VARIANTS = {
    "more alphas": SOLVERS,
    "default": (*SOLVERS, *RIVALS, "Raw pixels", "Shrinkage LDA"),
    "other graph": (*SOLVERS, "RDR", "FSSL", "LPP"),
    "squared loss": (*SOLVERS, "RDR", "SAIR"),
    "refitted": (*SOLVERS, "RDR", "LPP", "SAIR"),
    "truncated": ("FSSL",),
    "converged": (DESCENT,),
}
# Rounds allowed to the descent solver when it is to run until its stopping rule is met.
LONG_RUN = 200


def paper_methods(
    per_class: int = 5, alphas: Sequence[float] = ALPHAS, lams: Sequence[float] = LAMS
) -> dict[str, Method]:
    """The paper's five methods under both readings, our solver, and three reference rows."""
    methods = {}
    for reading, suffix in READINGS.items():
        supervised = reading == "supervised"
        k = {"n_neighbors": sorted({5, max(5, per_class - 1)}) if supervised else [2, 5]}
        alpha = {"alpha": [float(value) for value in alphas]}
        lam = {"lam": [float(value) for value in lams]}
        methods |= {
            PAPER + suffix: Method(L1GJSRDR(solver="paper", supervised=supervised), alpha | lam),
            DESCENT + suffix: Method(L1GJSRDR(supervised=supervised), alpha),
            "RDR" + suffix: Method(RDR(supervised=supervised), {"alpha": RIDGES} | k),
            "FSSL" + suffix: Method(FSSL(supervised=supervised), {"mu": [10.0, 100.0, 1000.0]} | k),
            "LPP" + suffix: Method(LPP(supervised=supervised), {"variance": [0.95, 0.99, 1.0]} | k),
        }
    unit, pca = ("unit", Normalizer()), ("pca", PCA(svd_solver="full"))
    lda = ("lda", LinearDiscriminantAnalysis(solver="eigen"))
    return methods | {
        "SAIR": Method(SAIR(), {"alpha": RIDGES}),
        "Raw pixels": Method(Normalizer()),
        "PCA": Method(Pipeline([unit, pca])),
        "Shrinkage LDA": Method(Pipeline([unit, pca, lda]), {"lda__shrinkage": [0.01, 0.1, 0.5]}),
    }


def label(method: str, variant: str = "", reading: str = "supervised") -> str:
    """A method's name in the results.

    >>> label("RDR", "other graph", "unsupervised")
    'RDR, other graph (unsupervised)'
    """
    return method + (f", {variant}" if variant else "") + READINGS[reading]


def ablation(
    variant: str, per_class: int, alphas: Sequence[float], lam: float
) -> dict[str, Method]:
    """Each method changed in one way, with no inner validation.

    "default" is one fixed grid point. "squared loss", "refitted", "truncated" and "converged"
    change one thing about it. "other graph" swaps the L1 and kNN graphs and keeps the grid.
    """
    originals = paper_methods(per_class, alphas, [lam])
    methods = {}
    for reading in READINGS:
        k = {"n_neighbors": originals[label("RDR", "", reading)].grid["n_neighbors"]}
        for name in VARIANTS[variant]:
            if (original := originals.get(label(name, "", reading))) is None:
                continue
            grid: dict[str, Any] = {"lam": [lam]} if name == PAPER else {}
            if variant == "other graph":
                grid = {key: values for key, values in original.grid.items() if key not in k}
                grid |= {"graph": ["knn"], **k} if name in SOLVERS else {"graph": ["l1"]}
            elif variant == "more alphas":
                grid |= {"alpha": original.grid["alpha"]}
            elif variant == "squared loss":
                grid |= {"loss": ["squared"]}
            elif variant == "converged":
                grid |= {"alpha": [1.0], "max_iter": [LONG_RUN]}
            elif name == "Shrinkage LDA":
                grid |= {"lda__shrinkage": [0.1]}
            scoring = {"refitted": "refit", "truncated": "truncate"}.get(variant, "auto")
            methods[label(name, variant, reading)] = Method(
                original.estimator, grid, False, scoring
            )
    return methods
