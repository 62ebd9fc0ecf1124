"""How the estimators' defaults are chosen: one rule for all, on a seed that is never reported.

The default is the grid point with the best mean accuracy over four settings. Where the value in
the estimator is within one point of that, which is the noise here, it stays.
"""

import pandas as pd

from jsrdr import FSSL, L1GJSRDR, LPP, RDR, SAIR
from jsrdr.experiments import Method, run_experiment

SEED, TRIALS = 1000, 4
SETTINGS = [("yaleb", 5), ("yaleb", 20), ("yaleb", 30), ("orl", 5)]
RIDGES = [0.001, 0.01, 0.1, 1.0]
GRIDS = {
    "L1GJSRDR": (L1GJSRDR(), {"alpha": [0.01, 0.1, 1.0], "max_iter": [1, 2, 3, 10]}),
    "L1GJSRDR paper": (L1GJSRDR(solver="paper"), {"lam": [0.001, 0.01, 0.1, 1.0]}),
    "RDR": (RDR(), {"alpha": RIDGES}),
    "SAIR": (SAIR(), {"alpha": RIDGES}),
    "FSSL": (FSSL(), {"mu": [10.0, 30.0, 100.0, 1000.0]}),
    "LPP": (LPP(), {"variance": [0.9, 0.95, 0.99, 1.0]}),
}

if __name__ == "__main__":
    methods = {name: Method(*entry, scoring="whole") for name, entry in GRIDS.items()}
    columns = {}
    for name, per_class in SETTINGS:
        results = run_experiment(name, methods, per_class, 5, TRIALS, SEED, validate=False)
        columns[f"{name} {per_class}"] = results.groupby(["method", "params"])["accuracy"].mean()
    table = 100 * pd.DataFrame(columns)
    print(table.assign(mean=table.mean(axis=1)).round(1).to_string())
