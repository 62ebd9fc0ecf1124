"""How the estimators' defaults are chosen: one rule for all, on a seed that is never reported.

In each mode, with and without labels, the default is the grid point with the best mean accuracy
over five settings. Where the value in the estimator is within one point of that, which is the
noise here, it stays. docs/method.md gives the one exception, which is whitening without labels.
"""

import pandas as pd
from sklearn.preprocessing import Normalizer

from jsrdr import FSSL, L1GJSRDR, LPP, RDR, SAIR
from jsrdr.experiments import Method, run_experiment
from jsrdr.experiments.protocol import ALPHAS, LAMS

SEED, TRIALS, BLOCK = 1000, 4, 5
SETTINGS = [("yaleb", 5), ("yaleb", 10), ("yaleb", 20), ("yaleb", 30), ("orl", 5)]
RIDGES = [0.001, 0.01, 0.1, 1.0]
ADDITIONS = {"edge_weights": ["magnitude", "positive", "binary"], "whiten": [False, True]}
PAPERS_GRID = {"alpha": ALPHAS, "lam": LAMS}
# With labels, 30 neighbours are a whole class. Without, 2,000 are all the samples.
WITHIN_CLASS = {"n_neighbors": [2, 5, 30]}
FEW, MANY = {"n_neighbors": [1, 2, 5, 10]}, {"n_neighbors": [40, 160, 2000]}
GRIDS = {
    "L1GJSRDR": (L1GJSRDR(), [ADDITIONS, {"alpha": [0.01, 1.0]}, {"max_iter": [2, 10]}]),
    "L1GJSRDR without labels": (L1GJSRDR(supervised=False), ADDITIONS),
    "L1GJSRDR paper": (L1GJSRDR(solver="paper"), PAPERS_GRID),
    "L1GJSRDR paper without labels": (L1GJSRDR(solver="paper", supervised=False), PAPERS_GRID),
    "RDR": (RDR(), {"alpha": RIDGES} | WITHIN_CLASS),
    "RDR without labels": (
        RDR(supervised=False),
        {"alpha": [0.01, 0.1, 1.0, 10.0, 100.0], "n_neighbors": [1, 2, 5, 40]},
    ),
    "FSSL": (FSSL(), {"mu": [10.0, 30.0, 100.0, 1000.0]} | WITHIN_CLASS),
    "FSSL without labels": (
        FSSL(supervised=False),
        # Many neighbours make Z small, and then a small mu makes the projection zero.
        [
            {"mu": [3.0, 5.0], "n_neighbors": [1]},
            {"mu": [10.0, 30.0, 100.0]} | FEW,
            {"mu": [30.0, 100.0, 300.0, 1000.0]} | MANY,
        ],
    ),
    "LPP": (LPP(), {"variance": [0.9, 0.95, 0.99, 1.0]} | WITHIN_CLASS),
    "LPP without labels": (
        LPP(supervised=False),
        [{"variance": [0.5, 0.7, 0.8, 0.9, 0.95, 0.99]} | k for k in (FEW, MANY)],
    ),
    "SAIR": (SAIR(), {"alpha": RIDGES}),
    # For comparison only.
    "L1GJSRDR on half of the pixels": (L1GJSRDR(n_features_to_select=512), None),
    "Descent alone": (L1GJSRDR(edge_weights="magnitude", whiten=False), {"max_iter": [10]}),
    "Raw pixels": (Normalizer(), None),
}

if __name__ == "__main__":
    methods = {name: Method(*entry, scoring="whole") for name, entry in GRIDS.items()}
    columns = {}
    for name, per_class in SETTINGS:
        results = run_experiment(name, methods, per_class, BLOCK, TRIALS, SEED, validate=False)
        columns[f"{name} {per_class}"] = results.groupby(["method", "params"])["accuracy"].mean()
    table = 100 * pd.DataFrame(columns)
    print(table.assign(mean=table.mean(axis=1)).round(1).to_string())
