"""The paper's ten claims, each with the rule that decides it. The rules predate the recorded run.

A rule is a list of checks. A claim holds if all pass, does not hold if no main check passes, and
otherwise holds in part. "A beats B" means that the paired 95% interval of A − B lies above zero.
Accuracy is the paper's own measure, the best mean over the grid.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from jsrdr.experiments import evidence
from jsrdr.experiments.grids import DESCENT, GRAPH_RIVALS, READINGS, SOLVERS, label
from jsrdr.experiments.protocol import HEAVY_BLOCK, Protocol
from jsrdr.experiments.summary import best_rows, compare

# Twenty paired trials detect differences too small to call "poor" or "a fall". In points.
NOTICEABLE = 1.0
# A projection that keeps more than nine pixels in ten is not sparse.
SPARSE = 0.1
# "Converges" allows one fit in twenty to fail.
NEARLY_ALL = 0.95
# "Robust" allows occlusion to cost a tenth of the accuracy on clean images.
KEPT = 0.9


class Check(NamedTuple):
    """One comparison. A side check can stop a claim from holding, but cannot carry it."""

    check: str
    evidence: str
    passed: bool
    main: bool = True


@dataclass
class Case:
    """One solver under one reading of the graph, on one data set's results."""

    results: pd.DataFrame
    protocol: Protocol
    solver: str
    reading: str

    def name(self, method: str, variant: str = "") -> str:
        return label(method, variant, "supervised" if method == "SAIR" else self.reading)

    def rows(self, method: str, size: int, variant: str = "", block: int = -1) -> pd.DataFrame:
        block = self.protocol.block if block < 0 else block
        return evidence.select(self.results, size, block, self.name(method, variant))

    def best(self, method: str, size: int, variant: str = "", block: int = -1) -> pd.DataFrame:
        return best_rows(self.rows(method, size, variant, block))

    def by_dimension(self, method: str) -> list[pd.DataFrame]:
        curve = evidence.dimension_curve(self.results, self.protocol, self.name(method))
        return [rows for _, rows in curve.groupby("dimension")]

    def finished_fits(self) -> pd.DataFrame:
        """A row a fit. Descent stops early by default, so its long run stands for it."""
        if self.solver == DESCENT:
            rows = self.rows(DESCENT, self.protocol.ablation_size, "converged")
        else:
            rows = pd.concat([self.rows(self.solver, size) for size in self.protocol.sizes])
        return rows.dropna(subset="rounds")


def _beats(text: str, first: pd.DataFrame, second: pd.DataFrame, by: float = 0.0) -> Check:
    difference = compare(first, second)
    return Check(text, str(difference), bool(difference.low > by))


