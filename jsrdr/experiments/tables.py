"""The tables, as data frames of text. `digits` is the number of decimals of a percentage."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from jsrdr.experiments import evidence
from jsrdr.experiments.claims import CLAIMS, judge
from jsrdr.experiments.grids import DESCENT, PAPER, READINGS, SOLVERS, VARIANTS, label
from jsrdr.experiments.markup import captioned
from jsrdr.experiments.protocol import HEAVY_BLOCK, Protocol
from jsrdr.experiments.results import SETTING
from jsrdr.experiments.summary import best_rows, compare, summarise

DIFFERENCES = "Differences are paired, in points, with 95% intervals."


def accuracy_table(results: pd.DataFrame, digits: int = 1) -> pd.DataFrame:
    """The paper's Tables 1 and 2, of any results: a row a method and two columns a setting."""
    summary = summarise(results[results["method"].isin(evidence.main_methods(results))])
    varying = [column for column in SETTING if summary[column].nunique() > 1]
    rows: dict[str, dict[str, str]] = {}
    for row in summary.sort_values(SETTING, kind="stable").to_dict("records"):
        heads = (f"{row[c]} a person" if c == "per_class" else f"{c} {row[c]}" for c in varying)
        head = ", ".join(heads) or "Accuracy"
        cells = rows.setdefault(row["method"], {"Method": row["method"]})
        best = _spread(row["best"], row["best_sd"], digits)
        cells[f"{head}: best"] = f"{best} ({row['dimension']})"
        cells[f"{head}: validated"] = _spread(row["validated"], row["validated_sd"], digits)
        if row["trials"] < summary["trials"].max():
            cells[f"{head}: best"] += f", {row['trials']} trials"
    return captioned(
        rows.values(),
        f"Accuracy in percent, mean ± standard deviation of {summary['trials'].max()} trials. "
        "Best: the paper's figure, the best mean over the grid, with its dimension. Validated: "
        "parameters and dimension picked on training images alone. The descent solver is ours.",
    )


def size_table(results: pd.DataFrame, p: Protocol, digits: int = 1) -> pd.DataFrame:
    """Section 3.3.2: `accuracy_table` at the protocol's training sizes."""
    rows = pd.concat([evidence.select(results, size, p.block) for size in p.sizes])
    table = accuracy_table(rows, digits)
    table.attrs["caption"] = f"{p.describe(block=p.block)}. {table.attrs['caption']}"
    return table


def alpha_table(results: pd.DataFrame, p: Protocol, digits: int = 1) -> pd.DataFrame:
    """The numbers of Figure 1."""
    curves = [evidence.alpha_curve(results, p, s, reading) for reading in READINGS for s in SOLVERS]
    about = f"{p.describe(p.figure_size, p.block)}; the best λ at each α"
    return _curve_table(curves, "alpha", "α = {:g}", about, digits)


def dimension_table(results: pd.DataFrame, p: Protocol, digits: int = 1) -> pd.DataFrame:
    """The numbers of Figure 2."""
    names = evidence.main_methods(evidence.select(results, p.figure_size, p.dimension_block))
    curves = [evidence.dimension_curve(results, p, name) for name in names]
    about = p.describe(p.figure_size, p.dimension_block)
    return _curve_table(curves, "dimension", "d = {:g}", about, digits)


def block_table(results: pd.DataFrame, p: Protocol, digits: int = 1) -> pd.DataFrame:
    """The numbers of accuracy against block size."""
    curves = evidence.block_curves(results, p).values()
    about = f"{p.describe(p.ablation_size)}; each method at one grid point"
    return _curve_table(curves, "block", "{0:g} × {0:g}", about, digits)


def graph_table(results: pd.DataFrame, p: Protocol, digits: int = 1) -> pd.DataFrame:
    """Each graph under each method."""
    rows = []
    for reading in READINGS:
        for name in VARIANTS["other graph"]:
            l1, knn = evidence.graph_pair(results, p, name, reading)
            rows.append(_versus(label(name, "", reading), digits, {"L1": l1, "kNN": knn}))
    about = p.describe(p.ablation_size, p.block)
    return captioned(rows, f"{about}. Best mean accuracy in percent on each graph. {DIFFERENCES}")


def overlap_table(results: pd.DataFrame, p: Protocol) -> pd.DataFrame:
    """How far the two graphs agree, and how much of each joins images of one person."""
    rows = []
    for reading in READINGS:
        l1, knn = (
            evidence.select(results, p.ablation_size, p.block, label(name, "", reading))
            for name in (DESCENT, "RDR")
        )
        knn = knn[evidence.parameter(knn, "n_neighbors") == 5]
        rows.append(
            {
                "Reading": reading,
                "Edges in both, of those in either": f"{l1['overlap'].mean():.0%}",
                "L1 weight within a person": f"{l1['own_class'].mean():.0%}",
                "kNN weight within a person": f"{knn['own_class'].mean():.0%}",
            }
        )
    return captioned(rows, f"{p.describe(p.ablation_size, p.block)}. The kNN graph has k = 5.")


