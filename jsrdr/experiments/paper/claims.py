"""The paper's claims, and the rules that test them. "It" is L1G-JSRDR, with the paper's solver.

A rule takes one study's rows, without labels or with them, and yields the differences that its
claims need to be above zero. Accuracy is the paper's measure: the best mean over a method's grid.
"""

from collections.abc import Iterator, Sequence

import pandas as pd

from jsrdr.experiments.paper.grids import GRAPH_RIVALS, PAPER, THE_FIVE
from jsrdr.experiments.paper.verdicts import Check, Claim
from jsrdr.experiments.protocol import HEAVY_BLOCK
from jsrdr.experiments.reporting.statistics import Interval, compare
from jsrdr.experiments.reporting.summary import best_rows

RISES_THEN_FALLS = Claim(1, "3.2", "Accuracy rises from α = 0, then falls")
BEST_AT_THE_TOP = Claim(2, "3.3.1", "It is best at its highest dimension, and weak at low ones")
FSSL_FALLS = Claim(3, "3.3.1", "FSSL peaks and falls with dimension; the others keep rising")
MOST_ACCURATE = Claim(4, "3.3.2", "It is the most accurate of the five")
BEATS_KNN = Claim(5, "3.3.2", "It beats RDR, FSSL and LPP")
BEATS_RDR = Claim(6, "3.3.2", "It beats RDR")
SAIR_TRAILS = Claim(7, "3.3.2", "SAIR trails it and RDR")
ROW_SPARSE = Claim(8, "2, 3.3.2", "Its projection drops pixels")
DIRECTIONS = Claim(9, "2", "It gives at least as many features as there are people")
ROBUST = Claim(10, "3.3.1, 4", "It is robust to occlusion")
STABLE = Claim(11, "3.3.2", "It varies less between trials than its rivals")
GRAPH_IS_WHY = Claim(12, "3.3.2", "The L1 graph is why it does well")
LOSS_IS_WHY = Claim(13, "3.3.1", "Its unsquared loss is why it is robust")


def alpha_rule(rows: pd.DataFrame) -> Iterator[Check]:
    """Claim 1: the best α inside the sweep beats both ends of it."""
    points = _curve(_of(rows, PAPER), "param_alpha")
    peak = _most_accurate(points[1:-1] or points)
    for end in points[0], points[-1]:
        wording = f"{{:+.1f}} for its best α over α = {end['param_alpha'].iloc[0]:g}"
        yield Check(RISES_THEN_FALLS, compare(peak, end), wording)


def dimension_rule(rows: pd.DataFrame) -> Iterator[Check]:
    """Claims 2 and 3, each about a method's own curve. The peak is the best lower dimension."""
    for name in THE_FIVE:
        points = _curve(_of(rows, name), "dimension")
        lowest, peak, highest = points[0], _most_accurate(points[:-1] or points), points[-1]
        rise = compare(highest, peak)
        if name == PAPER:
            yield Check(BEST_AT_THE_TOP, rise, "{:+.1f} over its best lower dimension")
            yield Check(BEST_AT_THE_TOP, compare(highest, lowest), "{:+.1f} over its lowest")
        elif name == "FSSL":
            wording = "{:+.1f} for FSSL's best lower dimension over its highest"
            yield Check(FSSL_FALLS, compare(peak, highest), wording)
        else:
            wording = f"{{:+.1f}} for {name}'s highest dimension over its best lower one"
            yield Check(FSSL_FALLS, rise, wording)


def ranking_rule(rows: pd.DataFrame) -> Iterator[Check]:
    """Claims 4 to 7, each at every training size, and claim 11 over all sizes."""
    for per_class, part in rows.groupby("per_class"):
        at = f"at {per_class} a person"
        for claim, rivals in [
            (MOST_ACCURATE, [*GRAPH_RIVALS, "SAIR"]),
            (BEATS_KNN, GRAPH_RIVALS),
            (BEATS_RDR, ["RDR"]),
            (SAIR_TRAILS, ["SAIR"]),
        ]:
            difference, rival = lead(part, rivals)
            yield Check(claim, difference, f"{{:+.1f}} against {rival} {at}")
        difference = compare(best_rows(_of(part, "RDR")), best_rows(_of(part, "SAIR")))
        yield Check(SAIR_TRAILS, difference, f"{{:+.1f}} for RDR against SAIR {at}")

    # A method's spread in a trial is how far it lies from its own mean.
    best = best_rows(_of(rows, *THE_FIVE))
    means = best.groupby(["method", "per_class"])["accuracy"].transform("mean")
    spread = best.assign(spread=(best["accuracy"] - means).abs())
    spread = spread.pivot_table("spread", "trial", "method")
    steadier = _paired(spread.drop(columns=PAPER).mean(axis=1), spread[PAPER])
    yield Check(STABLE, steadier, "{:+.1f} for their mean deviation over its own")


