"""From paired differences to a verdict on a claim, over several readings of a paper."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import pandas as pd

from jsrdr.experiments.reporting.markup import Table
from jsrdr.experiments.reporting.statistics import Interval

# The smallest difference that matters, in percentage points. Every check uses this one.
MARGIN = 1.0
YES, NO, OPEN = "reproduced", "not reproduced", "inconclusive"


class Claim(NamedTuple):
    """What a section of the paper says. Its `kind` is "observation" or "explanation"."""

    number: str
    section: str
    text: str
    kind: str = "observation"

    def __str__(self) -> str:
        return f"{self.number}. {self.text}"


class Check(NamedTuple):
    """A difference that a claim needs: above `MARGIN` to beat, above `-MARGIN` to keep up."""

    claim: Claim
    comparison: str
    difference: Interval
    needed: float = MARGIN

    def outcome(self) -> str:
        """Inconclusive if the interval allows both answers, or if one trial gives no interval."""
        if self.difference.low > self.needed:
            return YES
        return NO if self.difference.high <= self.needed else OPEN


class Reading(NamedTuple):
    """A reading of the labels, perhaps with one more `choice` settled in favour of `option`."""

    labels: str
    choice: str = ""
    option: str = ""


def judge(
    rule: Callable[[pd.DataFrame], Iterable[Check]], readings: Mapping[Reading, pd.DataFrame]
) -> pd.DataFrame:
    """A row for each check that the rule makes on each reading's results."""
    return pd.DataFrame(
        {"dataset": rows["dataset"].iloc[0], **reading._asdict(), **check._asdict()}
        | {"outcome": check.outcome()}
        for reading, rows in readings.items()
        for check in rule(rows)
    )


def outcomes(checks: pd.DataFrame) -> pd.DataFrame:
    """A row for each claim and reading. It fails if any check does, and holds if all do."""
    named = checks.assign(Claim=checks["claim"].map(str))
    groups = named.groupby(["dataset", "Claim", *Reading._fields], sort=False, as_index=False)
    return groups["outcome"].agg(lambda found: min(found, key=[NO, OPEN, YES].index))


def verdict(checks: pd.DataFrame) -> str:
    """The verdict on one claim and database, with the benefit of the doubt to the paper.

    Reproduced: it holds under each plain reading, one with no further choice. Not reproduced: it
    fails under every reading tried. It depends on a choice if it fails under a plain reading and
    holds under another reading. Anything else is inconclusive.
    """
    found = outcomes(checks)
    plain, holding = found[found["choice"] == ""], found[found["outcome"] == YES]
    if (plain["outcome"] == YES).all():
        return YES
    if (found["outcome"] == NO).all():
        return NO
    if holding.empty or (plain["outcome"] != NO).all():
        return OPEN
    if (holding["choice"] == "").any():
        return "depends on the labels"
    choice = holding["choice"].iloc[0]  # Callers list the simplest readings first.
    suffices = set(holding.loc[holding["choice"] == choice, "labels"]) == set(plain["labels"])
    return f"depends on {choice}" if suffices else f"depends on the labels and {choice}"


def verdict_table(checks: pd.DataFrame, caption: str = "") -> Table:
    """A row for each claim, and a column of verdicts for each database."""
    rows: dict[str, dict[str, str]] = {}
    for (claim, dataset), part in checks.groupby([checks["claim"].map(str), "dataset"], sort=False):
        names = {"Claim": claim, "Section": part["claim"].iloc[0].section}
        rows.setdefault(claim, names)[dataset] = verdict(part)
    return Table(pd.DataFrame(rows.values()), caption)


def evidence_table(checks: pd.DataFrame) -> Table:
    """One database's checks, with a column for each reading of the labels.

    A check under a further option is listed only if it ends otherwise than without the option.
    """
    rows, plain_outcomes = [], {}
    same_check = [checks["claim"].map(str), "comparison", "option"]
    for (claim, comparison, option), part in checks.groupby(same_check, sort=False):
        found = part["outcome"].tolist()
        if not option:
            plain_outcomes[claim, comparison] = found
        elif found == plain_outcomes.get((claim, comparison)):
            continue
        answers = part["outcome"].map({YES: "yes", NO: "no", OPEN: "open"})
        rows.append(
            {
                "Claim": part["claim"].iloc[0].number,
                "Check": f"{comparison}, {option}" if option else comparison,
                "Needs": f"{part['needed'].iloc[0]:+g}",
                **dict(
                    zip(part["labels"], part["difference"].map(str) + " " + answers, strict=True)
                ),
            }
        )
    caption = (
        f"{checks['dataset'].iloc[0]}. Differences in points with 95% intervals, and whether they "
        "exceed what the claim needs. Further options are listed where they change an answer."
    )
    return Table(pd.DataFrame(rows), caption)
