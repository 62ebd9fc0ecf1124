import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from joblib import parallel_config
from sklearn import config_context
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_iris,
    load_sample_image,
    load_wine,
)
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_distances_argmin, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import estimator_checks

from jsrdr.datasets import load_dataset, make_faces, misalign, occlude
from jsrdr.experiments import split_per_class
from jsrdr.recognition import RobustFaceClassifier, validation
from jsrdr.recognition.features import View
from jsrdr.recognition.images import Reader
from jsrdr.recognition.matcher import Ingredients, Matcher

SHAPE = (24, 20)
FACES = make_faces(8, 12, SHAPE, random_state=2)
HIDDEN = occlude(FACES.X, SHAPE, 6, random_state=0)
X, y, X_TEST, Y_TEST = HIDDEN[::2], FACES.y[::2], HIDDEN[1::2], FACES.y[1::2]


def fit(X=X, y=y):
    return RobustFaceClassifier(SHAPE).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fit()


@estimator_checks.parametrize_with_checks([RobustFaceClassifier()])
def test_it_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


def test_it_checks_feature_names():
    estimator_checks.check_dataframe_column_names_consistency("", RobustFaceClassifier())


def test_it_works_in_a_pipeline_in_a_parallel_search_and_pickled():
    pipeline = make_pipeline(Normalizer(), RobustFaceClassifier(SHAPE))
    grid = {"normalizer": [Normalizer(), StandardScaler()]}
    search = GridSearchCV(pipeline, grid, cv=2, n_jobs=2, error_score="raise")
    with parallel_config("threading"), config_context(transform_output="pandas"):
        loaded = pickle.loads(pickle.dumps(search.fit(X[:24], y[:24])))
        scores = search.decision_function(X_TEST)
        np.testing.assert_array_equal(loaded.decision_function(X_TEST), scores)
        assert loaded.score(X_TEST[:24], Y_TEST[:24]) > 0.8


def test_a_saved_model_answers_alike_in_another_process(model):
    program = "import pickle, sys; m, X = pickle.load(sys.stdin.buffer); print(m.identify(X))"
    printed = subprocess.check_output(
        [sys.executable, "-c", program], input=pickle.dumps((model, X_TEST[:9]))
    )
    assert printed.decode().strip() == str(model.identify(X_TEST[:9]))


def test_a_sample_scores_the_same_in_any_batch(model):
    alone = np.vstack([model.decision_function(x[None]) for x in X_TEST])
    company = np.vstack([1e6 * np.ones((70, X.shape[1])), X_TEST[::-1]])
    np.testing.assert_allclose(model.decision_function(company)[:69:-1], alone, atol=1e-9)
    np.testing.assert_allclose(model.repair(company)[-1:], model.repair(X_TEST[:1]), atol=1e-9)


def read_only(X):
    X = np.asfortranarray(X)
    X.setflags(write=False)
    return X


@pytest.mark.parametrize(
    "convert",
    [
        np.uint8,
        np.float32,
        read_only,
        pd.DataFrame,
        np.ndarray.tolist,
        lambda X: X * 1e200,
        lambda X: X * 1e-200,
        lambda X: X / 127.5 - 1,
        lambda X: (X - 128).astype(np.int8),
    ],
)
def test_the_type_and_unit_of_the_pixels_do_not_matter(model, convert):
    scores = fit(convert(X)).decision_function(convert(X_TEST))
    np.testing.assert_allclose(scores, model.decision_function(X_TEST), atol=1e-5)


@pytest.mark.parametrize("unit", [1 / 255, 257])
def test_new_images_may_be_on_another_scale_than_the_training_images(model, unit):
    np.testing.assert_allclose(
        model.decision_function(X_TEST * unit), model.decision_function(X_TEST), atol=1e-5
    )
    np.testing.assert_array_equal(model.occlusion_mask(X_TEST * unit), model.occlusion_mask(X_TEST))


@pytest.mark.parametrize("wild", [1e6, -9999])
def test_one_wild_training_pixel_leaves_the_images_recognised_and_masked(wild):
    faces = make_faces(5, 6, (20, 20))
    seen, clean = faces.X[::2].copy(), faces.X[1::2]
    seen[0, 200] = wild
    model = RobustFaceClassifier().fit(seen, faces.y[::2])
    hidden = occlude(clean, (20, 20), 6, kind="noise", random_state=0)
    assert model.image_shape_ == (20, 20)
    assert model.occlusion_mask(hidden)[np.abs(hidden - clean) > 50].mean() > 0.7


