import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.special import huber
from sklearn.datasets import load_digits
from sklearn.manifold import spectral_embedding
from threadpoolctl import threadpool_info

from jsrdr import l1_coefficients, l1_graph, load_dataset
from jsrdr.datasets import make_faces, occlude
from jsrdr.experiments import split_per_class
from jsrdr.graphs import sparse_codes, unit_rows
from jsrdr.graphs.lasso import coder, dictionary, rounds
from jsrdr.graphs.lasso.spams import spams_codes


@pytest.fixture(scope="module")
def faces():
    made = make_faces(10, 22, (16, 16), random_state=1)
    return unit_rows(occlude(made.X, made.image_shape, 3, random_state=1)), made.y


@st.composite
def awkward_samples(draw):
    """Small sets full of ties: low rank, binary, nearly equal, duplicated, negated and zero."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, m = draw(st.integers(2, 40)), draw(st.integers(1, 40))
    X = [
        rng.normal(size=(n, m)),
        rng.random((n, m)),
        rng.integers(0, 2, (n, m)).astype(float),
        rng.normal(size=(n, 3)) @ rng.normal(size=(3, m)),
        rng.random((2, m))[rng.integers(0, 2, n)] + 1e-5 * rng.normal(size=(n, m)),
    ][draw(st.integers(0, 4))]
    X[rng.integers(0, n, 3)] = X[rng.integers(0, n, 3)] * draw(st.sampled_from([1, -1, 0]))
    return X


def objectives(X, C, p):
    """Each row's objective at its best pixel error: SciPy's Huber loss plus the code's norm."""
    return huber(p, X - C @ X).sum(axis=1) + p * np.abs(C).sum(axis=1)


def assert_optimal(X, C, p, slack=2e-3):
    g = np.clip(X - C @ X, -p, p) @ X.T / p
    np.fill_diagonal(g, 0)
    assert not C.diagonal().any()
    assert np.abs(g).max() <= 1 + slack
    support = np.abs(C) > 1e-4
    np.testing.assert_allclose(g[support], np.sign(C[support]), atol=slack)


def exact_optimum(X, i):
    atoms = np.vstack([np.delete(X, i, axis=0), np.eye(X.shape[1])]).T
    return linprog(np.ones(2 * atoms.shape[1]), A_eq=np.hstack([atoms, -atoms]), b_eq=X[i]).fun


def assert_exact(X, rows):
    C = l1_coefficients(X, penalty=0).toarray()
    reached = np.abs(C).sum(axis=1) + np.abs(X - C @ X).sum(axis=1)
    np.testing.assert_allclose(reached[rows], [exact_optimum(X, i) for i in rows], rtol=1e-5)


def assert_matches_spams(X, p, rows):
    pytest.importorskip("spams")
    theirs = l1_coefficients(X, penalty=p).toarray()
    assert_optimal(X, theirs, p)
    ours = objectives(X, theirs, p)
    theirs[rows] = spams_codes(X, X[rows], rows, p, 1)
    excess = (ours / objectives(X, theirs, p) - 1)[rows]
    assert excess.max() <= 1e-5
    assert np.mean(excess >= -1e-5) >= 0.99  # SPAMS itself stops short on a rare sample


@given(awkward_samples(), st.sampled_from([0.3, 0.01, 0.001, 1e-4]))
def test_codes_meet_the_optimality_conditions(X, p):
    assert_optimal(unit_rows(X), l1_coefficients(X, penalty=p).toarray(), p)


@given(awkward_samples())
def test_penalty_zero_reaches_the_linear_programs_optimum(X):
    assert_exact(unit_rows(X), [0, len(X) - 1])


def test_penalty_zero_is_exact_on_faces(faces):
    assert_exact(faces[0][:80], [0, 40, 79])


@pytest.mark.parametrize("p", [0.1, 0.01, 0.001])
def test_objectives_match_spams(faces, p):
    assert_matches_spams(faces[0], p, np.arange(0, 220, 1 if p > 0.001 else 5))


@pytest.mark.parametrize("shape", [(250, 40), (60, 200)])
def test_objectives_match_spams_on_signed_rows(shape):
    X = unit_rows(np.random.default_rng(0).normal(size=shape))
    assert_matches_spams(X, 0.01, np.arange(len(X)))


