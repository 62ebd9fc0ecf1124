"""Timings beside the peers, as Markdown tables. Name sections to run only those.

Run it on an idle machine. It needs SPAMS, and Yale B and ORL, which it finds or downloads.
"""

import io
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

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import workloads
from PIL import Image
from scipy import sparse
from scipy.optimize import linprog
from scipy.special import huber
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import jsrdr
from jsrdr.datasets import load_images
from jsrdr.experiments import comparison_table, load_results, paired_tests, plots, run_experiment
from jsrdr.experiments.keeping.storage import ResultFile
from jsrdr.graphs import l1_coefficients, unit_rows
from jsrdr.graphs.lasso.spams import spams_codes
from jsrdr.numerics.threads import serial_blas, thread_count

# A solver must bring every objective within this share of the best known.
ACCURACY = 1e-5


def best_time(call, repeats):
    """The least of some timings, and the call's result. Repeats stop after two seconds."""
    times = []
    while len(times) < repeats and sum(times) < 2:
        time.sleep(0.1)  # lets the threads of whatever ran before stop spinning
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def product_time(n, m, repeats):
    left, right = np.ones((n, m), np.float32), np.ones((m, n), np.float32)
    rows = min(n, 4000)  # a larger product would need gigabytes, and is no faster for each row
    return best_time(lambda: left[:rows] @ right, repeats)[0] * n / rows


def objectives(X, codes, penalty):
    """Each sample's objective. With the best pixel error, its loss is Huber's."""
    return huber(penalty, X - codes @ X).sum(axis=1) + penalty * abs(codes).sum(axis=1)


def time_spams(X, precision, penalty, repeats):
    rows, own, threads = X.astype(precision), np.arange(len(X)), thread_count(None)
    with serial_blas():  # BLAS's threads would fight those of SPAMS
        seconds, codes = best_time(lambda: spams_codes(rows, rows, own, penalty, threads), repeats)
    return seconds, objectives(X, codes.astype(float), penalty)


def time_graph(X, penalty, repeats):
    """Our time, and that of SPAMS in the faster precision that is accurate enough."""
    X = unit_rows(X)
    l1_coefficients(X[:20], penalty=penalty)  # compiles, or loads the compiled code
    seconds, codes = best_time(lambda: l1_coefficients(X, penalty=penalty), repeats)
    ours = objectives(X, codes, penalty)
    single_seconds, single = time_spams(X, "float32", penalty, repeats)
    double_seconds, double = time_spams(X, "float64", penalty, repeats)
    allowed = (1 + ACCURACY) * np.min([ours, single, double], axis=0)
    if (ours > allowed).any():
        raise RuntimeError("One of our codes is worse than that of SPAMS.")
    row = {"jsrdr": seconds, "SPAMS in float32": single_seconds}
    if (single <= allowed).all() and single_seconds < double_seconds:
        return row | {"SPAMS": single_seconds, "precision": "float32"}
    return row | {"SPAMS": double_seconds, "precision": "float64"}


def seconds(call, repeats=5):
    return best_time(call, repeats)[0]


def duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def versus(ours, peer):
    return duration(ours), duration(peer), f"{peer / ours:.1f}"


def graph():
    yield "Graph", "Penalty", "jsrdr", "SPAMS", "Ratio", "SPAMS's precision", "Ratio to float32"
    for name, load, penalty in workloads.GRAPHS:
        X = load()
        times = time_graph(X, penalty, repeats=5)
        yield (
            f"{name}, {len(X):,} × {X.shape[1]:,}",
            penalty,
            *versus(times["jsrdr"], times["SPAMS"]),
            times["precision"],
            f"{times['SPAMS in float32'] / times['jsrdr']:.1f}",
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
    yield "Work, on 760 × 1024 Yale B faces", "Peer", "jsrdr", "Peer's time", "Ratio"
    X, y = workloads.yale()
    unit = unit_rows(X)
    jsrdr.l1_graph(X[:20], penalty=0)
    exact = seconds(lambda: jsrdr.l1_graph(X, penalty=0))
    yield "Graph at penalty 0", "HiGHS", *versus(exact, highs_seconds(unit))

    lda = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.1)
    peer = seconds(lambda: lda.fit(unit, y))
    for method in jsrdr.L1GJSRDR, jsrdr.RDR, jsrdr.FSSL, jsrdr.LPP, jsrdr.SAIR:
        ours = seconds(partial(method().fit, X, y))
        yield f"`{method.__name__}().fit`", "LDA", *versus(ours, peer)


