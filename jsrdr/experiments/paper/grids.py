"""The methods that the paper compares, each with its grid, and the three readings of its labels."""

from collections.abc import Sequence

import pandas as pd
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer

from jsrdr.experiments.protocol import ALPHAS, LAMS, Protocol
from jsrdr.experiments.running.trials import Method
from jsrdr.methods import FSSL, L1GJSRDR, LPP, RDR, SAIR

PAPER, DESCENT = "L1G-JSRDR", "L1G-JSRDR descent"
GRAPH_RIVALS = ("RDR", "FSSL", "LPP")
THE_FIVE = (PAPER, *GRAPH_RIVALS, "SAIR")
# The paper does not say which graphs use the labels. Each reading says whether each kind does.
LABELS = {
    "no labels": {"l1": False, "knn": False},
    "labels in every graph": {"l1": True, "knn": True},
    "labels in the L1 graph alone": {"l1": True, "knn": False},
}


def paper_methods(
    per_class: int = 5, alphas: Sequence[float] = ALPHAS, lams: Sequence[float] = LAMS
) -> dict[str, Method]:
    """The paper's five methods with and without labels, our solver, and three reference rows.

    The baselines' grids lie around their best values at development seed 1000. Without labels
    they want fewer neighbours and more regularisation.
    """
    alpha, lam = {"alpha": [*map(float, alphas)]}, {"lam": [*map(float, lams)]}
    whole_class = max(5, per_class - 1)
    many, few = {"n_neighbors": sorted({5, whole_class})}, {"n_neighbors": [1, 5]}
    supervised = {
        PAPER: Method(L1GJSRDR(solver="paper"), alpha | lam),
        DESCENT: Method(L1GJSRDR(), alpha),
        "RDR": Method(RDR(), {"alpha": [0.001, 0.01, 0.1, 1.0]} | many),
        # With labels FSSL's embedding is the classes whatever k is, and its refits are costly.
        "FSSL": Method(FSSL(), {"mu": [30.0, 100.0, 1000.0], "n_neighbors": [whole_class]}),
        "LPP": Method(LPP(), {"variance": [0.95, 0.99, 1.0]} | many),
    }
    unsupervised = {
        PAPER: Method(L1GJSRDR(solver="paper", supervised=False), alpha | lam),
        DESCENT: Method(L1GJSRDR(supervised=False), alpha),
        "RDR": Method(RDR(supervised=False), {"alpha": [0.01, 0.1, 1.0, 10.0]} | few),
        "FSSL": Method(FSSL(supervised=False), {"mu": [10.0, 30.0]} | few),
        "LPP": Method(LPP(supervised=False), {"variance": [0.5, 0.7, 0.9, 0.95, 0.99]} | few),
    }
    # LDA works in the span of the training images, which drops no direction that they vary in.
    unit, pca = ("unit", Normalizer()), ("pca", PCA(svd_solver="full"))
    lda = ("lda", LinearDiscriminantAnalysis(solver="eigen"))
    return {
        **supervised,
        **{f"{name} (unsupervised)": m._replace(family=name) for name, m in unsupervised.items()},
        "SAIR": Method(SAIR(), {"alpha": [0.001, 0.01, 0.1, 1.0, 10.0]}),
        "Raw pixels": Method(Normalizer()),
        "PCA": Method(Pipeline([unit, pca])),
        "Shrinkage LDA": Method(Pipeline([unit, pca, lda]), {"lda__shrinkage": [0.01, 0.1, 0.5]}),
    }


def under_labels(rows: pd.DataFrame, labels: str) -> pd.DataFrame:
    """The rows that belong to one of `LABELS`, each family's under the family's name.

    A method with no graph, such as SAIR, belongs to every reading.
    """
    uses = LABELS[labels]
    by_family = {PAPER: uses["l1"], DESCENT: uses["l1"]} | dict.fromkeys(GRAPH_RIVALS, uses["knn"])
    wanted = rows["family"].map(by_family).astype("boolean")
    chosen = rows[wanted.isna() | (rows["supervised"] == wanted)]
    return chosen.assign(method=chosen["family"], labels=labels)


def with_and_without_labels(rows: pd.DataFrame) -> pd.DataFrame:
    """Two readings to show side by side. A method that always has labels is in the second alone."""
    without = under_labels(rows[~rows["family"].isin(["SAIR", "Shrinkage LDA"])], "no labels")
    return pd.concat([without, under_labels(rows, "labels in every graph")])


def on_paper_grid(rows: pd.DataFrame, protocol: Protocol) -> pd.DataFrame:
    """The rows, without those of the paper's solver outside the paper's grid of α and λ."""
    inside = rows["param_alpha"].isin(protocol.alphas)
    inside &= rows["param_lam"].isin(protocol.lams) | rows["param_lam"].isna()
    return rows[inside | (rows["family"] != PAPER)]