@pytest.mark.parametrize(("p", "stride"), [(0.01, 8), (0.001, 100)])
def test_objectives_match_spams_on_yale_b(real_data, p, stride):
    yale = load_dataset(real_data("YaleB_32x32.mat"))
    train, _ = split_per_class(yale.y, 20, random_state=0)
    X = unit_rows(occlude(yale.X, yale.image_shape, 5, random_state=0)[train])
    assert_matches_spams(X, p, np.arange(0, 760, stride))


@pytest.mark.parametrize("solver", ["auto", "spams"])
def test_many_duplicates_get_optimal_codes(faces, solver):
    if solver == "spams":
        pytest.importorskip("spams")
    X = faces[0].copy()
    X[[5, 90]], X[100:170], X[7] = X[[6, 91]], X[99], 0
    assert_optimal(X, l1_coefficients(X, solver=solver).toarray(), 0.01)


def test_the_spams_solver_returns_spams_own_codes(faces):
    pytest.importorskip("spams")
    X = faces[0][:60]
    C = l1_coefficients(X.astype(np.longdouble), penalty=np.float32(0.125), solver="spams")
    np.testing.assert_allclose(C.toarray(), spams_codes(X, X, np.arange(60), 0.125, 1), atol=1e-12)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_labels_code_each_class_alone(faces, n_jobs):
    order = np.random.default_rng(0).permutation(220)[:90]
    X, y = faces[0][order], np.array([f"person {k}" for k in faces[1][order]])
    y[0] = "alone"
    C = l1_coefficients(X, y, n_jobs=n_jobs).toarray()
    assert not C[y[:, None] != y].any()
    for label in set(y):
        assert_optimal(X[y == label], C[np.ix_(y == label, y == label)], 0.01)


def test_new_samples_get_optimal_codes(faces):
    atoms, X = faces[0][::2], faces[0][1::2]
    C = sparse_codes(255 * X, 3 * atoms).toarray()
    g = np.clip(X - C @ atoms, -0.01, 0.01) @ atoms.T / 0.01
    assert np.abs(g).max() < 1.001
    np.testing.assert_allclose(g[C != 0], np.sign(C[C != 0]), atol=1e-3)


def test_the_graph_is_the_symmetrised_codes_and_suits_scikit_learn():
    X = load_digits().data[:150]
    C, W = np.abs(l1_coefficients(X).toarray()), l1_graph(X)
    np.testing.assert_array_equal(W.toarray(), (C + C.T) / 2)
    assert spectral_embedding(W, n_components=2, random_state=0).shape == (150, 2)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_scale_changes_nothing(faces, scale):
    X = faces[0][:40]
    difference = l1_coefficients(scale * X) - l1_coefficients(X)
    assert abs(difference).max() < 1e-4


def test_callers_may_be_threads_and_blas_is_restored(faces):
    expected = l1_coefficients(faces[0]).toarray()
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        for C in pool.map(lambda jobs: l1_coefficients(faces[0], n_jobs=jobs), [1, 2, 3, None]):
            np.testing.assert_allclose(C.toarray(), expected, atol=1e-3)
    assert threadpool_info() == before


@pytest.mark.parametrize("limit", ["MAX_GRAM_ATOMS", "MAX_TABLE_ATOMS", "ATOMS_PER_TARGET"])
def test_codes_are_optimal_where_the_atoms_products_are_too_many_to_keep(faces, monkeypatch, limit):
    monkeypatch.setattr(dictionary, limit, 0)
    assert_optimal(faces[0], l1_coefficients(faces[0]).toarray(), 0.01)


def test_the_tables_estimate_is_within_its_bound(faces):
    X = faces[0][:50]
    _, _, table = dictionary.prepare_dictionary(X.astype(np.float32), 50, lambda f: f(slice(0, 50)))
    for x, a in zip(X[:10], l1_coefficients(X).toarray(), strict=False):
        r, g = x - a @ X, np.empty(50)
        c = np.clip(r, -0.01, 0.01)
        bound = dictionary.estimate_gradient(g, X @ x, table, np.flatnonzero(a), a, r, c)
        assert np.abs(g - X @ c).max() <= bound < 2e-4


