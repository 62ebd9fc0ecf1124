"""The recorded rows are the paper's whole protocol, and this code computes them."""

import pytest

from jsrdr.experiments import paper_methods, run_experiment
from jsrdr.experiments.paper.grids import PAPER
from jsrdr.experiments.protocol import load_recorded, protocol_for


def test_the_record_holds_the_papers_whole_protocol():
    rows = load_recorded("yaleb").query("family == @PAPER and variant != 'surface'")
    assert set(rows.groupby(["per_class", "block"]).groups) == {(5, 5), (10, 5), (20, 5), (20, 10)}
    assert set(rows["param_alpha"]) == {0.01, 0.1, 1}
    assert set(rows["param_lam"]) == {0.001, 0.01, 0.1, 1, 5, 10}
    highest = rows.query("dimension == 38 + 20")
    assert highest.groupby(["per_class", "block", "method"]).size().tolist() == [20 * 18] * 8


@pytest.mark.parametrize(("name", "file"), [("yaleb", "YaleB_32x32.mat"), ("orl", "ORL.mat")])
def test_a_recorded_trial_comes_out_again(real_data, monkeypatch, name, file):
    monkeypatch.setenv("JSRDR_DATA", str(real_data(file).parent))
    protocol = protocol_for(name)
    per_class = protocol.per_class[0]
    methods = paper_methods(per_class)
    again = run_experiment(name, methods, per_class, protocol.block, trials=1, validate=False)
    keys = ["data_hash", "per_class", "block", "trial", "method", "params", "dimension"]
    both = again.merge(load_recorded(name), on=keys, suffixes=("", "_recorded"))
    assert len(both) == len(again)
    # Another BLAS rounds otherwise, so a few images may flip. Where the paper's iteration
    # raises its objective, rounding can send it elsewhere altogether.
    fits = both.groupby(["method", "params"])
    wanders = fits["rises_recorded"].transform("max").gt(0) & both["family"].eq(PAPER)
    gaps = (both["accuracy"] - both["accuracy_recorded"]).abs()
    assert both.loc[(gaps > 0.02) & ~wanders, keys[-3:]].to_numpy().tolist() == []
    assert (gaps <= 0.008).mean() > 0.9