@pytest.mark.parametrize("noise", [0, 2])
def test_copies_and_near_copies_of_training_images_change_nothing(model, noise):
    again = X + np.random.default_rng(0).normal(0, noise, X.shape)
    repeated = fit(np.vstack([X, again]), np.tile(y, 2))
    np.testing.assert_allclose(repeated.decision_function(X_TEST), model.decision_function(X_TEST))
    np.testing.assert_array_equal(repeated.identify(X_TEST), model.identify(X_TEST))


class NeverAligns(RobustFaceClassifier):
    def ingredients(self):
        return super().ingredients()._replace(align=False)


def test_loose_crops_are_aligned():
    loose = misalign(FACES.X, SHAPE, random_state=0)
    aligning, plain = fit(loose[::2]), NeverAligns(SHAPE).fit(loose[::2], y)
    assert [choice["aligned"] for choice in aligning.choices_] == [True]
    assert 1 - aligning.score(loose[1::2], Y_TEST) < 0.25 * (1 - plain.score(loose[1::2], Y_TEST))


def test_aligned_faces_in_harsh_light_lose_nothing_and_loose_new_ones_are_still_aligned(real_data):
    faces = load_dataset(real_data("YaleB_32x32.mat"))
    train, test = split_per_class(faces.y, 3, random_state=0)
    seen, new, truth = (faces.X[train], faces.y[train]), faces.X[test[::16]], faces.y[test[::16]]
    aligning, plain = RobustFaceClassifier().fit(*seen), NeverAligns().fit(*seen)
    assert [choice["aligned"] for choice in aligning.choices_] == [False, True]
    assert aligning.score(new, truth) > plain.score(new, truth) - 0.01
    loose = misalign(new, faces.image_shape, random_state=0)
    assert aligning.score(loose, truth) > 0.75 > 0.4 > plain.score(loose, truth)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("with_more", [0, 1, 12], ids=["all", "all but one", "half"])
def test_one_photo_a_person_is_enough(with_more):
    faces = make_faces(24, 6, SHAPE, random_state=4)
    shot = np.arange(len(faces.y)) % 6
    train = (shot == 0) | ((shot < 3) & (faces.y < with_more))
    test = (shot >= 3) & (faces.y >= with_more)
    model = fit(faces.X[train], faces.y[train])
    nearest = pairwise_distances_argmin(faces.X[test], faces.X[train])
    pixel_accuracy = np.mean(faces.y[train][nearest] == faces.y[test])
    assert model.score(faces.X[test], faces.y[test]) > 1.5 * pixel_accuracy
    assert np.isnan(model.validation_error_) == (with_more < 12)


def test_strangers_are_turned_away_at_about_the_rate_asked_for():
    faces = make_faces(90, 6, SHAPE, random_state=5)
    names = np.char.add("person ", faces.y.astype(str))
    known, enrolled = faces.y < 30, np.arange(len(names)) % 6 < 4
    model = fit(faces.X[known & enrolled], names[known & enrolled])
    for rate in 0.05, 0.3:
        let_in = [name is not None for name in model.identify(faces.X[~known & ~enrolled], rate)]
        assert rate / 4 < np.mean(let_in) < 2 * rate
    found = model.identify(faces.X[known & ~enrolled])
    assert found.dtype == object
    assert np.mean(found == names[known & ~enrolled]) > 0.8


@pytest.mark.parametrize("kind", ["sunglasses", "scarf"])
def test_faces_are_recognised_behind_a_band_over_a_third_of_them(real_data, kind):
    faces = load_dataset(real_data("ORL.mat"))
    train, test = split_per_class(faces.y, 3, random_state=7)
    hidden = occlude(faces.X[test[::3]], (32, 32), 19, kind=kind, random_state=7)
    model = RobustFaceClassifier().fit(faces.X[train], faces.y[train])
    assert model.score(hidden, faces.y[test[::3]]) > 0.85


