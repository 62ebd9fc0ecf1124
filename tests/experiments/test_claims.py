import numpy as np
import pytest

from jsrdr.experiments.claims import Check, judge, verdict
from jsrdr.experiments.evidence import parameter


def world(study, sign):
    """Results in which every effect runs the paper's way (sign 1), or the other (sign -1)."""
    name, params = study["method"].str, study["params"].str
    ours, fssl = name.startswith("L1G"), name.startswith("FSSL")
    top = study["dimension"] == study.groupby(["per_class", "method", "params"])[
        "dimension"
    ].transform("max")
    low = study["dimension"] == study["dimension"].min()
    effect = (
        0.10 * ours
        - 0.05 * name.startswith("SAIR")
        - 0.03 * parameter(study, "alpha").isin([0, 10])
        + 0.02 * top * np.where(fssl, -1, 1)
        - 0.30 * (ours & low) * (sign > 0)
        + 0.02 * (params.contains("graph='l1'").astype(int) - params.contains("graph='knn'"))
        - 0.03 * params.contains("squared")
    )
    hurt = (study["block"] == 10) * (ours if sign < 0 else ~ours)
    scatter = np.where(ours, 0.001, 0.002) * study["trial"]
    flags = {"converged": sign > 0, "rises": sign < 0, "zero_rows": sign > 0}
    return study.assign(
        accuracy=0.6 + sign * effect - 0.3 * hurt + scatter,
        **{key: study[key] * 0 + value for key, value in flags.items()},
    )


@pytest.mark.parametrize(("sign", "expected"), [(1, "holds"), (-1, "does not hold")])
def test_every_rule_can_go_either_way(study, protocol, sign, expected):
    checks = judge(world(study, sign), protocol)
    assert len(checks.groupby(["number", "solver", "reading"])) == 10 * 2 * 2
    assert checks.loc[checks["verdict"] != expected, "number"].unique().tolist() == []


def test_a_lead_inside_the_noise_is_no_win(study, protocol):
    lead = study["method"].str.startswith("L1G") * np.where(study["trial"], 0.11, -0.1)
    checks = judge(study.assign(accuracy=0.5 + lead), protocol)
    assert set(checks.query("number == 6")["verdict"]) == {"does not hold"}


def test_a_side_check_cannot_carry_a_claim():
    def outcome(main, side):
        return verdict([Check("", "", main), Check("", "", side, main=False)])

    assert (outcome(False, True), outcome(True, False)) == ("does not hold", "holds in part")


def test_one_trial_gives_no_verdict(study, protocol):
    with pytest.raises(ValueError, match="two trials"):
        judge(study.query("trial == 0"), protocol)