def lead(rows: pd.DataFrame, rivals: Sequence[str] = GRAPH_RIVALS) -> tuple[Interval, str]:
    """Its accuracy less that of the best of these rivals in one setting, and that rival's name."""
    rival = _most_accurate([best_rows(_of(rows, name)) for name in rivals])
    return compare(best_rows(_of(rows, PAPER)), rival), rival["method"].iloc[0]


def sparsity_rule(rows: pd.DataFrame) -> Iterator[Check]:
    """Claim 8: at the sparsest point of its grid, Q has zero rows in every trial."""
    fits = _of(rows, PAPER)
    percent = 100 * fits.pivot_table("zero_rows", "trial", "params")
    sparsest = percent[percent.mean().idxmax()]
    most_accurate = percent[best_rows(fits)["params"].iloc[0]].mean()
    wording = f"{{:.0f}}% at its sparsest setting, {most_accurate:.0f}% at its most accurate"
    yield Check(ROW_SPARSE, _range(sparsest), wording)


def directions_rule(rows: pd.DataFrame) -> Iterator[Check]:
    """Claim 9: in every trial it uses more directions than SAIR, which has one fewer than c."""
    extra = _of(rows, PAPER)["dimension"] - _of(rows, "SAIR")["dimension"].max()
    yield Check(DIRECTIONS, _range(extra), "{:+.0f} features over SAIR")


def robustness_rule(rows: pd.DataFrame) -> Iterator[Check]:
    """Claim 10: under the large block it keeps more of its clean accuracy than its graph rivals."""
    best = best_rows(_of(rows, PAPER, *GRAPH_RIVALS))
    accuracy = best.pivot_table("accuracy", "trial", ["block", "method"])
    kept = accuracy[HEAVY_BLOCK] / accuracy[0]
    difference = _paired(kept[PAPER], kept[list(GRAPH_RIVALS)].mean(axis=1))
    yield Check(ROBUST, difference, "{:+.1f} in the share of clean accuracy kept")


def causes_rule(rows: pd.DataFrame) -> Iterator[Check]:
    """Claims 12 and 13: it beats itself on the kNN graph, and with a squared loss."""
    fits = _of(rows, PAPER)
    for claim, variant, wording in [
        (GRAPH_IS_WHY, "other graph", "{:+.1f} over itself on the kNN graph"),
        (LOSS_IS_WHY, "squared loss", "{:+.1f} over itself with a squared loss"),
    ]:
        other = fits[fits["variant"] == variant]
        own = fits[(fits["variant"] == "own graph") & fits["block"].isin(other["block"])]
        yield Check(claim, compare(best_rows(own), best_rows(other)), wording)


def explanations_rule(rows: pd.DataFrame) -> Iterator[Check]:
    """The four rules above, each on its part of notebook 09's rows."""
    own, counted = (rows[rows["variant"] == name] for name in ("own graph", "directions"))
    yield from sparsity_rule(own[own["block"].isin(counted["block"])])
    yield from directions_rule(counted)
    yield from robustness_rule(own)
    yield from causes_rule(rows)


def _of(rows: pd.DataFrame, *names: str) -> pd.DataFrame:
    """These methods' rows. A verdict without one of them would be on another claim."""
    if missing := set(names) - set(rows["method"]):
        raise ValueError(f"The claim cannot be judged: these rows lack {min(missing)}.")
    return rows[rows["method"].isin(names)]


def _curve(rows: pd.DataFrame, column: str) -> list[pd.DataFrame]:
    """One method's best rows at each rising value of the column."""
    return [point for _, point in best_rows(rows, by=column).groupby(column)]


def _most_accurate(candidates: list[pd.DataFrame]) -> pd.DataFrame:
    return max(candidates, key=lambda rows: round(rows["accuracy"].mean(), 9))


def _paired(first: pd.Series, second: pd.Series) -> Interval:
    """`compare` for two figures that are derived from accuracies, each indexed by trial."""
    return compare(first.reset_index(name="accuracy"), second.reset_index(name="accuracy"))


def _range(values: pd.Series) -> Interval:
    """For a claim about every fit, the interval is from the least value to the greatest."""
    return Interval(values.mean(), values.min(), values.max())
