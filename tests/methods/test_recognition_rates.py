"""What the defaults reach on real faces with 5 × 5 blocks."""

import pytest

from jsrdr import FSSL, L1GJSRDR, LPP, RDR, SAIR
from jsrdr.experiments import Method, run_experiment


def accuracy(path, model, per_class, trials):
    methods = {"model": Method(model, scoring="whole")}
    return run_experiment(path, methods, per_class, 5, trials)["accuracy"].mean()


@pytest.mark.parametrize(("per_class", "least"), [(5, 0.66), (20, 0.90)])
def test_l1gjsrdr_recognises_yale_b(real_data, per_class, least):
    assert accuracy(real_data("YaleB_32x32.mat"), L1GJSRDR(), per_class, 10) >= least


@pytest.mark.parametrize("method", [RDR, FSSL, LPP, SAIR])
def test_each_baseline_recognises_yale_b(real_data, method):
    assert accuracy(real_data("YaleB_32x32.mat"), method(), 20, 2) >= 0.88


def test_l1gjsrdrs_defaults_carry_over_to_orl(real_data):
    assert accuracy(real_data("ORL.mat"), L1GJSRDR(), 5, 5) >= 0.70