def measure(load, labelled, components):
    """Seconds and peak bytes of a graph or a fit. It runs in a process of its own."""
    X, y = load()
    jsrdr.L1GJSRDR().fit(X[:40, :64], np.arange(40) % 2)
    start = time.perf_counter()
    jsrdr.L1GJSRDR(components).fit(X, y) if labelled else jsrdr.l1_graph(X)
    elapsed, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return X.shape, elapsed, peak * (1 if sys.platform == "darwin" else 1024)


def growth():
    yield (
        "Samples",
        "Default fit",
        "Peak memory",
        "Graph without labels",
        "Peak memory",
        "In products",
    )
    for name, load, components in [
        ("Generated", partial(workloads.generated, 38, 20), None),
        ("Ten times the samples", partial(workloads.generated, 38, 200), None),
        ("Ten times the pixels", partial(workloads.generated, 38, 20, 101), None),
        ("300 classes, 100 components", partial(workloads.generated, 300, 40), 100),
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
            products = elapsed / product_time(n, m, repeats=3)
            yield f"{name}, {n:,} × {m:,}", *cells, f"{products:.1f}"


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
        paths = sorted(Path(folder).glob("*/*.png"))
        for title, some in ("one of them", paths[:1]), ("all of them", paths):
            elapsed = seconds(partial(load_images, some, size=(32, 32)), repeats=2)
            yield f"`load_images`, {title}, resized to 32 × 32", duration(elapsed)


def draw(figure):
    figure.savefig(io.BytesIO(), format="png")
    plt.close(figure)


def experiments():
    faces = jsrdr.load_dataset("yaleb")
    grid = {"alpha": [0.01, 0.1, 1], "graph_penalty": [0.01, 0.1]}
    methods = {"L1G-JSRDR": (jsrdr.L1GJSRDR(), grid), "LPP": jsrdr.LPP()}
    yield "Work", "Time"
    with tempfile.TemporaryDirectory() as folder:
        run = partial(run_experiment, faces, methods, output=folder, progress=False)
        elapsed, rows = best_time(run, repeats=1)
        yield "`run_experiment`, Yale B, 20 trials of 7 fits, one process", duration(elapsed)
        yield "The same again, which checks a trial and reuses the rest", duration(seconds(run, 2))

    # The same rows under other names stand in for a study with many methods.
    renamed = [rows.assign(method=rows["method"] + f" {k}") for k in range(15)]
    for results in rows, pd.concat(renamed, ignore_index=True):
        size = f"{results['method'].nunique()} methods, {len(results):,} rows"
        with tempfile.TemporaryDirectory() as folder:
            file = ResultFile(Path(folder, "results.csv"), shared={})
            file.append(results)
            yield f"`load_results`, {size}", duration(seconds(partial(load_results, folder), 2))
            trial = rows[rows["trial"] == 0].assign(trial=rows["trial"].max() + 1)
            yield f"Appending a trial, {size}", duration(seconds(partial(file.append, trial), 1))
        for report in comparison_table, paired_tests:
            yield f"`{report.__name__}`, {size}", duration(seconds(partial(report, results), 2))
        elapsed = seconds(lambda results=results: draw(plots.accuracy_figure(results)), 2)
        yield f"`accuracy_figure`, drawn, {size}", duration(elapsed)


SECTIONS = {section.__name__: section for section in (graph, fits, growth, interfaces, experiments)}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"The sections are {', '.join(SECTIONS)}, not {min(unknown)}.")
    for name in sys.argv[1:] or SECTIONS:
        for number, cells in enumerate(SECTIONS[name]()):
            print("|", " | ".join(map(str, cells)), "|", flush=True)
            if number == 0:
                print("| --- " * len(cells) + "|")
        print()