def _top(candidates: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return max(candidates, key=lambda rows: round(rows["accuracy"].mean(), 9))


def _who(rows: pd.DataFrame) -> str:
    return str(rows["method"].iloc[0]).removesuffix(READINGS["unsupervised"])


def _keeps_rising(text: str, curve: list[pd.DataFrame], main: bool) -> Check:
    difference = compare(curve[-1], _top(curve[:-1] or curve))
    return Check(text, str(difference), bool(difference.high >= 0), main)


def _alpha(case: Case) -> Iterator[Check]:
    """In Figure 1, the best inner α beats α = 0 by more than one point. Side check: it beats the
    largest α by as much."""
    curve = evidence.alpha_curve(case.results, case.protocol, case.solver, case.reading)
    first, *inner, last = (rows for _, rows in curve.groupby("alpha"))
    peak = _top(inner or [last])
    for end in first, last:
        text = f"α = {peak['alpha'].iloc[0]:g} against α = {end['alpha'].iloc[0]:g}"
        yield _beats(text, peak, end, NOTICEABLE)._replace(main=end is first)


def _highest_dimension(case: Case) -> Iterator[Check]:
    """In Figure 2, no lower dimension beats its highest, where it beats the best graph rival and
    SAIR. Side check: the best graph rival beats it at the lowest."""
    own = case.by_dimension(case.solver)
    rivals = [case.by_dimension(name) for name in GRAPH_RIVALS]
    yield _keeps_rising("its highest dimension against its best lower one", own, main=True)
    for high in _top(curve[-1] for curve in rivals), case.by_dimension("SAIR")[-1]:
        yield _beats(f"against {_who(high)} at the highest dimension", own[-1], high)
    low = _top(curve[0] for curve in rivals)
    yield _beats(f"{_who(low)} against it at the lowest", low, own[0])._replace(main=False)


def _fssl_falls(case: Case) -> Iterator[Check]:
    """In Figure 2, FSSL at a lower dimension beats FSSL at the highest. Side checks: that is so
    for no other method."""
    *lower, highest = case.by_dimension("FSSL")
    yield _beats(
        "FSSL's best lower dimension against its highest", _top(lower or [highest]), highest
    )
    for name in case.solver, "RDR", "LPP", "SAIR":
        text = f"{name}'s highest dimension against its best lower one"
        yield _keeps_rising(text, case.by_dimension(name), main=False)


def _most_accurate(case: Case) -> Iterator[Check]:
    """It beats the best graph rival, and SAIR, at each training size. Side check: its standard
    deviation, averaged over the sizes, is at most the median of the other four's."""
    spreads = []
    for size in case.protocol.sizes:
        rows = [case.best(name, size) for name in (case.solver, *GRAPH_RIVALS, "SAIR")]
        spreads.append([100 * part["accuracy"].std() for part in rows])
        own, *rivals, sair = rows
        for rival in _top(rivals), sair:
            yield _beats(f"against {_who(rival)} at {size} a person", own, rival)
    spread, *others = np.mean(spreads, axis=0)
    usual = np.median(others)
    text = "standard deviation against the others' median"
    yield Check(text, f"{spread:.2f} against {usual:.2f}", bool(spread <= usual), main=False)


def _l1_graph_wins(case: Case) -> Iterator[Check]:
    """Each of the four graph methods on the L1 graph beats itself on the kNN graph."""
    for name in case.solver, *GRAPH_RIVALS:
        l1, knn = evidence.graph_pair(case.results, case.protocol, name, case.reading)
        yield _beats(f"L1 against kNN under {name}", l1, knn)


def _beats_rdr(case: Case) -> Iterator[Check]:
    """It beats RDR at each training size."""
    for size in case.protocol.sizes:
        own, rdr = case.best(case.solver, size), case.best("RDR", size)
        yield _beats(f"against RDR at {size} a person", own, rdr)


def _sair_trails(case: Case) -> Iterator[Check]:
    """It beats SAIR, and so does RDR, at each training size. SAIR always has the labels."""
    for name in case.solver, "RDR":
        for size in case.protocol.sizes:
            text = f"{name} against SAIR at {size} a person"
            yield _beats(text, case.best(name, size), case.best("SAIR", size))


def _row_sparse(case: Case) -> Iterator[Check]:
    """A tenth of Q's rows are zero (under 1e-3 of the longest) at the most accurate grid point,
    and at the sparsest one."""
    size = case.protocol.figure_size
    fits = case.rows(case.solver, size).dropna(subset="zero_rows")
    chosen = fits[fits["params"] == best_rows(case.rows(case.solver, size))["params"].iloc[0]]
    sparsest = case.finished_fits().groupby(["per_class", "params"])["zero_rows"].mean().max()
    for where, share in ("most accurate", chosen["zero_rows"].mean()), ("sparsest", sparsest):
        yield Check(f"zero rows at the {where} point", f"{share:.0%}", bool(share >= SPARSE))


def _converges(case: Case) -> Iterator[Check]:
    """95% of the fits meet the stopping rule within the allowed rounds, and in 95% J never
    rises."""
    fits = case.finished_fits()
    for text, good in (
        ("meet the stopping rule", fits["converged"]),
        ("never raise J", fits["rises"] == 0),
    ):
        share = good.mean()
        yield Check(f"fits that {text}", f"{share:.0%} of {len(fits)}", bool(share >= NEARLY_ALL))


def _robust(case: Case) -> Iterator[Check]:
    """Under 10 × 10 blocks it keeps 90% of its accuracy on clean images, keeps more than the
    graph rivals do on average, and beats itself with the squared loss."""
    size = case.protocol.ablation_size

    def kept(name: str) -> pd.DataFrame:
        clean, hidden = (
            case.best(name, size, "fixed", block).set_index("trial")["accuracy"]
            for block in (0, HEAVY_BLOCK)
        )
        return (hidden / clean).reset_index()

    own = kept(case.solver)
    share = own["accuracy"].mean()
    yield Check("share of clean accuracy kept", f"{share:.0%}", bool(share >= KEPT))
    yield _beats(
        "that share against the graph rivals' mean", own, pd.concat(map(kept, GRAPH_RIVALS))
    )
    losses = (case.best(case.solver, size, v, HEAVY_BLOCK) for v in ("fixed", "squared loss"))
    yield _beats("L2,1 loss against squared loss", next(losses), next(losses))


CLAIMS: dict[str, Callable[[Case], Iterator[Check]]] = {
    "α = 0 recognises poorly; accuracy rises with α, then falls": _alpha,
    "L1G-JSRDR is best at the highest dimension, weak at low ones": _highest_dimension,
    "FSSL peaks and falls with dimension; the others keep rising": _fssl_falls,
    "L1G-JSRDR is the most accurate of the five, and stable": _most_accurate,
    "The L1 graph beats the kNN graph": _l1_graph_wins,
    "L1G-JSRDR beats RDR": _beats_rdr,
    "SAIR trails both": _sair_trails,
    "Q is row-sparse": _row_sparse,
    "The iteration converges": _converges,
    "The method is robust to occlusion": _robust,
}


def verdict(checks: list[Check]) -> str:
    """What a claim's checks add up to."""
    if all(check.passed for check in checks):
        return "holds"
    return "holds in part" if any(c.passed and c.main for c in checks) else "does not hold"


def judge(
    results: pd.DataFrame, protocol: Protocol, solvers: Sequence[str] = SOLVERS
) -> pd.DataFrame:
    """Every check of every claim, for each solver and reading, from all sections' results."""
    if results["trial"].nunique() < 2:
        raise ValueError("A confidence interval needs two trials or more.")
    rows = []
    for number, (claim, rule) in enumerate(CLAIMS.items(), 1):
        for solver in solvers:
            for reading in READINGS:
                checks = list(rule(Case(results, protocol, solver, reading)))
                about = {"number": number, "claim": claim, "solver": solver, "reading": reading}
                rows += [about | {"verdict": verdict(checks)} | c._asdict() for c in checks]
    return pd.DataFrame(rows)
