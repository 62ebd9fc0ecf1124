"""How the default reading of equation (15) was chosen, on a seed that is never reported.

Each reading runs at the paper's Yale B settings, without labels, beside the tuned graph rivals.
The default is the one that shows most of what the paper reports. docs/verdicts.md has the result.
"""

import pandas as pd

from jsrdr import L1GJSRDR
from jsrdr.experiments import accuracy_table, comparison_table, paper_methods, run_experiment
from jsrdr.experiments.paper.grids import GRAPH_RIVALS
from jsrdr.experiments.protocol import ALPHAS, LAMS

SEED, TRIALS = 1000, 2
READINGS = ["second", "both", "exact"]
# Training images a person, and the block's side, in the paper's Table 2 and Figure 2.
SETTINGS = [(5, 5), (10, 5), (20, 5), (20, 10)]


def readings(grid):
    return {
        name: (L1GJSRDR(solver="paper", supervised=False, q_step=name), grid) for name in READINGS
    }


def run(methods, per_class, block):
    return run_experiment("yaleb", methods, per_class, block, TRIALS, SEED, validate=False)


if __name__ == "__main__":
    sweep = run(readings({"alpha": [0, *ALPHAS, 10], "lam": [min(LAMS)]}), per_class=20, block=5)
    print(accuracy_table(sweep, "param_alpha"))
    runs = []
    for per_class, block in SETTINGS:
        rivals = {
            name: method
            for name, method in paper_methods(per_class).items()
            if method.family in GRAPH_RIVALS
        }
        runs.append(run(readings({"alpha": ALPHAS, "lam": LAMS}) | rivals, per_class, block))
    results = pd.concat(runs)
    print(comparison_table(results))
    print(accuracy_table(runs[-1], "dimension"))
    zero_rows = results.groupby(["method", "per_class", "block", "params"])["zero_rows"].mean()
    print("The greatest share of zero rows:", zero_rows.groupby("method").max()[READINGS], sep="\n")
