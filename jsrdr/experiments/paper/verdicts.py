"""From the differences that a claim needs to a verdict: yes, no or unclear."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pandas as pd

from jsrdr.experiments.paper.selection import WITH_LABELS, WITHOUT_LABELS
from jsrdr.experiments.reporting.markup import Table
from jsrdr.experiments.reporting.statistics import Interval

YES, NO, UNCLEAR = "yes", "no", "unclear"


class Claim(NamedTuple):
    """What a section of the paper says."""

    number: int
    section: str
    text: str


class Check(NamedTuple):
    """A difference that a claim needs to be above zero. `wording` has a {} for its mean."""

    claim: Claim
    difference: Interval
    wording: str

    def outcome(self) -> str:
        """The paper gives no sizes, so only the direction counts. No interval is unclear."""
        if self.difference.low > 0:
            return YES
        return NO if self.difference.high <= 0 else UNCLEAR

    def __str__(self) -> str:
        return self.wording.format(self.difference.rounded().mean)


Rule = Callable[[pd.DataFrame], Iterable[Check]]
# The checks without labels, and with them.
Checks = dict[str, list[Check]]


def judge(*studies: tuple[Rule, pd.DataFrame]) -> Checks:
    """Apply each rule to its rows, once without labels and once with.

    SAIR cannot do without labels, and the paper compares with it, so it stands on both sides.
    """
    checks: Checks = {WITHOUT_LABELS: [], WITH_LABELS: []}
    for rule, rows in studies:
        for labels, found in checks.items():
            found += rule(rows[(rows["labels"] == labels) | (rows["method"] == "SAIR")])
    return checks


def deciding_checks(checks: list[Check]) -> dict[Claim, Check]:
    """Each claim's least favourable check. So a claim holds only if all of its checks do."""

    def favour(check: Check) -> tuple[int, float]:
        return [NO, UNCLEAR, YES].index(check.outcome()), check.difference.mean

    return {
        claim: min((check for check in checks if check.claim == claim), key=favour)
        for claim in sorted({check.claim for check in checks})
    }


def verdict_table(checks: Checks) -> Table:
    """A row for each claim, with its verdict and deciding difference without and with labels."""
    lines: dict[Claim, dict[str, str]] = {}
    for labels, found in checks.items():
        for claim, check in deciding_checks(found).items():
            line = lines.setdefault(claim, {"Claim": f"{claim.number}. {claim.text}"})
            line["Section"], line[labels] = claim.section, f"{check.outcome()}: {check}"
    return Table(pd.DataFrame(lines.values()))


def evidence_table(checks: Checks) -> Table:
    """Every check, with its interval."""
    lines = [
        {
            "Claim": check.claim.number,
            "Labels": labels,
            "Measured": str(check),
            "Interval": str(check.difference),
            "Above zero?": check.outcome(),
        }
        for labels, found in checks.items()
        for check in found
    ]
    frame = pd.DataFrame(lines).sort_values("Claim", kind="stable")
    return Table(frame, "Differences in points of accuracy, with paired 95% intervals.")
