import numpy as np
import pandas as pd
import pytest

from jsrdr.datasets import OCCLUSIONS, load_dataset, make_faces
from jsrdr.experiments import beyond, beyond_report, load_results
from jsrdr.experiments.beyond import LDA, OURS
from jsrdr.experiments.protocol import TRIALS, recorded_folder
from jsrdr.experiments.splits import Setting


def ratio(faces, settings, trials):
    methods = beyond.contest(faces.image_shape)
    results = beyond.run_settings(faces, methods, settings, trials=trials, seed=7)
    tables = [beyond_report.errors(results, faces.name, setting) for setting in settings]
    return beyond_report.error_ratio(tables, LDA)[0]


@pytest.fixture(scope="module")
def recorded():
    return load_results(recorded_folder() / beyond.FOLDER)


def test_the_ratio_is_a_geometric_mean_over_the_trials_that_both_ran():
    first = pd.DataFrame({OURS: [1.0, 3.0, 50.0], LDA: [6.0, 10.0, np.nan]})
    second = pd.DataFrame({OURS: [1.0, 1.0, 50.0], LDA: [16.0, 16.0, np.nan]})
    # With two trials the bootstrap's ends are each trial alone.
    expected = np.sqrt(np.array([2 / 8, 1 / 6, 3 / 10]) / 16)
    np.testing.assert_allclose(beyond_report.error_ratio([first, second], LDA), expected)


@pytest.mark.parametrize("shape", [(32, 32), (50, 40)])
def test_the_lead_over_lda_holds_on_generated_faces(shape):
    block = shape[1] // 3
    settings = [Setting(5, block), Setting(5, block, "noise"), Setting(5, block, "patch", False)]
    assert ratio(make_faces(12, 15, shape, random_state=5), settings, 1) < 0.5


def test_the_lead_holds_for_every_kind_after_clean_training(real_data):
    faces = load_dataset(real_data("YaleB_32x32.mat"))
    assert ratio(faces, [Setting(5, 10, kind, False) for kind in OCCLUSIONS], 1) < 0.3


@pytest.mark.parametrize(("name", "size"), [("orl_faces", (56, 46)), ("CroppedYale", (48, 42))])
def test_the_lead_holds_at_other_image_sizes(real_data, name, size):
    faces = load_dataset(real_data(name), size=size)
    assert ratio(faces, [Setting(3, 14), Setting(3, 14, "noise")], 1) < 0.5


@pytest.mark.parametrize("part", beyond.ABLATIONS)
def test_each_ablation_changes_the_classifier(part):
    faces = make_faces(10, 5, random_state=3)
    whole = beyond.contest(faces.image_shape)[OURS].estimator.fit(faces.X, faces.y)
    ablated = beyond.Ablated(faces.image_shape, part).fit(faces.X, faces.y)
    assert not np.allclose(ablated.decision_function(faces.X), whole.decision_function(faces.X))


def test_each_selector_keeps_the_count_that_it_is_named_for():
    faces = make_faces(5, 6, (12, 12))
    for name, method in beyond.selectors([30]).items():
        assert name.endswith(", 30 pixels")
        assert method.estimator.fit(faces.X, faces.y)[-1].n_features_in_ == 30


def test_a_setting_that_was_not_run_is_named(recorded):
    with pytest.raises(ValueError, match="no run on ORL, 9 a person, scarf 3 × 3"):
        beyond_report.errors(recorded, "orl", Setting(9, 3, "scarf"))


def test_the_recorded_runs_meet_every_target(recorded):
    assert set(recorded["seed"]) == {0}
    for target in beyond.TARGETS:
        places = [(name, s) for name, some in target.settings.items() for s in some]
        tables = [beyond_report.errors(recorded, *place) for place in places]
        assert all(table[[OURS, LDA]].count().min() == TRIALS for table in tables)
        assert beyond_report.error_ratio(tables, LDA)[0] <= target.ratio
        for table in tables:
            assert (
                table.dropna(subset=beyond.SRC).mean()[[OURS, beyond.SVM, beyond.SRC]].idxmin()
                == OURS
            )


def test_a_recorded_trial_can_be_recomputed(real_data, recorded):
    faces, setting = load_dataset(real_data("YaleB_32x32.mat")), Setting(5, 10, "pixels")
    again = beyond.run_settings(faces, beyond.contest(faces.image_shape), [setting], trials=1)
    both = again.merge(
        recorded, on=["data_hash", *Setting._fields[:5], "trial", "method", "params"]
    )
    assert len(both) == len(again)
    np.testing.assert_allclose(both["accuracy_x"], both["accuracy_y"], atol=1e-3)


def test_the_committed_tables_come_from_the_recorded_runs(tmp_path):
    beyond_report.publish_beyond(recorded_folder(), tmp_path)
    committed = recorded_folder().parents[1] / "figures"
    assert {f.name for f in tmp_path.iterdir()} == {f.name for f in committed.glob("beyond_*")}
    for table in tmp_path.glob("*.md"):
        assert table.read_bytes() == (committed / table.name).read_bytes()