def test_what_lies_in_a_hidden_place_has_no_say():
    samples, view = FACES.X[::2], View("edges", pooling=2)
    matcher = Matcher(Reader(samples, SHAPE), Ingredients(views=(view,)), verbose=False)
    matcher.choose(samples, y, repeats=True).learn(samples, samples[:0], None, y)
    # The left of each face is its own and the right is another person's, or the reverse.
    own, other = (np.roll(FACES.X[1::2], k, axis=0).reshape(-1, *SHAPE) for k in (0, 6))
    left = np.broadcast_to(np.arange(SHAPE[1]) < SHAPE[1] / 2, own.shape)
    halves = np.where(left, own, other).reshape(X_TEST.shape)
    for visible, truth in (left, Y_TEST), (~left, np.roll(Y_TEST, 6)):
        assert np.mean(matcher.scores(halves, 1.0 * visible).argmax(axis=1) == truth) > 0.7


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_one_person_with_many_photos_does_not_swallow_the_rest(real_data, seed):
    faces = load_dataset(real_data("YaleB_32x32.mat"))
    rng = np.random.default_rng(seed)
    people = rng.permutation(np.unique(faces.y))[:20]
    many, *others = (rng.permutation(np.flatnonzero(faces.y == person)) for person in people)
    first, test = [rows[0] for rows in others], np.concatenate([rows[1:6] for rows in others])
    even, uneven = (
        RobustFaceClassifier().fit(faces.X[train], faces.y[train])
        for train in ([*first, many[0]], [*first, *many[:11]])
    )
    new = faces.X[test], faces.y[test]
    assert uneven.score(*new) > even.score(*new) - 0.05
    assert np.isnan(uneven.validation_error_)


@pytest.mark.parametrize("shape", [(1, 480), (480, 1), (2, 240)])
def test_a_shape_too_thin_for_edges_is_matched_by_its_values(shape):
    model = RobustFaceClassifier(shape).fit(FACES.X[::2], y)
    assert model.score(FACES.X[1::2], Y_TEST) > 0.6


