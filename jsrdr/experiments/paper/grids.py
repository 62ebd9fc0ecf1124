"""The methods that the paper compares, each with its grid."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer

from jsrdr.experiments.protocol import ALPHAS, LAMS
from jsrdr.experiments.running.trials import Method, as_grid, as_method
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR, SAIR

PAPER, DESCENT = "L1G-JSRDR", "L1G-JSRDR descent"
GRAPH_RIVALS = ("RDR", "FSSL", "LPP")
THE_FIVE = (PAPER, *GRAPH_RIVALS, "SAIR")
UNSUPERVISED = " (unsupervised)"


def paper_methods(
    per_class: int = 5, alphas: Sequence[float] = ALPHAS, lams: Sequence[float] = LAMS
) -> dict[str, Method]:
    """The paper's five methods with and without labels, our solver, and three reference rows.

    The rivals' grids come close to their best points on Yale B and ORL at development seed 1000,
    as `benchmarks/grids.py` checks. Notebook 04 shows the same methods, for a reader to edit.
    """
    papers_grid = {"alpha": [*map(float, alphas)], "lam": [*map(float, lams)]}
    whole_class = {"n_neighbors": [max(5, per_class - 1)]}
    supervised = {
        PAPER: Method(L1GJSRDR(solver="paper"), papers_grid),
        DESCENT: Method(L1GJSRDR(), {"alpha": papers_grid["alpha"]}),
        "RDR": Method(RDR(), {"alpha": [0.001, 0.01, 0.1, 1.0]} | whole_class),
        "FSSL": Method(FSSL(), {"mu": [30.0, 100.0, 1000.0]} | whole_class),
        "LPP": Method(LPP(), {"variance": [0.95, 0.99, 1.0]} | whole_class),
    }
    # Without labels the best graph joins each image to very few others, to most, or to all.
    most, every = 32 * per_class, 40 * per_class  # Yale B has 38 people, and ORL 40.
    fssl_grids = [
        {"mu": [10.0], "n_neighbors": [1, 2]},
        {"mu": [300.0], "n_neighbors": [most]},
        {"mu": [300.0, 1000.0], "n_neighbors": [every]},
    ]
    lpp_grids = [
        {"variance": [0.95, 0.98, 0.99], "n_neighbors": [1, most, every]},
        {"variance": [0.5], "n_neighbors": [10]},
    ]
    unsupervised = {
        PAPER: Method(L1GJSRDR(solver="paper", supervised=False), papers_grid),
        DESCENT: Method(L1GJSRDR(supervised=False), {"alpha": papers_grid["alpha"]}),
        "RDR": Method(RDR(supervised=False), {"alpha": [0.1, 100.0], "n_neighbors": [1, 10]}),
        "FSSL": Method(FSSL(supervised=False), fssl_grids),
        "LPP": Method(LPP(supervised=False), lpp_grids),
    }
    # LDA works in the span of the training images, which drops no direction that they vary in.
    unit, pca = ("unit", Normalizer()), ("pca", PCA(svd_solver="full"))
    lda = ("lda", LinearDiscriminantAnalysis(solver="eigen"))
    return {
        **supervised,
        **{name + UNSUPERVISED: m._replace(family=name) for name, m in unsupervised.items()},
        "SAIR": Method(SAIR(), {"alpha": [0.001, 0.01, 0.1, 1.0]}),
        "Raw pixels": Method(Normalizer()),
        "PCA": Method(Pipeline([unit, pca])),
        "Shrinkage LDA": Method(Pipeline([unit, pca, lda]), {"lda__shrinkage": [0.01, 0.1, 0.5]}),
    }


def as_variant(methods: Mapping[str, Any], variant: str) -> dict[str, Method]:
    """The methods under names of their own, so that two studies can share a result file."""
    renamed = {}
    for name, entry in methods.items():
        method = as_method(entry)
        renamed[f"{name}, {variant}"] = method._replace(
            family=method.family or name, variant=variant
        )
    return renamed


def changed(methods: Mapping[str, Method], **parameters: Any) -> dict[str, Method]:
    """The methods with these parameters set, and so taken out of their grids."""
    result = {}
    for name, method in methods.items():
        grid = as_grid(
            {key: value for key, value in point.items() if key not in parameters}
            for point in method.points().values()
        )
        estimator = clone(method.estimator).set_params(**parameters)
        result[name] = method._replace(estimator=estimator, grid=grid)
    return result


def only(methods: Mapping[str, Method], *families: str) -> dict[str, Method]:
    """The methods of these families, with and without labels."""
    return {name: m for name, m in methods.items() if (m.family or name) in families}
