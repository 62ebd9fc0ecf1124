"""Times and memory of aligning, repairing and recognising faces, as Markdown tables.

Run it on an idle machine. It needs Yale B, which it finds or downloads.
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pandas as pd
import workloads
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from speed import duration, seconds

from jsrdr import FaceAligner, OcclusionRepair, RobustFaceClassifier
from jsrdr.datasets import find_shape, misalign
from jsrdr.experiments import Table, split_per_class
from jsrdr.graphs import unit_rows

BATCH = 200


def loose(load):
    X, y = load()
    return misalign(X, find_shape(X), workloads.SEED), y


def step_times(X, y, new):
    """Each estimator's fit, and what it then spends on an image, alone and in a batch."""
    for model, use in [
        (FaceAligner(), "transform"),
        (OcclusionRepair(), "transform"),
        (RobustFaceClassifier(), "predict"),
    ]:
        fit = duration(seconds(partial(model.fit, X, y), repeats=1))
        for method in [use, "identify"] if use == "predict" else [use]:
            call = getattr(model, method)
            one = seconds(partial(call, new[:1]), repeats=20)
            each = seconds(partial(call, new), repeats=1) / len(new)
            yield f"{type(model).__name__}.{method}", fit, duration(one), duration(each)


def fit_cost(load):
    """The fit's time, and the peak memory of the whole process."""
    X, y = load()
    elapsed = seconds(partial(RobustFaceClassifier().fit, X, y), repeats=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return X.shape, elapsed, peak * (1 if sys.platform == "darwin" else 1024)


def main():
    rows = []
    for name, (X, y), per_class in [
        ("15 generated faces of 32 × 32, loose", loose(partial(workloads.generated, 5, 43)), 3),
        ("100 of 100 × 100, loose", loose(partial(workloads.generated, 20, 15, 100)), 5),
        ("760 of Yale B, 32 × 32", workloads.yale("all"), 20),
        ("The same, loose", loose(partial(workloads.yale, "all")), 20),
    ]:
        train, test = split_per_class(y, per_class, workloads.SEED)
        new = X[np.random.default_rng(workloads.SEED).permutation(test)[:BATCH]]
        rows += [(name, *row) for row in step_times(X[train], y[train], new)]
    columns = ["Training images", "Step", "fit", "One image", f"Each of {BATCH}"]
    print(Table(pd.DataFrame(rows, columns=columns)))

    X, y = workloads.yale()
    lda = LinearDiscriminantAnalysis(solver="lsqr")
    search = GridSearchCV(lda, {"shrinkage": [0.001, 0.01, 0.03, 0.1, 0.3, 0.6]}, cv=3)
    elapsed = seconds(partial(search.fit, unit_rows(X), y), repeats=1)
    print(f"Shrinkage LDA on Yale B, 6 settings × 3 folds: {duration(elapsed)}")

    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        load = partial(loose, partial(workloads.generated, 38, 200))
        (n, m), elapsed, peak = pool.submit(fit_cost, load).result()
    print(f"The classifier's fit on {n:,} × {m:,}, loose: {duration(elapsed)}, {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