def no_faces():
    rng, (rows, columns) = np.random.default_rng(0), np.indices(SHAPE)
    angles, places = np.linspace(0, 6, 20), range(0, 400, 20)
    scenery = load_sample_image("china.jpg").mean(axis=2)[::2, ::2]
    return {
        "ramps": [np.cos(angle) * rows + np.sin(angle) * columns for angle in angles],
        "noise": rng.random((20, *SHAPE)),
        "scenery": [scenery[k // 3 : k // 3 + 24, k // 2 : k // 2 + 20] for k in places],
        "height and width swapped": make_faces(8, 2, SHAPE[::-1], random_state=2).X,
    }


def test_what_is_no_face_gets_no_name_even_if_one_person_is_badly_framed():
    seen = X.reshape(-1, *SHAPE).copy()
    seen[y == 0] = np.roll(seen[y == 0], (9, 7), axis=(1, 2))
    model = fit(seen.reshape(X.shape))
    for kind, images in no_faces().items():
        names = model.identify(np.reshape(images, (len(images), -1)), false_accept_rate=0.3)
        assert pd.notna(names).mean() <= 0.05, kind


@pytest.mark.parametrize("paths", ["a.png", Path("a.png"), ["a.png", "b.png"], (Path("a.png"),)])
def test_paths_are_pointed_to_load_images(model, paths):
    with pytest.raises(TypeError, match="load_images"):
        model.identify(paths)


def test_a_blank_image_is_nobody(model):
    blanks = np.outer([0, 255], np.ones(X.shape[1]))
    assert model.identify(blanks, false_accept_rate=0.999).tolist() == [None, None]


@pytest.mark.parametrize("rate", [0, 1, 5, np.nan, "5%"])
def test_a_bad_rate_is_named(model, rate):
    with pytest.raises((ValueError, TypeError), match="false_accept_rate"):
        model.identify(X_TEST, rate)


def test_two_people_are_too_few_to_learn_how_strangers_score():
    with pytest.raises(ValueError, match="3 or more enrolled people, got 2"):
        fit(X[y < 2], y[y < 2]).identify(X_TEST)


def test_labels_may_be_text_and_samples_in_any_order(model):
    names, order = np.array(list("hgfedcba")), np.random.default_rng(0).permutation(len(X))
    predicted = fit(X[order], names[y[order]]).predict(X_TEST)
    np.testing.assert_array_equal(predicted, names[model.predict(X_TEST)])


def test_a_class_of_one_duplicates_and_a_black_image_do_no_harm():
    stranger = make_faces(1, 1, SHAPE, random_state=3).X
    model = fit(np.vstack([X, X[:5], 0 * X[:1], stranger]), [*y, *y[:5], 0, 8])
    assert model.score(X_TEST, Y_TEST) > 0.85
    assert model.predict(stranger) == [8]


@settings(max_examples=20)
@given(st.data(), st.sampled_from([(1, 1), (1, 40), (6, 6), (8, 9), (40, 1)]), st.booleans())
def test_degenerate_data_give_finite_scores_and_stay_unchanged(data, shape, is_image):
    values = st.sampled_from([0.0, 1.0, -3.0, 1e-30, 1e30])
    train, test = (
        data.draw(arrays(float, (5, shape[0] * shape[1]), elements=values)) for _ in "ab"
    )
    before = train.copy(), test.copy()
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        model = RobustFaceClassifier(shape if is_image else None).fit(train, [0, 0, 1, 1, 2])
        assert np.isfinite(model.decision_function(test)).all()
        assert np.isfinite(model.repair(test)).all()
    np.testing.assert_array_equal((train, test), before)


@pytest.mark.parametrize(
    ("shape", "labels", "message"),
    [
        ((20, 20), y, "400 pixels, but X has 480"),
        (480, y, "height, width"),
        ((8, 20, 3), y, "height, width"),
        ((-24, -20), y, "height, width"),
        ((24.5, 20), y, "whole pixels"),
        (SHAPE, y + 0.5, "Unknown label type"),
        (SHAPE, 0 * y, "only 1 class"),
        (SHAPE, y[1:], "inconsistent numbers of samples"),
    ],
)
def test_bad_input_names_its_cause_and_leaves_no_model(model, shape, labels, message):
    model = copy.copy(model).set_params(image_shape=shape)
    with pytest.raises(ValueError, match=message):
        model.fit(X, labels)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_it_keeps_up_with_lda_on_other_data(load):
    train, test, labels, truth = train_test_split(*load(return_X_y=True), random_state=0)
    lda = LinearDiscriminantAnalysis("lsqr", "auto").fit(train, labels).score(test, truth)
    assert RobustFaceClassifier().fit(train, labels).score(test, truth) > lda - 0.03


def test_scores_for_two_classes_rank_the_samples():
    X, y = load_breast_cancer(return_X_y=True)
    scores = RobustFaceClassifier().fit(X[::2], y[::2]).decision_function(X[1::2])
    assert roc_auc_score(y[1::2], scores) > 0.98


def test_repair_is_dropped_when_the_rare_values_are_the_signal():
    # Each sample's class shows only in a spike somewhere among that class's features.
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = 1 + 0.01 * rng.normal(size=(600, 80))
    X[np.arange(600), 40 * y + rng.integers(40, size=600)] += 1
    model = RobustFaceClassifier().fit(X[:400], y[:400])
    assert not model.repairs_
    assert model.score(X[400:], y[400:]) > 0.95


def test_validation_pools_only_when_faces_shift():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 10
    # Fine texture names a person while images are aligned; only the coarse pattern survives shifts.
    aligned = rng.random((10, 24, 20))[y] + 0.7 * rng.random((60, 24, 20))
    coarse = np.kron(rng.random((10, 6, 5)), np.ones((4, 4)))[y]
    shifted = np.array([np.roll(image, rng.integers(-1, 2, 2), (0, 1)) for image in coarse])
    chosen = [
        NeverAligns(SHAPE).fit(images.reshape(60, -1), y).choices_[0]
        for images in (aligned, shifted)
    ]
    assert [choice["pooling"] > 1 for choice in chosen] == [False, True]


def test_a_large_set_is_validated_on_a_part_and_fitted_on_all(monkeypatch):
    monkeypatch.setattr(validation, "MOST_SAMPLES", 30)
    assert len(validation.validation_rows(np.split(np.arange(48), 8))) == 28
    model = fit()
    assert set(model.predict(X_TEST)) == set(y)
    assert model.score(X_TEST, Y_TEST) > 0.8


def test_progress_shows_only_on_request(capsys):
    fit(X[:12], y[:12]).predict(X)
    assert capsys.readouterr() == ("", "")
    RobustFaceClassifier(SHAPE, verbose=True).fit(X[:12], y[:12])
    assert "Choosing" in capsys.readouterr().err
