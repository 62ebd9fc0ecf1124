"""Each claim's rule on a few rows that were worked by hand, and how checks become verdicts."""

import numpy as np
import pandas as pd
import pytest

from jsrdr.experiments.keeping.results import TYPES, as_rows, with_parameters
from jsrdr.experiments.paper import claims, selection
from jsrdr.experiments.paper.grids import PAPER
from jsrdr.experiments.paper.verdicts import Check, Claim, judge, verdict_table
from jsrdr.experiments.protocol import protocol_for
from jsrdr.experiments.reporting.statistics import Interval

BLANK = {column: 0 for column, kind in TYPES.items() if kind in (int, float)}
BLANK |= {"dataset": "orl", "per_class": 5, "block": 5, "occlude_training": True, "dimension": 9}


def rows_of(*fits):
    """Three trials of each (method, percent, other columns). One percent is the middle trial's.

    The other two lie either side of it by a thousandth of it, so that differences have a variance.
    """
    records = []
    for method, percent, columns in fits:
        trials = percent if isinstance(percent, list) else percent * np.array([0.999, 1, 1.001])
        for trial, value in enumerate(trials):
            own = {"method": method, "family": method, "trial": trial, "accuracy": value / 100}
            records.append(BLANK | own | columns)
    return with_parameters(as_rows(records))


def outcomes(rule, rows):
    return [(check.claim.number, check.outcome(), str(check)) for check in rule(rows)]


def test_the_best_inner_alpha_is_compared_with_each_end():
    curve = {0: 20, 0.01: 50, 0.1: 60, 1: 55, 10: 70}
    fits = [(PAPER, percent, {"params": f"alpha={alpha}"}) for alpha, percent in curve.items()]
    worse_dimension = PAPER, 10, {"params": "alpha=0.1", "dimension": 20}
    assert outcomes(claims.alpha_rule, rows_of(*fits, worse_dimension, ("Other", 99, {}))) == [
        (1, "yes", "+40.0 for its best α over α = 0"),
        (1, "no", "-10.0 for its best α over α = 10"),
    ]


def test_the_highest_dimension_is_compared_with_the_best_lower_one():
    curves = {
        PAPER: [10, 40, 30, 45],
        "RDR": [10, 52, 30, 50],
        "FSSL": [10, 63, 50, 60],
        "LPP": [10, 20, 30, 37],
        "SAIR": [10, 20, 28],
    }
    fits = [
        (name, percent, {"dimension": dimension})
        for name, curve in curves.items()
        for dimension, percent in enumerate(curve, 1)
    ]
    assert outcomes(claims.dimension_rule, rows_of(*fits)) == [
        (2, "yes", "+5.0 over its best lower dimension"),
        (2, "yes", "+35.0 over its lowest"),
        (3, "no", "-2.0 for RDR's highest dimension over its best lower one"),
        (3, "yes", "+3.0 for FSSL's best lower dimension over its highest"),
        (3, "yes", "+7.0 for LPP's highest dimension over its best lower one"),
        (3, "yes", "+8.0 for SAIR's highest dimension over its best lower one"),
    ]


def test_it_is_compared_with_the_best_rival_at_each_size():
    sizes = {
        5: {PAPER: 60, "RDR": 40, "FSSL": 55, "LPP": 30, "SAIR": 70, "PCA": 99},
        10: {PAPER: 80, "RDR": 77, "FSSL": 60, "LPP": 82, "SAIR": 71, "PCA": 99},
    }
    fits = [(name, p, {"per_class": n}) for n, row in sizes.items() for name, p in row.items()]
    untuned = "FSSL", 10, {"per_class": 5, "params": "mu=1"}
    assert outcomes(claims.ranking_rule, rows_of(*fits, untuned))[:-1] == [
        (4, "no", "-10.0 against SAIR at 5 a person"),
        (5, "yes", "+5.0 against FSSL at 5 a person"),
        (6, "yes", "+20.0 against RDR at 5 a person"),
        (7, "no", "-10.0 against SAIR at 5 a person"),
        (7, "no", "-30.0 for RDR against SAIR at 5 a person"),
        (4, "no", "-2.0 against LPP at 10 a person"),
        (5, "no", "-2.0 against LPP at 10 a person"),
        (6, "yes", "+3.0 against RDR at 10 a person"),
        (7, "yes", "+9.0 against SAIR at 10 a person"),
        (7, "yes", "+6.0 for RDR against SAIR at 10 a person"),
    ]


def test_stability_compares_deviations_from_each_methods_own_mean():
    # Its deviations are 1, 1 and 2. The others' are 4, 4, 8 twice and 6, 6, 12 twice.
    fits = {PAPER: [51, 51, 48], "RDR": [14, 14, 2], "FSSL": [84, 84, 72]}
    fits |= {"LPP": [36, 36, 18], "SAIR": [76, 76, 58]}
    *_, check = claims.ranking_rule(rows_of(*[(name, p, {}) for name, p in fits.items()]))
    assert check.claim.number == 11
    assert check.difference.mean == pytest.approx((4 + 4 + 8) / 3)


