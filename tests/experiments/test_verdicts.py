"""Intervals become verdicts, and each notebook's rules can go either way."""

import numpy as np
import pandas as pd
import pytest

from jsrdr.experiments.paper.grids import LABELS, PAPER, under_labels, with_and_without_labels
from jsrdr.experiments.paper.notebooks import import_cells
from jsrdr.experiments.paper.verdicts import (
    NO,
    OPEN,
    YES,
    Check,
    Claim,
    Reading,
    judge,
    outcomes,
    verdict,
)
from jsrdr.experiments.protocol import load_recorded, protocol_for
from jsrdr.experiments.reporting.statistics import Interval

CLAIM = Claim("1", "2", "It works")
WIN, LOSS, WIDE = Interval(3, 2, 4), Interval(-3, -4, -2), Interval(0, -42, 42)


@pytest.mark.parametrize(
    ("difference", "expected"),
    [
        (WIN, YES),
        (LOSS, NO),
        (WIDE, OPEN),
        (Interval(0.3, 0.2, 0.4), NO),
        (Interval(1.2, 0.8, 1.6), OPEN),
        (Interval(9, np.nan, np.nan), OPEN),
    ],
)
def test_a_check_needs_its_whole_interval_past_the_margin(difference, expected):
    assert Check(CLAIM, "", difference).outcome() == expected


def verdict_of(plain, held=()):
    readings = {Reading(labels): found for labels, found in zip("ab", plain, strict=True)}
    readings |= {
        Reading(labels, "λ", "1"): found for labels, found in zip("ab", held, strict=False)
    }
    frames = {r: pd.DataFrame({"dataset": "d", "found": found}) for r, found in readings.items()}
    return verdict(judge(lambda rows: [Check(CLAIM, "", d) for d in rows["found"]], frames))


@pytest.mark.parametrize(
    ("plain", "held", "expected"),
    [
        ([[WIN], [WIN]], [[LOSS], [LOSS]], YES),
        ([[WIN, LOSS], [WIDE, LOSS]], [[LOSS], [LOSS]], NO),
        ([[LOSS], [LOSS]], [[WIDE], [LOSS]], OPEN),
        ([[WIN], [WIN, WIDE]], [], OPEN),
        ([[WIN], [LOSS]], [], "depends on the labels"),
        ([[LOSS], [LOSS]], [[WIN], [WIN]], "depends on λ"),
        ([[LOSS], [LOSS]], [[WIN], [LOSS]], "depends on the labels and λ"),
    ],
)
def test_the_four_verdicts(plain, held, expected):
    assert verdict_of(plain, held) == expected


@pytest.fixture(scope="module")
def recorded():
    return load_recorded("orl"), load_recorded("orl", study="explanations")


def test_each_reading_of_the_labels_takes_its_own_rows(recorded):
    rows = recorded[0].query("variant == '' and trial == 0")
    used = {
        labels: under_labels(rows, labels).groupby("method")["supervised"].unique().map(list)
        for labels in LABELS
    }
    found = [[labelled[name] for name in (PAPER, "RDR", "SAIR")] for labelled in used.values()]
    assert found == [[[False], [False], [True]], [[True]] * 3, [[True], [False], [True]]]


def world(rows, sign):
    """Results in which every effect runs the paper's way (sign 1), or the other (sign -1)."""
    ours, fssl, sair = (rows["family"] == name for name in (PAPER, "FSSL", "SAIR"))
    effect = (
        0.10 * ours
        - 0.15 * sair
        - 0.03 * (ours & rows["param_alpha"].isin([0, 10]))
        - 0.03 * rows["variant"].isin(["other graph", "squared loss"])
        - 0.20 * ((rows["block"] == 10) & ~ours)
    )
    effect += np.where(fssl, -0.002, 0.002) * rows["dimension"].clip(upper=60)
    unsteady = ours if sign < 0 else ~ours
    scatter = np.where(unsteady, 0.03, 0.001) * (rows["trial"] % 2)
    counts = rows["variant"] == "directions"
    return rows.assign(
        accuracy=0.5 + sign * effect + scatter,
        zero_rows=rows["zero_rows"] * 0 + max(0, sign / 2),
        dimension=rows["dimension"].mask(counts, 40 + 20 * sign),
    )


@pytest.mark.parametrize(("sign", "expected"), [(1, YES), (-1, NO)])
def test_every_rule_can_go_either_way(recorded, sign, expected):
    sections, explanations = (world(rows.query("trial < 10"), sign) for rows in recorded)
    rows_of = dict.fromkeys(["02_regularisation", "03_dimension", "04_training_size"], sections)
    checks = pd.concat(
        import_cells(notebook, "study").check_claims(protocol_for("orl"), rows)
        for notebook, rows in (rows_of | {"09_explanations": explanations}).items()
    )
    plain = outcomes(checks.query("choice == ''"))
    assert len(plain) == 13 * len(LABELS)
    assert plain.query("outcome != @expected")["Claim"].unique().tolist() == []


def test_the_exact_step_solves_equation_13():
    random = np.random.default_rng(0)
    X, F, G = random.random((12, 20)), random.random((12, 12)), 1 + random.random(20)
    P, alpha, lam = random.standard_normal((4, 20)), 0.3, 0.4
    Q = import_cells("10_readings", "study").exact_step(X, F, G, P, alpha, lam)
    S, M = X.T @ np.diag(F.sum(axis=0)) @ X, X.T @ F.T @ X
    np.testing.assert_allclose(S @ Q @ P @ P.T + alpha * G[:, None] * Q - lam * Q, M @ P.T)


def test_no_run_with_labels_is_shown_as_having_none(recorded):
    shown = with_and_without_labels(recorded[0].query("variant == '' and trial == 0"))
    without = shown[shown["labels"] == "no labels"]
    assert not without["supervised"].any()
    assert set(shown["method"]) - set(without["method"]) == {"SAIR", "Shrinkage LDA"}
