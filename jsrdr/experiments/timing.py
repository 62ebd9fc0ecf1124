"""The L1 graph timed beside SPAMS, at equal accuracy."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from jsrdr.graphs import l1_coefficients, unit_rows
from jsrdr.graphs.lasso.spams import spams_codes
from jsrdr.numerics.threads import serial_blas, thread_count

# How far above the best known objective a sample's may be, for either solver.
ACCURACY = 1e-5


def best_time(call: Callable[[], Any], repeats: int = 5, budget: float = 3.0) -> tuple[float, Any]:
    """The least of some timings in seconds, and the result. Slow calls are repeated less."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < budget:
        time.sleep(0.15)  # lets the threads of whatever ran before stop spinning
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def objectives(X: NDArray, C: Any, penalty: float) -> NDArray:
    """Each sample's objective at the codes C, with the best pixel error, for unit-length rows."""
    residual = np.abs(X - C @ X)
    error = np.maximum(residual - penalty, 0)
    return ((residual - error) ** 2).sum(axis=1) / 2 + penalty * (abs(C).sum(1) + error.sum(1))


def time_graph(X: NDArray, penalty: float = 0.01, repeats: int = 5) -> dict[str, Any]:
    """Time both solvers on all cores. SPAMS runs in float32 wherever that is accurate enough.

    `bound` is the time of six float32 gradient products over all samples, and `excess` is how far
    our worst objective lies above that of SPAMS in float64.
    """
    X, threads = unit_rows(X), thread_count(None)
    l1_coefficients(X[:20], penalty=penalty)  # compiles, or loads the compiled code
    ours, C = best_time(lambda: l1_coefficients(X, penalty=penalty), repeats)
    ours_reached = objectives(X, C, penalty)
    single = X.astype(np.float32)
    atoms = single.T.copy()
    bound = 6 * best_time(lambda: single @ atoms, repeats)[0]

    def spams(A: NDArray) -> tuple[float, NDArray]:
        with serial_blas():
            own = np.arange(len(A))
            seconds, codes = best_time(lambda: spams_codes(A, A, own, penalty, threads), repeats)
        return seconds, objectives(X, codes.astype(np.float64), penalty)

    (fast, fast_reached), (slow, reached) = spams(single), spams(X)
    accurate = (fast_reached <= (1 + ACCURACY) * np.minimum(reached, ours_reached)).all()
    return {
        "samples": len(X),
        "pixels": X.shape[1],
        "ours": ours,
        "spams": min(fast, slow) if accurate else slow,
        "precision": "float32" if accurate and fast < slow else "float64",
        "spams_float32": fast,
        "bound": bound,
        "excess": float((ours_reached / reached - 1).max()),
        "support": C.nnz / len(X),
    }


def plot_scaling(by_samples: pd.DataFrame, by_pixels: pd.DataFrame, title: str) -> Figure:
    """Time against the number of samples and of pixels, from rows of `time_graph`."""
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    lines = {
        "spams": ("SPAMS", "#D55E00", "s-"),
        "ours": ("jsrdr", "#0072B2", "o-"),
        "bound": ("six gradient products", "#666666", ":"),
    }
    panels = ((by_samples, "samples", "pixels"), (by_pixels, "pixels", "samples"))
    for axes, (times, varied, fixed) in zip(
        figure.subplots(1, 2, sharey=True), panels, strict=True
    ):
        for column, (label, colour, style) in lines.items():
            axes.loglog(times[varied], times[column], style, color=colour, label=label)
        axes.set_xticks(times[varied], times[varied].astype(str))
        axes.set_xticks([], minor=True)
        axes.set_xlabel(f"{varied.capitalize()} (at {times[fixed].iloc[0]} {fixed})")
    figure.axes[0].set_ylabel("Time for the whole graph (s)")
    figure.axes[0].legend(frameon=False)
    figure.suptitle(title, parse_math=False)
    return figure
