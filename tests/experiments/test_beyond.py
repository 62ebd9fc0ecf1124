"""The study in notebook 07, and its recorded run."""

import nbformat
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from jsrdr.datasets import OCCLUSIONS, load_dataset, make_faces, misalign, occlude
from jsrdr.experiments import load_results, run_experiment, split_per_class
from jsrdr.experiments.paper.notebooks import import_cells
from jsrdr.experiments.protocol import checkout

study = import_cells("07_beyond_the_paper", "study")
OURS, LDA = study.OURS, study.LDA
RECORD = checkout() / "data" / "results" / "beyond"


def contest(faces, per_class, block, **options):
    methods = study.ours(faces.image_shape) | study.lda()
    return run_experiment(faces, methods, per_class, block, trials=1, validate=False, **options)


def ratio_to_lda(runs):
    return study.error_ratio(study.errors(pd.concat(runs), [OURS, LDA]), OURS, LDA)


def test_the_ratio_is_a_geometric_mean_over_the_trials_that_both_ran():
    index = pd.MultiIndex.from_product([["a", "b"], range(3)], names=["Setting", "trial"])
    table = pd.DataFrame({OURS: [1, 3, 50, 1, 1, 50], LDA: [6, 10, None, 16, 16, None]}, index)
    assert study.error_ratio(table, OURS, LDA) == pytest.approx(np.sqrt(2 / 8 / 16))


@pytest.mark.parametrize(
    ("shape", "kind", "occlude_training"),
    [((32, 32), "black", True), ((50, 40), "noise", True), ((50, 40), "patch", False)],
)
def test_the_lead_over_lda_holds_on_generated_faces(shape, kind, occlude_training):
    faces = make_faces(10, 10, shape, random_state=5)
    run = contest(faces, 4, shape[1] // 3, occlusion=kind, occlude_training=occlude_training)
    assert ratio_to_lda([run]) < 0.5


def test_the_lead_holds_for_every_kind_after_clean_training(real_data):
    faces = load_dataset(real_data("YaleB_32x32.mat"))
    train, test = split_per_class(faces.y, 3, random_state=7)
    seen, clean, truth = (faces.X[train], faces.y[train]), faces.X[test[::20]], faces.y[test[::20]]
    ours = study.ours(faces.image_shape)[OURS].estimator.fit(*seen)
    lda = study.lda()[LDA]
    peers = [clone(lda.estimator).set_params(**point).fit(*seen) for point in lda.points().values()]
    for kind in OCCLUSIONS:
        hidden = occlude(clean, faces.image_shape, 10, kind=kind, random_state=7)
        best_peer = max(peer.score(hidden, truth) for peer in peers)
        assert 1 - ours.score(hidden, truth) < 0.5 * (1 - best_peer)


@pytest.mark.parametrize(("name", "size"), [("orl_faces", (45, 37)), ("CroppedYale", (40, 35))])
def test_the_lead_holds_at_other_image_sizes(real_data, name, size):
    faces = load_dataset(real_data(name), size=size)
    assert ratio_to_lda([contest(faces, 3, 12, seed=7)]) < 0.5


def test_each_ablation_changes_the_classifier():
    faces = make_faces(8, 3, (20, 20), random_state=3)
    X, shape = misalign(faces.X, faces.image_shape, 0), faces.image_shape
    whole = study.ours(shape)[OURS].estimator.fit(X, faces.y)
    (choice,) = whole.choices_
    # An ingredient that `fit` chooses among matters only where it was chosen.
    unused = {
        "edge directions": choice["features"] != "edges",
        "pooling": choice["pooling"] == 1,
        "tone maps": choice["tone"] == "linear",
        "cosine matching": choice["metric"] != "cosine",
    }
    assert not any(unused.values())
    for part in study.ABLATIONS:
        ablated = study.Ablated(shape, part).fit(X, faces.y)
        assert not np.allclose(ablated.decision_function(X), whole.decision_function(X)), part


def test_each_selector_keeps_the_count_that_it_is_given():
    faces = make_faces(5, 6, (12, 12))
    for method in study.selectors([30]).values():
        (point,) = method.points().values()
        assert method.estimator.set_params(**point).fit(faces.X, faces.y)[-1].n_features_in_ == 30


def test_the_recorded_run_has_the_classifier_ahead_of_every_peer():
    rows = load_results(RECORD)
    assert set(rows["seed"]) == {0}
    for peer in LDA, study.NEAREST, *study.slow_peers():
        means = study.errors(rows, [OURS, peer]).dropna().groupby("Setting").mean()
        assert len(means) >= 2
        assert (means[OURS] < means[peer]).all()


def test_a_recorded_trial_can_be_recomputed(real_data):
    again = contest(load_dataset(real_data("ORL.mat")), 3, 0, occlusion=study.misaligned)
    recorded = load_results(RECORD / "orl_train3_misaligned.csv")
    both = again.merge(recorded, on=["data_hash", "trial", "method", "params"])
    assert len(both) == len(again)
    np.testing.assert_allclose(both["accuracy_x"], both["accuracy_y"], atol=0.004)


def test_the_manual_shows_the_tables_that_the_notebook_computed():
    cells = nbformat.read(checkout() / "notebooks" / "07_beyond_the_paper.ipynb", 4).cells
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    tables = [output.get("text/markdown", "") for output in outputs]
    # The curves' numbers and the live run stay in the notebook.
    shown = [t for t in tables if "Yale B" in t and not t.startswith("| Method |")]
    manual = (checkout() / "docs" / "recognition.md").read_text("utf-8")
    assert len(shown) == 6
    assert [table for table in shown if table.strip() not in manual] == []