def loss_table(results: pd.DataFrame, p: Protocol, digits: int = 1) -> pd.DataFrame:
    """The loss with and without reweighting."""
    setting = evidence.select(results, p.ablation_size, HEAVY_BLOCK)
    rows = [
        _versus(name, digits, {"L2,1": best_rows(usual), "Squared": best_rows(changed)})
        for name, usual, changed in evidence.against_fixed(setting, "squared loss")
    ]
    about = p.describe(p.ablation_size, HEAVY_BLOCK)
    return captioned(rows, f"{about}. Accuracy in percent under each loss. {DIFFERENCES}")


def refit_table(results: pd.DataFrame, p: Protocol) -> pd.DataFrame:
    """Refitting at each dimension against keeping the first columns of one fit."""
    setting = evidence.select(results, p.ablation_size, p.block)
    pairs = list(evidence.against_fixed(setting, "refitted"))
    pairs += [(name, b, a) for name, a, b in evidence.against_fixed(setting, "truncated")]
    rows = []
    for name, truncated, refitted in pairs:
        rows.append({"Method": name})
        # At a fit's full width the two are the same fit.
        for k in sorted(set(truncated["dimension"]) & set(refitted["dimension"]))[:-1]:
            gain = compare(*(side[side["dimension"] == k] for side in (refitted, truncated)))
            rows[-1][f"d = {k}"] = str(gain)
    about = p.describe(p.ablation_size, p.block)
    return captioned(rows, f"{about}. Accuracy refitted less accuracy truncated. {DIFFERENCES}")


def convergence_table(results: pd.DataFrame, p: Protocol) -> pd.DataFrame:
    """How the fits ended: the paper's solver at each λ, and ours run to convergence."""
    rows = []
    for reading in READINGS:
        paper = evidence.select(results, p.figure_size, p.block, label(PAPER, "", reading))
        lams = evidence.parameter(paper, "lam")
        groups = {label(PAPER, f"λ = {lam:g}", reading): part for lam, part in paper.groupby(lams)}
        long_run = label(DESCENT, "converged", reading)
        groups[long_run] = evidence.select(results, p.ablation_size, p.block, long_run)
        for name, part in groups.items():
            fits = part.dropna(subset="rounds")
            rows.append(
                {
                    "Method": name,
                    "Rounds": f"{fits['rounds'].mean():.0f}",
                    "Met the stopping rule": f"{fits['converged'].mean():.0%}",
                    "J rose": f"{(fits['rises'] > 0).mean():.0%}",
                    "Zero rows of Q": f"{fits['zero_rows'].mean():.0%}",
                }
            )
    return captioned(
        rows,
        f"{p.describe(p.figure_size, p.block)}. Means over trials and α. The descent solver ran at "
        f"α = 1 and {p.ablation_size} images a person.",
    )


def rule_table() -> pd.DataFrame:
    """Each claim and the rule that decides it."""
    rules = enumerate(CLAIMS.items(), 1)
    rows = ({"Claim": f"{k}. {claim}", "Rule": str(rule.__doc__)} for k, (claim, rule) in rules)
    return captioned(rows, "“It” is L1G-JSRDR.")


def verdict_table(results: pd.DataFrame, p: Protocol) -> pd.DataFrame:
    """A verdict on each claim, for each solver and reading."""
    rows: dict[int, dict[str, str]] = {}
    for row in judge(results, p).to_dict("records"):
        cells = rows.setdefault(row["number"], {"Claim": f"{row['number']}. {row['claim']}"})
        cells[_case(row)] = row["verdict"]
    untested = "" if p.title == "AR" else " AR, the paper's other database, was not tested here."
    return captioned(rows.values(), f"{p.title}, {results['trial'].nunique()} trials.{untested}")


def evidence_table(results: pd.DataFrame, p: Protocol, solver: str = PAPER) -> pd.DataFrame:
    """Each check behind one solver's verdicts, under both readings."""
    columns = {}
    for _, part in judge(results, p, [solver]).groupby("reading", sort=False):
        marks = part["passed"].map({True: " (yes)", False: " (no)"})
        columns["Claim"] = part["number"].astype(str).tolist()
        columns[_case(part.iloc[0])] = (part["check"] + ": " + part["evidence"] + marks).tolist()
    caption = f"{p.title}. Each check, and whether it passed. {DIFFERENCES}"
    return captioned(pd.DataFrame(columns).to_dict("records"), caption)


def _case(row: Any) -> str:
    return f"{'Paper’s' if row['solver'] == PAPER else 'Our'} solver, {row['reading']}"


def _spread(mean: float, sd: float, digits: int) -> str:
    return " ± ".join(f"{100 * value:.{digits}f}" for value in (mean, sd) if pd.notna(value))


def _versus(name: str, digits: int, sides: dict[str, pd.DataFrame]) -> dict[str, str]:
    means = {side: f"{100 * rows['accuracy'].mean():.{digits}f}" for side, rows in sides.items()}
    return {"Method": name, **means, " − ".join(sides): str(compare(*sides.values()))}


def _curve_table(
    curves: Iterable[pd.DataFrame], column: str, head: str, about: str, digits: int
) -> pd.DataFrame:
    points = pd.concat(list(curves))
    values = sorted(points[column].unique())
    rows = []
    for name, curve in points.groupby("method", sort=False):
        means = 100 * curve.groupby(column)["accuracy"].mean()
        cells = {head.format(x): f"{means[x]:.{digits}f}" if x in means else "" for x in values}
        rows.append({"Method": name} | cells)
    return captioned(
        rows, f"{about}. Accuracy in percent, mean of {points['trial'].nunique()} trials."
    )
