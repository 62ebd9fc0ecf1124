"""Timings beside the peers, as Markdown tables. Name sections to run only those.

Run it on an idle machine. It needs Yale B and ORL, which it finds or downloads.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import workloads
from PIL import Image
from scipy import sparse
from scipy.optimize import linprog
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import jsrdr
from jsrdr.experiments.timing import best_time, time_graph
from jsrdr.graphs import unit_rows
from jsrdr.graphs.lasso.spams import spams_codes
from jsrdr.numerics.threads import serial_blas, thread_count


def seconds(call, repeats=7):
    return best_time(call, repeats)[0]


def duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def versus(ours, peer, target):
    missed = ", missed" if target and peer / ours < target else ""
    return duration(ours), duration(peer), f"{peer / ours:.1f}", f"{target or ''}{missed}"


def graph():
    yield "Graph", "Penalty", "jsrdr", "SPAMS", "Ratio", "Target", "To float32", "Over the bound"
    for name, load, penalty, target in workloads.GRAPHS:
        t = time_graph(load(), penalty)
        if t["excess"] > 1e-5:
            raise RuntimeError(f"{name}: an objective is {t['excess']:.1e} above SPAMS's.")
        ours, spams, *verdict = versus(t["ours"], t["spams"], target)
        yield (
            f"{name}, {t['samples']} × {t['pixels']}",
            penalty,
            ours,
            f"{spams}, {t['precision']}",
            *verdict,
            f"{t['spams_float32'] / t['ours']:.1f}",
            f"{t['ours'] / t['bound']:.1f}",
        )


def highs_seconds(X):
    """The whole exact graph by HiGHS, from three rows, in the faster of two formulations.

    It is credited with a perfect speed-up on all cores.
    """
    primal = dual = 0.0
    for i in np.linspace(0, len(X) - 1, 3, dtype=int):
        others = np.delete(X, i, axis=0)
        B = sparse.hstack([others.T, sparse.eye_array(X.shape[1])])
        solve = partial(linprog, np.ones(2 * B.shape[1]), A_eq=sparse.hstack([B, -B]), b_eq=X[i])
        primal += seconds(solve, 1)
        limits = np.vstack([others, -others])
        dual += seconds(partial(linprog, -X[i], limits, np.ones(len(limits)), bounds=(-1, 1)), 1)
    return min(primal, dual) / 3 * len(X) / thread_count(None)


def fits():
    yield "Work, on 760 × 1024 Yale B faces", "Peer", "jsrdr", "Peer's time", "Ratio", "Target"
    X, y = workloads.yale()
    unit = unit_rows(X)
    jsrdr.l1_graph(X[:20], penalty=0)
    exact = seconds(lambda: jsrdr.l1_graph(X, penalty=0))
    yield "Graph at penalty 0", "HiGHS", *versus(exact, highs_seconds(unit), 50)

    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
    peer = seconds(lambda: lda.fit(unit, y))
    for method in jsrdr.L1GJSRDR, jsrdr.RDR, jsrdr.FSSL, jsrdr.LPP, jsrdr.SAIR:
        ours, target = seconds(partial(method().fit, X, y)), 3 if method is jsrdr.L1GJSRDR else 1
        yield f"`{method.__name__}().fit`", "LDA", *versus(ours, peer, target)

    model = jsrdr.RobustFaceClassifier((32, 32))
    search = GridSearchCV(lda, {"shrinkage": [0.001, 0.01, 0.03, 0.1, 0.3, 0.6]}, cv=3)
    times = seconds(lambda: model.fit(X, y)), seconds(lambda: search.fit(unit, y))
    yield "`RobustFaceClassifier().fit`", "LDA, 6 settings × 3 folds", *versus(*times, 1)
    new = workloads.yale("test")[0]
    atoms, targets = unit.astype(np.float32), unit_rows(new).astype(np.float32)
    ours, threads = seconds(lambda: model.predict(new)), thread_count(None)
    with serial_blas():
        peer = seconds(lambda: spams_codes(atoms, targets, None, 0.01, threads))
    yield f"Its `predict`, {len(new)} images", "SPAMS coding, float32", *versus(ours, peer, 1)


def measure(load, labelled, components):
    """Seconds and peak bytes of a graph or a fit. It runs in a process of its own."""
    X, y = load()
    jsrdr.L1GJSRDR().fit(X[:40, :64], np.arange(40) % 2)
    start = time.perf_counter()
    jsrdr.L1GJSRDR(components).fit(X, y) if labelled else jsrdr.l1_graph(X)
    elapsed, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return X.shape, elapsed, peak * (1 if sys.platform == "darwin" else 1024)


def growth():
    yield "Samples", "Default fit", "Peak memory", "Graph without labels", "Peak memory"
    for name, load, components in [
        ("Generated", partial(workloads.generated, 38, 20), None),
        ("Ten times the samples", partial(workloads.generated, 38, 200), None),
        ("Ten times the pixels", partial(workloads.generated, 38, 20, 101), None),
        ("500 classes, 100 components", partial(workloads.generated, 500, 40), 100),
        ("`CroppedYale`", workloads.cropped_yale, None),
    ]:
        cells = []
        try:
            for labelled in True, False:
                with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
                    (n, m), elapsed, peak = pool.submit(
                        measure, load, labelled, components
                    ).result()
                cells += [duration(elapsed), f"{peak / 1e9:.2f} GB"]
        except FileNotFoundError:
            yield name, "not found"
        else:
            yield f"{name}, {n:,} × {m:,}", *cells


def in_new_python(statement, setup="", **environment):
    code = f"import time; {setup}\nt = time.perf_counter(); {statement}\n"
    command = [sys.executable, "-c", code + "print(time.perf_counter() - t)"]
    return float(subprocess.check_output(command, env=os.environ | environment))


def interfaces():
    yield "Interface", "Time"
    yield "`import jsrdr`", duration(min(in_new_python("import jsrdr") for _ in range(3)))
    own = in_new_python("import jsrdr", "import sklearn.base, sklearn.utils.validation")
    yield "The part of that which is not scikit-learn's", duration(own)
    setup = "import jsrdr; f = jsrdr.load_dataset('synthetic')"
    with tempfile.TemporaryDirectory() as cache:
        for title in "First fit after installing, which compiles", "First fit in a later process":
            elapsed = in_new_python("jsrdr.L1GJSRDR().fit(f.X, f.y)", setup, NUMBA_CACHE_DIR=cache)
            yield title, duration(elapsed)

    X, y = workloads.yale()
    model, many = jsrdr.L1GJSRDR().fit(X, y), np.resize(X, (100_000, X.shape[1]))
    yield "`transform`, one image", duration(seconds(lambda: model.transform(X[:1])))
    yield "`transform`, 100,000 images", duration(seconds(lambda: model.transform(many)))
    classifier = jsrdr.RobustFaceClassifier((32, 32)).fit(X, y)
    elapsed = seconds(lambda: classifier.predict(X[:1]))
    yield "`RobustFaceClassifier.predict`, one image", duration(elapsed)

    pipeline = make_pipeline(model, KNeighborsClassifier(1))
    for jobs in 1, 2:
        search = GridSearchCV(pipeline, {"l1gjsrdr__alpha": [0.01, 0.1, 1]}, n_jobs=jobs).fit(X, y)
        yield (
            f"`GridSearchCV(n_jobs={jobs})`, 16 fits",
            duration(seconds(partial(search.fit, X, y))),
        )

    with tempfile.TemporaryDirectory() as folder:
        for k, image in enumerate(many[:4000].reshape(-1, 32, 32).astype(np.uint8)):
            (person := Path(folder, f"s{k % 40}")).mkdir(exist_ok=True)
            Image.fromarray(image).resize((92, 112)).save(person / f"{k}.png")
        elapsed = seconds(lambda: jsrdr.load_dataset(folder))
        yield "`load_dataset`, 4,000 PNG files of 112 × 92", duration(elapsed)


SECTIONS = {section.__name__: section for section in (graph, fits, growth, interfaces)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"The sections are {', '.join(SECTIONS)}, not {min(unknown)}.")
    for name in sys.argv[1:] or SECTIONS:
        for number, cells in enumerate(SECTIONS[name]()):
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            if number == 0:
                print("| --- " * len(cells) + "|")
        print()
