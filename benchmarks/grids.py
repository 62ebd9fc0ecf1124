"""Do the rivals' fixed grids hold their best points? Searches each one's whole range to see.

It runs on a seed that is never reported, and prints by how many points the best of the grid in
`paper_methods` trails the best of the whole range. Name a folder to keep the rows in it.
"""

import sys
from contextlib import suppress

import pandas as pd

from jsrdr import load_dataset
from jsrdr.experiments import paper_methods, run_experiment, summarise
from jsrdr.methods.fssl import ZeroProjectionError

SEED, TRIALS = 1000, 2
SETTINGS = {
    "yaleb": [(5, 5), (10, 5), (20, 5), (20, 10)],
    "orl": [(3, 5), (5, 5), (7, 5)],
}
RANGES = {
    "alpha": [0.0001, 0.001, 0.01, 0.1, 1.0, 100.0, 10000.0],
    "mu": [5.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 10000.0],
    "variance": [0.3, 0.5, 0.7, 0.9, 0.95, 0.98, 0.99, 1.0],
}
NEIGHBOURS = [1, 2, 5, 10, 40]
# Without labels the search goes on, to these shares of all the training images.
NEIGHBOUR_SHARES = [0.5, 0.85, 0.95, 1.0]
# Each rival's parameter, beside the number of neighbours.
PARAMETERS = {"RDR": "alpha", "FSSL": "mu", "LPP": "variance", "SAIR": "alpha"}


def whole_range(method, per_class, classes):
    """Grids that together cover the range. A μ that is too small fails, so each has its own."""
    rival = type(method.estimator).__name__
    grid = {PARAMETERS[rival]: RANGES[PARAMETERS[rival]]}
    if rival == "SAIR":
        return [grid]
    if method.estimator.supervised:
        neighbours = sorted({min(k, per_class - 1) for k in NEIGHBOURS})
    else:
        neighbours = NEIGHBOURS + [int(share * per_class * classes) for share in NEIGHBOUR_SHARES]
    if rival == "FSSL":
        return [{"mu": [mu], "n_neighbors": [k]} for mu in grid["mu"] for k in neighbours]
    return [grid | {"n_neighbors": neighbours}]


def search(faces, per_class, block, output):
    """Each rival's rows on its fixed grid, and then on each part of its whole range."""
    classes = len(set(faces.y))
    options = {"output": output, "dimensions": [classes, classes + 20], "validate": False}
    for name, method in paper_methods(per_class).items():
        if type(method.estimator).__name__ not in PARAMETERS:
            continue
        for part, grid in enumerate([method.grid, *whole_range(method, per_class, classes)]):
            methods = {f"{name} {part}": method._replace(grid=grid)}
            with suppress(ZeroProjectionError):
                rows = run_experiment(faces, methods, per_class, block, TRIALS, SEED, **options)
                yield summarise(rows).assign(rival=name, fixed=part == 0)


if __name__ == "__main__":
    output = sys.argv[1] if len(sys.argv) > 1 else None
    parts = []
    for name, settings in SETTINGS.items():
        faces = load_dataset(name)
        for per_class, block in settings:
            parts += search(faces, per_class, block, output)
    found = pd.concat(parts)
    layout = {"index": "rival", "columns": ["dataset", "per_class", "block"], "aggfunc": "max"}
    fixed = found[found["fixed"]].pivot_table("best", **layout)
    print((100 * (found.pivot_table("best", **layout) - fixed)).round(1).to_string())