@pytest.mark.parametrize("missing", [PAPER, "RDR", "FSSL", "LPP", "SAIR"])
@pytest.mark.parametrize("rule", [claims.ranking_rule, claims.dimension_rule])
def test_a_missing_method_is_an_error(rule, missing):
    names = [name for name in (PAPER, "RDR", "FSSL", "LPP", "SAIR") if name != missing]
    with pytest.raises(ValueError, match=f"lack {missing}"):
        list(rule(rows_of(*[(name, 50, {}) for name in names])))


def explanations(zero_rows=0.3, features=58):
    own = {"variant": "own graph"}
    kept = {PAPER: (80, 60), "RDR": (50, 20), "FSSL": (80, 40), "LPP": (50, 45)}
    return rows_of(
        *[(name, clean, own | {"block": 0, "zero_rows": 0.9}) for name, (clean, _) in kept.items()],
        *[(name, heavy, own | {"block": 10}) for name, (_, heavy) in kept.items()],
        (PAPER, 70, own | {"params": "alpha=0.1", "zero_rows": zero_rows / 3}),
        (PAPER, 50, own | {"params": "alpha=1", "zero_rows": zero_rows}),
        (PAPER, 66, {"variant": "other graph"}),
        (PAPER, 63, {"variant": "squared loss", "block": 10}),
        (PAPER, 70, {"variant": "directions", "dimension": features}),
        ("SAIR", 70, {"variant": "directions", "dimension": 37}),
    )


def test_each_explanation_is_judged_on_its_own_rows():
    sparse, directions, robust, *causes = claims.explanations_rule(explanations())
    assert (sparse.outcome(), str(sparse)) == (
        "yes",
        "30% at its sparsest setting, 10% at its most accurate",
    )
    assert (directions.outcome(), str(directions)) == ("yes", "+21 features over SAIR")
    # It keeps 75% of its accuracy, and its rivals 40%, 50% and 90%.
    assert robust.difference.mean == pytest.approx(75 - 60)
    assert [(check.claim.number, check.outcome(), str(check)) for check in causes] == [
        (12, "yes", "+4.0 over itself on the kNN graph"),
        (13, "no", "-3.0 over itself with a squared loss"),
    ]


def test_no_zero_row_and_fewer_features_than_people_fail():
    sparse, directions, *_ = claims.explanations_rule(explanations(zero_rows=0, features=37))
    assert (sparse.outcome(), directions.outcome()) == ("no", "no")


WIN, NARROW_WIN = Interval(9, 8, 10), Interval(0.3, 0.2, 0.4)
LOSS, WIDE, ONE_TRIAL = Interval(-3, -4, -2), Interval(-5, -42, 32), Interval(9, np.nan, np.nan)


@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([WIN, NARROW_WIN, WIN], "yes: +0.3"),
        ([WIN, WIDE], "unclear: -5.0"),
        ([WIN, LOSS, WIDE], "no: -3.0"),
        ([ONE_TRIAL, NARROW_WIN], "unclear: +9.0"),
    ],
)
def test_the_least_favourable_check_decides(differences, expected):
    checks = [Check(Claim(1, "2", "It works"), found, "{:+.1f}") for found in differences]
    assert verdict_table({"Verdict": checks}).frame["Verdict"].tolist() == [expected]


def test_each_claim_has_a_number_of_its_own():
    numbers = [claim.number for claim in vars(claims).values() if isinstance(claim, Claim)]
    assert numbers == list(range(1, 14))


def test_only_a_method_known_to_have_had_no_labels_is_shown_without_them():
    rows = rows_of(
        ("Mine", 50, {"supervised": True}),
        ("Unknown", 50, {"supervised": None}),
        ("Mine (unsupervised)", 50, {"supervised": False}),
        ("SAIR", 50, {"supervised": True}),
        ("Mine, surface", 50, {"supervised": False, "variant": "surface"}),
        ("Other block", 50, {"supervised": False, "block": 10}),
    )
    table = selection.table_rows(rows, protocol_for("orl"))
    shown = table.groupby("labels")["method"].unique().map(list).to_dict()
    assert shown == {"Without labels": ["Mine"], "With labels": ["Mine", "Unknown", "SAIR"]}
    # A rule sees SAIR on both sides, and no other method with labels on the first.
    seen = judge((lambda part: pd.unique(part["method"]).tolist(), table))
    assert seen == {"Without labels": ["Mine", "SAIR"], "With labels": ["Mine", "Unknown", "SAIR"]}
