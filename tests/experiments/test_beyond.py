"""The study in notebook 07, and its recorded run."""

from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from sklearn.base import clone

from jsrdr import RobustFaceClassifier
from jsrdr.datasets import OCCLUSIONS, load_dataset, make_faces, misalign, occlude
from jsrdr.experiments import load_results, run_experiment, split_per_class
from jsrdr.experiments.protocol import NOTEBOOKS, RECORD, load_recorded

CELLS = nbformat.read(NOTEBOOKS / "07_beyond_the_paper.ipynb", 4).cells
# The cells that define the study, without those that run it or show it.
DEFINING = [c.source for c in CELLS if {"parameters", "study"} & set(c.metadata.get("tags", []))]
exec("\n".join(DEFINING), names := {})
study = SimpleNamespace(**names)
OURS, LDA = study.OURS, study.LDA


def contest(faces, per_class, block, **options):
    methods = {OURS: RobustFaceClassifier(faces.image_shape)} | study.lda
    return run_experiment(faces, methods, per_class, block, trials=1, validate=False, **options)


def ratio_to_lda(run):
    ours, lda = study.errors(run, [OURS, LDA]).mean()
    return ours / lda


@pytest.mark.parametrize(
    ("shape", "kind", "occlude_training"),
    [((32, 32), "black", True), ((50, 40), "noise", True), ((50, 40), "patch", False)],
)
def test_the_lead_over_lda_holds_on_generated_faces(shape, kind, occlude_training):
    faces = make_faces(10, 10, shape, random_state=5)
    run = contest(faces, 4, shape[1] // 3, occlusion=kind, occlude_training=occlude_training)
    assert ratio_to_lda(run) < 0.5


def test_the_lead_holds_for_every_kind_after_clean_training(real_data):
    faces = load_dataset(real_data("YaleB_32x32.mat"))
    train, test = split_per_class(faces.y, 3, random_state=7)
    seen, clean, truth = (faces.X[train], faces.y[train]), faces.X[test[::20]], faces.y[test[::20]]
    ours = RobustFaceClassifier(faces.image_shape).fit(*seen)
    lda = study.lda[LDA]
    peers = [clone(lda.estimator).set_params(**point).fit(*seen) for point in lda.points().values()]
    for kind in OCCLUSIONS:
        hidden = occlude(clean, faces.image_shape, 10, kind=kind, random_state=7)
        best_peer = max(peer.score(hidden, truth) for peer in peers)
        assert 1 - ours.score(hidden, truth) < 0.5 * (1 - best_peer)


@pytest.mark.parametrize(("name", "size"), [("orl_faces", (45, 37)), ("CroppedYale", (40, 35))])
def test_the_lead_holds_at_other_image_sizes(real_data, name, size):
    faces = load_dataset(real_data(name), size=size)
    assert ratio_to_lda(contest(faces, 3, 12, seed=7)) < 0.5


def test_each_ablation_changes_the_classifier():
    faces = make_faces(8, 3, (20, 20), random_state=3)
    X, shape = misalign(faces.X, faces.image_shape, 0), faces.image_shape
    whole = RobustFaceClassifier(shape).fit(X, faces.y)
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
    for method in study.selectors.values():
        selector = clone(method.estimator).set_params(keep__pixels=30)
        assert selector.fit(faces.X, faces.y)[-1].n_features_in_ == 30


def test_the_recorded_run_has_the_classifier_ahead_of_every_peer():
    rows = load_recorded(study="beyond")
    assert set(rows["seed"]) == {0}
    for peer in LDA, *study.nearest, *study.slow_peers:
        shared = rows[rows["per_class"].isin(rows.loc[rows["method"] == peer, "per_class"])]
        means = study.errors(shared, [OURS, peer]).dropna().groupby("Setting").mean()
        assert len(means) >= 2
        assert (means[OURS] < means[peer]).all()


def test_a_recorded_trial_can_be_recomputed(real_data):
    again = contest(load_dataset(real_data("ORL.mat")), 3, 0, occlusion=study.misaligned)
    recorded = load_results(RECORD / "beyond" / "orl_train3_misaligned.csv")
    both = again.merge(recorded, on=["data_hash", "trial", "method", "params"])
    assert len(both) == len(again)
    np.testing.assert_allclose(both["accuracy_x"], both["accuracy_y"], atol=0.004)


def test_the_manual_shows_the_tables_that_the_notebook_computed():
    outputs = [output.get("data", {}) for cell in CELLS for output in cell.get("outputs", [])]
    computed = "".join(output.get("text/markdown", "") for output in outputs).splitlines()
    manual = (NOTEBOOKS.parent / "docs" / "recognition.md").read_text("utf-8")
    results = manual.partition("## Results")[2].partition("### When to use")[0]
    shown = [line for line in results.splitlines() if line.startswith("|")]
    assert len(shown) > 30
    assert [line for line in shown if line not in computed] == []
