import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.linear_model import MultiTaskLasso, Ridge

from jsrdr import FSSL, LPP, RDR, SAIR
from jsrdr.datasets import make_faces
from jsrdr.graphs import unit_rows
from jsrdr.methods import graph
from jsrdr.methods.fssl import ZeroProjectionError
from jsrdr.numerics.linalg import principal_axes, refined_ridge


def naive_rdr(X, W, d, alpha, rounds):
    F = W
    for _ in range(rounds):
        A, M = X.T @ (F.sum(axis=0)[:, None] * X) + alpha * np.eye(X.shape[1]), X.T @ F.T @ X
        Q = np.linalg.qr(linalg.eigh(M @ M.T, A)[1][:, ::-1][:, :d])[0]
        P = np.linalg.solve(Q.T @ A @ Q, Q.T @ M)
        F = W / (2 * (lengths := cdist(X, X @ Q @ P)))
    return Q, (W * lengths).sum() + alpha * (P**2).sum()


@pytest.mark.parametrize("supervised", [True, False])
def test_rdr_matches_the_dense_generalised_eigenproblem(faces, supervised):
    model = RDR(6, alpha=0.1, supervised=supervised, max_iter=4, tol=0).fit(*faces)
    Q, J = naive_rdr(faces[0], model.graph_.toarray(), 6, model.alpha, 4)
    np.testing.assert_allclose(np.abs(model.components_ @ Q), np.eye(6), atol=1e-6)
    assert model.objective_[-1] == pytest.approx(J, rel=1e-8)


def test_rdrs_subspace_iteration_reaches_the_dense_answer():
    made = make_faces(10, 25, (20, 20), random_state=0)
    model = RDR(15, alpha=0.1, max_iter=3, tol=0).fit(made.X, made.y)
    Q, J = naive_rdr(unit_rows(made.X), model.graph_.toarray(), 15, model.alpha, 3)
    assert linalg.subspace_angles(model.components_.T, Q).max() < 0.01
    assert model.objective_[-1] == pytest.approx(J, rel=1e-6)


def test_a_graph_of_low_rank_still_gives_every_component(faces):
    model = RDR(9, graph=lambda X, y: y[:, None] == y, loss="squared").fit(*faces)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(9), atol=1e-10)


def test_sair_meets_its_optimality_conditions(faces):
    X, y = faces
    model = SAIR(alpha=0.3, max_iter=2000, tol=1e-13).fit(X, y)
    coefficients = model.components_.T @ model.label_weights_
    residuals = X @ coefficients + model.intercept_ - (y[:, None] == np.unique(y))
    lengths = np.linalg.norm(residuals, axis=1, keepdims=True)
    assert model.objective_[-1] == pytest.approx(lengths.sum() + 0.3 * (coefficients**2).sum())
    pull = residuals / np.maximum(lengths, 1e-6)
    np.testing.assert_allclose(X.T @ pull + 0.6 * coefficients, 0, atol=1e-3)
    np.testing.assert_allclose(pull.sum(axis=0), 0, atol=1e-3)


def test_sair_without_reweighting_is_ridge_regression(faces):
    X, y = faces
    model, ridge = SAIR(loss="squared").fit(X, y), Ridge(0.01).fit(X, y[:, None] == np.unique(y))
    np.testing.assert_allclose(model.label_weights_.T @ model.components_, ridge.coef_, atol=1e-7)


@pytest.mark.parametrize(("supervised", "d"), [(True, 3), (True, 8), (False, 4)])
def test_fssl_is_the_multitask_lasso_on_the_graphs_top_eigenvectors(faces, supervised, d):
    X, y = faces
    model = FSSL(d, mu=20, supervised=supervised, max_iter=3000, tol=1e-12).fit(X, y)
    W, Z = model.graph_.toarray(), model.embedding_
    D = np.diag(W.sum(axis=0))
    top = linalg.eigh(W, D, eigvals_only=True)[::-1][:d]
    np.testing.assert_allclose(Z.T @ D @ Z, np.eye(d), atol=1e-9)
    np.testing.assert_allclose(W @ Z, D @ Z * top, atol=1e-8)
    lasso = MultiTaskLasso(1 / (40 * len(X)), fit_intercept=False, tol=1e-10, max_iter=10**6)
    np.testing.assert_allclose(model.components_, lasso.fit(X, Z).coef_, atol=2e-3)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e-2), (1, 1e-7), (1e25, 1e48), (1e-25, 1e-52)])
