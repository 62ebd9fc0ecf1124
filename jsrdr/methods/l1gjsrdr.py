"""Joint sparse robust discriminant regression based on the L1 graph (Niu and Chen)."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from jsrdr.methods import descent, paper, whitening
from jsrdr.methods.base import Task
from jsrdr.methods.graph import Graph, GraphProjection
from jsrdr.methods.losses import Loss
from jsrdr.methods.regression import Regression
from jsrdr.methods.training import Memo
from jsrdr.numerics.linalg import column_signs, principal_rotation

# What None means for each solver. The descent stops early because a lower objective is not better
# recognition: docs/method.md has the evidence.
DESCENT = {"max_iter": 1, "tol": 1e-6}
PAPER = {"max_iter": 30, "tol": 1e-3}
# Our additions trust every edge to join images of one person, so by default they need labels.
ADDITIONS = {"edge_weights": "binary", "whiten": True}
NO_ADDITIONS = {"edge_weights": "magnitude", "whiten": False}


class L1GJSRDR(GraphProjection):
    """A row-sparse projection from which each sample reconstructs its graph neighbours.

    Minimises ``J = Σᵢⱼ Wᵢⱼ‖xᵢ − xⱼQP‖ + alpha · ‖Q‖₂,₁`` subject to ``QᵀQ = I``. The features
    are XQR, where the d × d matrix R makes them uncorrelated, with falling variance.

    ``solver="paper"`` is the paper's method throughout. The defaults are ours: the descent, binary
    edges and whitening. For the descent alone, pass ``edge_weights="magnitude", whiten=False``.

    Parameters
    ----------
    n_components : int, optional
        By default the number of classes plus 20, or as many as the data allow. Without whitening
        it is also at most two thirds of the samples' rank. On a kNN or callable graph, all
        but the paper's solver then also stop at the number of W's positive eigenvalues.
    alpha : float
        The weight of row sparsity.
    supervised : bool
        Keep the graph's edges within classes. False is the paper's literal reading.
    graph_penalty : float
        The L1 graph's penalty; see :func:`jsrdr.l1_coefficients`.
    edge_weights : "magnitude", "positive" or "binary", optional
        W from the L1 graph's coefficients C, or from another graph's weights: ``(|C| + |C|ᵀ) / 2``;
        C's positive entries, which may be directed; or 1 for every edge. By default other graphs
        keep their weights, and the L1 graph's are "magnitude", or "binary" for the descent with
        labels.
    graph : "l1", "knn" or callable
        A callable takes the normalised X and y (None unless ``supervised``) and returns W.
        In the other two graphs, exact and near copies of a sample share its edges.
    n_neighbors : int
        For the kNN graph.
    loss : "l21", "squared" or callable
        What J makes of each residual's length: the length itself, or its square, which turns the
        robust reweighting off. A callable takes an array of positive lengths and returns two such
        arrays, the loss's values and its slopes.
    solver : "descent" or "paper"
        Ours, which never raises J, or the paper's iteration as we reconstruct it.
    q_step : "second", "both" or "exact"
        How the paper's solver reads its lost equation (15). Q is the second block of the block
        system's solution, or is fitted to both blocks, or solves (13) itself.
    lam : float
        The paper solver's multiplier λ.
    whiten : bool, optional
        Choose R so that neighbours differ about equally in every direction. Otherwise R is a
        rotation. By default True only for the descent with labels.
    n_features_to_select : int, optional
        Keep this many features, and fit the model on them alone. With whitening they are those of
        most weight in the projection; without, those that last longest as ``alpha`` rises.
    max_iter : int, optional
        By default 1 for the descent, which recognises best when stopped early, and 30 for the
        paper's solver. For the minimiser of J, whose Q is sparse, allow some hundreds.
    tol : float, optional
        Stop at this relative change in J: by default 1e-6, or 1e-3 for the paper's solver.
    normalize : bool
        Scale each sample to unit length, in ``fit`` and in ``transform``.
    random_state : int or RandomState, optional
        Seeds the paper solver's start. The descent is deterministic.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    components_ : array of shape (n_components_, n_features)
        (QR)ᵀ. Without whitening its rows are orthonormal.
    reconstruction_ : array of shape (n_components_, n_features)
        R⁻¹P, so that ``transform(X) @ reconstruction_`` is XQP.
    graph_ : sparse array of shape (n_samples, n_samples)
        W.
    feature_importances_ : array of shape (n_features,)
        The lengths of QR's rows, which are zero where Q's are.
    objective_ : array of shape (n_iter_,)
        J after each step; the last is the fitted model's.
    n_components_, n_iter_ : int
    converged_ : bool
        Whether ``tol``, and not ``max_iter``, ended the fit.

    References
    ----------
    Q. Niu and X. Chen, "Joint sparse robust discriminant regression based on L1 graph".

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> L1GJSRDR().fit(X[:300], y[:300]).transform(X).shape
    (1797, 30)
    """

    _may_be_none = ("n_components", "n_features_to_select", *PAPER, *ADDITIONS)

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 0.1,
        supervised: bool = True,
        graph_penalty: float = 0.01,
        edge_weights: str | None = None,
        graph: Graph = "l1",
        n_neighbors: int = 5,
        loss: str | Loss = "l21",
        solver: str = "descent",
        q_step: str = "second",
        lam: float = 1.0,
        whiten: bool | None = None,
        n_features_to_select: int | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        normalize: bool = True,
        random_state: int | np.random.RandomState | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.supervised = supervised
        self.graph_penalty = graph_penalty
        self.edge_weights = edge_weights
        self.graph = graph
        self.n_neighbors = n_neighbors
        self.loss = loss
        self.solver = solver
        self.q_step = q_step
        self.lam = lam
        self.whiten = whiten
        self.n_features_to_select = n_features_to_select
        self.max_iter = max_iter
        self.tol = tol
        self.normalize = normalize
        self.random_state = random_state
        self.verbose = verbose

    def _defaults(self) -> dict[str, Any]:
        if self.solver == "paper":
            return PAPER | NO_ADDITIONS
        return DESCENT | (ADDITIONS if self.supervised else NO_ADDITIONS)

    def _edge_weights(self) -> str | None:
        return self._setting("edge_weights") if self.graph == "l1" else self.edge_weights

    def _stops_at_graph_rank(self) -> bool:
        return self.solver == "descent" and super()._stops_at_graph_rank()

    def _prepare(self, task: Task) -> Task:
        if self._setting("whiten"):  # which weighs down any directions too many, so all can stay
            task = replace(task, automatic=False)
        return super()._prepare(task)

    def _fit(self, task: Task) -> NDArray:
        m, whiten = task.X.shape[1], self._setting("whiten")
        count = self.n_features_to_select or m
        if count > m:
            raise ValueError(f"n_features_to_select={count} is more than X's {m} features.")
        problem = task.memo.get("regression", lambda: Regression.on_graph(task.X, self.graph_))
        problem = replace(problem, loss=self.loss)
        memo, kept = task.memo.within("inputs"), np.arange(m)
        d = self._dimension(problem.X, task.wanted, memo, task.automatic)
        if count < m:
            d = self._settle(d, count, f"n_features_to_select is {count}")
            first = self._start(problem, d, memo)
            if whiten:
                kept = whitening.select_features(problem, first, count, task.X, self.graph_)
            else:
                kept = descent.select_features(problem, first, count)
            problem, memo = problem.on_features(kept), Memo()
            d = self._dimension(problem.X, d, memo, task.automatic)

        if self.solver == "descent":
            rounds = descent.descend(problem, self._start(problem, d, memo), self.alpha)
        else:
            q_step = getattr(memo.get("Q step", lambda: paper.QStep(problem)), self.q_step)
            random = check_random_state(self.random_state)
            rounds = paper.iterate(problem, q_step, d, self.alpha, self.lam, random)
        fit = self._iterate(rounds, self._setting("max_iter"), self._setting("tol"))

        # J is blind to any invertible map of the features, since P takes its inverse.
        Q = np.zeros((m, d))
        Q[kept] = fit.Q
        features = fit.Z if len(fit.Z) == len(task.X) else task.X @ Q
        mixing = whitening.whitening(features, self.graph_) if whiten else np.eye(d)
        mixing = mixing @ principal_rotation(features @ mixing)
        mixing *= column_signs(Q @ mixing)
        self.reconstruction_ = np.linalg.inv(mixing) @ problem.reconstruction(fit)
        return Q @ mixing

    def _start(self, problem: Regression, d: int, memo: Memo) -> NDArray:
        ridge = whitening.start_ridge(problem) if self._setting("whiten") else descent.START_RIDGE
        return memo.get(("start", d, ridge), lambda: descent.start(problem, d, ridge))
