import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.utils import estimator_checks

from jsrdr.datasets import make_faces, occlude
from jsrdr.recognition import RobustFaceClassifier, validation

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
    search = GridSearchCV(
        pipeline, {"normalizer": [Normalizer(), StandardScaler()]}, cv=2, n_jobs=2
    )
    copy = pickle.loads(pickle.dumps(search.fit(X, y)))
    np.testing.assert_array_equal(copy.decision_function(X_TEST), search.decision_function(X_TEST))
    assert copy.score(X_TEST, Y_TEST) > 0.8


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


def test_labels_may_be_text_and_samples_in_any_order(model):
    names, order = np.array(list("hgfedcba")), np.random.default_rng(0).permutation(len(X))
    predicted = fit(X[order], names[y[order]]).predict(X_TEST)
    np.testing.assert_array_equal(predicted, names[model.predict(X_TEST)])


def test_a_class_of_one_duplicates_and_a_black_image_do_no_harm():
    stranger = make_faces(1, 1, SHAPE, random_state=3).X
    model = fit(np.vstack([X, X[:5], 0 * X[:1], stranger]), [*y, *y[:5], 0, 8])
    assert model.score(X_TEST, Y_TEST) > 0.85
    assert model.predict(stranger) == [8]


@given(st.data(), st.sampled_from([(1, 1), (1, 40), (6, 6), (40, 1)]), st.booleans())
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
        (SHAPE, np.arange(len(y)), "only 1 sample"),
        (SHAPE, 0 * y, "only 1 class"),
        (SHAPE, y[1:], "inconsistent numbers of samples"),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_bad_input_names_its_cause_and_leaves_no_model(shape, labels, message):
    model = fit().set_params(image_shape=shape)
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
    chosen = [fit(images.reshape(60, -1), y).choices_[0] for images in (aligned, shifted)]
    assert [choice["pooling"] > 1 for choice in chosen] == [False, True]


def test_a_large_set_is_validated_on_a_part_and_fitted_on_all(monkeypatch):
    monkeypatch.setattr(validation, "MOST_SAMPLES", 30)
    assert len(validation.validation_rows(np.split(np.arange(48), 8))) == 30
    model = fit()
    assert set(model.predict(X_TEST)) == set(y)
    assert model.score(X_TEST, Y_TEST) > 0.8


def test_progress_shows_only_on_request(capsys):
    fit().predict(X)
    assert capsys.readouterr() == ("", "")
    RobustFaceClassifier(SHAPE, verbose=True).fit(X, y)
    assert "Choosing" in capsys.readouterr().err