@pytest.mark.parametrize("p", [0.01, 0.001, 4e-4])
def test_float32_alone_solves_faces_and_tall_rows(faces, monkeypatch, p):
    monkeypatch.setattr(coder, "DOUBLE_VISITS", 0)
    for X in faces[0], unit_rows(np.random.default_rng(0).normal(size=(200, 48))):
        assert_optimal(X, l1_coefficients(X, penalty=p).toarray(), p)


@pytest.mark.parametrize("seed", range(6))
def test_codes_that_use_nearly_every_atom_are_optimal(seed):
    X = unit_rows(np.random.default_rng(seed).normal(size=(68, 88)))
    assert_optimal(X, l1_coefficients(X, penalty=1e-4).toarray(), 1e-4)


def test_float64_finishes_what_float32_leaves(faces, monkeypatch):
    monkeypatch.setattr(dictionary, "MAX_TABLE_ATOMS", 0)  # with it, a round has many visits
    monkeypatch.setattr(coder, "SINGLE_VISITS", 1)
    assert_optimal(faces[0], l1_coefficients(faces[0]).toarray(), 0.01)


def test_an_unconverged_answer_is_never_returned(faces, monkeypatch):
    monkeypatch.setattr(dictionary, "MAX_TABLE_ATOMS", 0)
    monkeypatch.setattr(coder, "SINGLE_VISITS", 1)
    monkeypatch.setattr(coder, "DOUBLE_VISITS", 2)
    with pytest.raises(RuntimeError, match="could not prove"):
        l1_coefficients(faces[0])


def test_an_overflow_is_never_taken_for_an_answer(faces, monkeypatch):
    def overflow(dictionary, X, own, active, first, gradients, state, p, stop):
        state[1][0] = np.nan
        return np.ones(len(active), bool)

    monkeypatch.setattr(rounds, "_round", overflow)
    with pytest.raises(RuntimeError, match="could not prove 1 of"):
        l1_coefficients(faces[0][:20], n_jobs=1)


@pytest.mark.parametrize("solver", ["auto", "spams"])
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": [[1, np.nan], [1, 2]]}, "NaN"),
        ({"X": [[1, np.inf], [1, 2]]}, "infinity"),
        ({"X": [[1, 2]]}, "1 sample"),
        ({"y": [0, 0]}, "3 samples but y has 2"),
        ({"y": [0, 1, 2]}, "only 1 sample"),
        ({"y": [0, 0, np.nan]}, "NaN"),
        ({"y": ["a", "a", None]}, "missing labels"),
        ({"penalty": -1}, "penalty"),
        ({"penalty": np.nan}, "penalty"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"solver": "lars"}, "solver"),
    ],
)
def test_bad_input_is_named(solver, arguments, message):
    with pytest.raises(ValueError, match=message):
        l1_coefficients(**{"X": np.eye(3) + 1, "solver": solver} | arguments)


def test_spams_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match="penalty above 0"):
        l1_coefficients(np.eye(3), penalty=0, solver="spams")
    with pytest.raises(ValueError, match="at most 16,000"):
        l1_coefficients(np.ones((3, 32_256)), solver="spams")


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
def test_ctrl_c_ends_the_block_in_hand_and_starts_no_other(faces, monkeypatch):
    solve_block, solved = coder.solve_block, []

    def interrupted(dictionary, X, own, p, visits, stop, start=None):
        if not solved:
            time.sleep(0.05)  # lets the main thread begin to wait
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            for _ in range(3000):
                if stop[0]:
                    break
                time.sleep(0.01)
            time.sleep(0.2)  # lets it cancel the other block
        codes, left = solve_block(dictionary, X, own, p, visits, stop, start)
        solved.append((own[0], len(X) - len(left)))
        return codes, left

    monkeypatch.setattr(coder, "solve_block", interrupted)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            l1_coefficients(faces[0], n_jobs=1)
    finally:
        signal.signal(signal.SIGINT, handler)
    assert set(solved) == {(0, 0)}
