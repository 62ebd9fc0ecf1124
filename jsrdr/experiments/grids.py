"""The methods that the paper compares, each with its grid, and the ablations of them."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer

from jsrdr.experiments.trials import Method
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR, SAIR

PAPER, DESCENT = "L1G-JSRDR", "L1G-JSRDR descent"
SOLVERS = (PAPER, DESCENT)
GRAPH_RIVALS = ("RDR", "FSSL", "LPP")
# What follows a graph method's name under each reading of the graph.
READINGS = {"supervised": "", "unsupervised": " (unsupervised)"}
# The paper's grid.
LAMS = (0.001, 0.01, 0.1, 1.0, 5.0, 10.0)
ALPHAS = (0.01, 0.1, 1.0)

# The methods that each ablation applies to.
VARIANTS = {
    "more alphas": SOLVERS,
    "other graph": (*SOLVERS, *GRAPH_RIVALS),
    "fixed": (*SOLVERS, *GRAPH_RIVALS, "SAIR", "Raw pixels", "Shrinkage LDA"),
    "squared loss": (*SOLVERS, "RDR", "SAIR"),
    "refitted": (*SOLVERS, "RDR", "LPP", "SAIR"),
    "truncated": ("FSSL",),
    "converged": (DESCENT,),
}
# The one grid point of an ablation, where the estimator's defaults are not it: the best on Yale B
# at development seed 1000, to within a point or two.
FIXED_LAM = 0.01
FIXED: dict[str, dict[str, float]] = {
    PAPER: {"alpha": 0.01, "lam": FIXED_LAM},
    "L1G-JSRDR (unsupervised)": {"alpha": 0.01, "lam": FIXED_LAM},
    "L1G-JSRDR descent (unsupervised)": {"alpha": 0.01},
    "RDR (unsupervised)": {"alpha": 0.1, "n_neighbors": 1},
    "FSSL (unsupervised)": {"mu": 10.0, "n_neighbors": 1},
    "LPP (unsupervised)": {"variance": 0.95, "n_neighbors": 1},
    "Shrinkage LDA": {"lda__shrinkage": 0.1},
}
# What an ablation changes about that point. Descent gets rounds enough to meet its stopping rule,
# at the paper's tolerance and largest α.
CHANGES: dict[str, dict[str, Any]] = {
    "squared loss": {"loss": "squared"},
    "converged": {"alpha": 1.0, "max_iter": 200, "tol": 1e-3},
}


def label(method: str, variant: str = "", reading: str = "supervised") -> str:
    """A method's name in the results.

    >>> label("RDR", "other graph", "unsupervised")
    'RDR, other graph (unsupervised)'
    """
    return method + (f", {variant}" if variant else "") + READINGS[reading]


def paper_methods(
    per_class: int = 5, alphas: Sequence[float] = ALPHAS, lams: Sequence[float] = LAMS
) -> dict[str, Method]:
    """The paper's five methods under both readings, our solver, and three reference rows.

    The baselines' grids were placed around their best values at development seed 1000. Without
    labels they want fewer neighbours and more regularisation.
    """
    alpha, lam = {"alpha": [*map(float, alphas)]}, {"lam": [*map(float, lams)]}
    ridges = [0.001, 0.01, 0.1, 1.0]
    methods: dict[str, Method] = {}
    for reading, suffix in READINGS.items():
        supervised = reading == "supervised"
        whole_class = max(5, per_class - 1)
        k = {"n_neighbors": sorted({5, whole_class}) if supervised else [1, 5]}
        ridge = {"alpha": ridges if supervised else [0.01, 0.1, 1.0, 10.0]}
        # With labels FSSL's embedding is the classes whatever k is, and its refits are costly.
        fssl: dict[str, Any] = {"mu": [30.0, 100.0, 1000.0], "n_neighbors": [whole_class]}
        fssl = fssl if supervised else {"mu": [10.0, 30.0]} | k
        variance = {"variance": [0.95, 0.99, 1.0] if supervised else [0.9, 0.95, 0.99]}
        methods |= {
            PAPER + suffix: Method(L1GJSRDR(solver="paper", supervised=supervised), alpha | lam),
            DESCENT + suffix: Method(L1GJSRDR(supervised=supervised), alpha),
            "RDR" + suffix: Method(RDR(supervised=supervised), ridge | k),
            "FSSL" + suffix: Method(FSSL(supervised=supervised), fssl),
            "LPP" + suffix: Method(LPP(supervised=supervised), variance | k),
        }
    # LDA works in the span of the training images, which drops no direction that they vary in.
    unit, pca = ("unit", Normalizer()), ("pca", PCA(svd_solver="full"))
    lda = ("lda", LinearDiscriminantAnalysis(solver="eigen"))
    return methods | {
        "SAIR": Method(SAIR(), {"alpha": ridges}),
        "Raw pixels": Method(Normalizer()),
        "PCA": Method(Pipeline([unit, pca])),
        "Shrinkage LDA": Method(Pipeline([unit, pca, lda]), {"lda__shrinkage": [0.01, 0.1, 0.5]}),
    }


def ablation(variant: str, originals: Mapping[str, Method]) -> dict[str, Method]:
    """Methods from `paper_methods`, each changed in one way and with no inner validation.

    "more alphas" keeps the grid, and "other graph" keeps it but swaps the L1 and kNN graphs.
    "fixed" is one grid point, and each of the others changes one thing about that.
    """
    methods = {}
    scoring = {"refitted": "refit", "truncated": "truncate"}.get(variant, "auto")
    for reading, name in product(READINGS, VARIANTS[variant]):
        if (key := label(name, "", reading)) not in originals:
            continue
        estimator, grid = originals[key][:2]
        if variant == "other graph" and name in SOLVERS:
            k = originals[label("RDR", "", reading)].grid["n_neighbors"]
            grid = grid | {"graph": ["knn"], "n_neighbors": k}
        elif variant == "other graph":
            grid = {p: values for p, values in grid.items() if p != "n_neighbors"} | {
                "graph": ["l1"]
            }
        elif variant != "more alphas":
            point = FIXED.get(key, {}) | CHANGES.get(variant, {})
            grid = {p: [value] for p, value in point.items()}
        methods[label(name, variant, reading)] = Method(estimator, grid, False, scoring)
    return methods