def test_a_ridge_that_starts_in_float32_ends_as_accurate_as_float64(scale, shift):
    rng = np.random.default_rng(0)
    X = rng.random((30, 5)) @ rng.random((5, 80)) + 1e-3 * rng.normal(size=(30, 80))
    X, G, Y = scale * unit_rows(X), 1 + rng.random(80), rng.normal(size=(30, 3))
    stacked = np.vstack([X, np.diag(np.sqrt(shift * G))])
    expected = np.linalg.lstsq(stacked, np.vstack([Y, np.zeros((80, 3))]))[0]
    A, misfit = refined_ridge(X, G, shift, Y)
    assert np.linalg.norm(A - expected) < 1e-6 * np.linalg.norm(expected)
    np.testing.assert_allclose(misfit, Y - X @ expected, atol=1e-5)


@pytest.mark.parametrize("mu", [20, 1000])
def test_fssl_stops_after_six_rounds_as_low_as_plain_reweighting_after_ten(faces, mu):
    X, y = faces
    model = FSSL(4, mu=mu, max_iter=6, tol=0).fit(X, y)
    Z, G = model.embedding_, np.ones(X.shape[1])
    for _ in range(11):  # one for the start, and ten rounds
        A = np.linalg.solve(X.T @ X + np.diag(G) / mu, X.T @ Z)
        G = 1 / (2 * np.linalg.norm(A, axis=1))
    plain = np.linalg.norm(A, axis=1).sum() + mu * np.sum((X @ A - Z) ** 2)
    assert model.objective_[-1] <= 1.001 * plain
    assert (np.diff(model.objective_) < 0).all()


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_principal_axes_are_the_singular_vectors_and_stay_orthonormal_past_the_rank(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1]))
    values, axes = principal_axes(X, 5)
    _, singular, expected = np.linalg.svd(X)
    np.testing.assert_allclose(values, singular[:5] ** 2, atol=1e-10)
    np.testing.assert_allclose(np.abs(expected[:3] @ axes), np.eye(3, 5), atol=1e-10)
    np.testing.assert_allclose(axes.T @ axes, np.eye(5), atol=1e-10)


def test_fssls_lanczos_and_dense_embeddings_agree(faces, monkeypatch):
    dense = FSSL(4, supervised=False).fit(*faces)
    monkeypatch.setattr(graph, "MAX_DENSE", 5)
    lanczos = FSSL(4, supervised=False).fit(*faces)
    np.testing.assert_allclose(lanczos.components_, dense.components_, atol=1e-7)


def test_fssl_reports_a_mu_that_leaves_nothing(faces):
    with pytest.raises(ZeroProjectionError, match="makes the projection zero"):
        FSSL(mu=0.01).fit(*faces)


def test_lpp_solves_its_eigenproblem_after_pca(faces):
    X, y = faces
    model = LPP(4, variance=0.95, supervised=False).fit(X, y)
    pca, W = PCA(0.95, svd_solver="full").fit(X), model.graph_.toarray()
    scores = pca.transform(X)
    vectors = linalg.eigh(scores.T @ W @ scores, scores.T @ np.diag(W.sum(axis=0)) @ scores)[1]
    expected = unit_rows(vectors[:, ::-1][:, :4].T @ pca.components_)
    np.testing.assert_allclose(np.abs(model.transform(X)), np.abs((X - pca.mean_) @ expected.T))


@pytest.mark.parametrize("model", [FSSL(3), LPP(3, variance=1.0)], ids=repr)
def test_tied_eigenvalues_do_not_leave_the_result_to_the_sample_order(model):
    faces = make_faces(10, 5, (16, 16), random_state=0)
    X, y = faces.X, faces.y
    order = np.random.default_rng(0).permutation(len(X))
    features = model.fit_transform(X, y)
    assert (np.diff(features.var(axis=0)) < 0).all()
    np.testing.assert_allclose(model.fit(X[order], y[order]).transform(X), features, atol=1e-6)
