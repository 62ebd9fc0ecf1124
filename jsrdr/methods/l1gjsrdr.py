"""Joint sparse robust discriminant regression based on the L1 graph (Niu and Chen)."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from jsrdr.methods import descent, paper
from jsrdr.methods.base import Graph, GraphProjection
from jsrdr.methods.regression import Regression
from jsrdr.methods.training import Memo
from jsrdr.numerics.linalg import column_signs, principal_rotation

# Each solver's (max_iter, tol). The descent stops early because a lower objective is not better
# recognition: docs/method.md has the evidence.
STOPPING = {"descent": (1, 1e-6), "paper": (30, 1e-3)}


class L1GJSRDR(GraphProjection):
    """A row-sparse projection from which each sample reconstructs its graph neighbours.

    Minimises ``J = Σᵢⱼ Wᵢⱼ‖xᵢ − xⱼQP‖ + alpha · ‖Q‖₂,₁`` subject to ``QᵀQ = I``. The features XQ
    are uncorrelated, with falling variance.

    Parameters
    ----------
    n_components : int, optional
        By default the number of classes plus 20, or as many as the data allow.
    alpha : float
        The weight of row sparsity.
    supervised : bool
        Keep the graph's edges within classes. False is the paper's literal reading.
    graph_penalty : float
        The L1 graph's penalty; see :func:`jsrdr.l1_coefficients`.
    edge_weights : "magnitude", "positive" or "binary", optional
        The L1 graph's weights, from its coefficients C: ``(|C| + |C|ᵀ) / 2``; C's positive
        entries, which makes it directed; or 1 for every edge.
    graph : "l1", "knn" or callable
        A callable takes the normalised X and y (None unless ``supervised``) and returns W.
    n_neighbors : int
        For the kNN graph.
    loss : "l21" or "squared"
        "squared" squares each residual length, which turns the robust reweighting off.
    solver : "descent" or "paper"
        Ours, which never raises J, or the paper's iteration as we reconstruct it.
    lam : float
        The paper solver's multiplier λ.
    n_features_to_select : int, optional
        Keep this many features: those that last longest as the sparsity weight rises. The model
        is then fitted on them alone, and Q's other rows are zero.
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
        Qᵀ.
    reconstruction_ : array of shape (n_components_, n_features)
        P.
    graph_ : sparse array of shape (n_samples, n_samples)
        W.
    feature_importances_ : array of shape (n_features,)
        The lengths of Q's rows.
    objective_ : array of shape (n_iter_,)
        J after each step; the last is the fitted model's.
    n_components_, n_iter_ : int
    converged_ : bool
        Whether ``tol``, and not ``max_iter``, ended the fit.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> L1GJSRDR().fit(X[:300], y[:300]).transform(X).shape
    (1797, 30)
    """

    _may_be_none = ("n_components", "edge_weights", "n_features_to_select", "max_iter", "tol")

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
        loss: str = "l21",
        solver: str = "descent",
        lam: float = 0.1,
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
        self.lam = lam
        self.n_features_to_select = n_features_to_select
        self.max_iter = max_iter
        self.tol = tol
        self.normalize = normalize
        self.random_state = random_state
        self.verbose = verbose

    def _fit(self, X: NDArray, classes: list[NDArray], memo: Memo) -> NDArray:
        m, wanted = X.shape[1], self._wanted(classes)
        count = self.n_features_to_select or m
        if count > m:
            raise ValueError(f"n_features_to_select={count} is more than X's {m} features.")
        problem = Regression.on_graph(X, self.graph_, self.loss == "squared")
        d, kept = self._dimension(problem.X, wanted), np.arange(m)
        if count < m:
            d = self._settle(d, count, f"n_features_to_select is {count}")
            kept = descent.select_features(problem, d, count)
            problem = replace(problem, X=problem.X[:, kept])
            d = self._dimension(problem.X, d)

        if self.solver == "descent":
            fits = descent.descend(problem, d, self.alpha)
        else:
            random = check_random_state(self.random_state)
            fits = paper.iterate(problem, d, self.alpha, self.lam, random)
        steps, tol = STOPPING[self.solver]
        fit = self._iterate(
            fits,
            lambda fit: descent.objective(fit, self.alpha),
            self.max_iter or steps,
            tol if self.tol is None else self.tol,
        )

        # J is blind to a rotation of Q's columns, so choose the one that orders them.
        rotation = principal_rotation(fit.Z if len(fit.Z) == len(X) else X[:, kept] @ fit.Q)
        rotation *= column_signs(fit.Q @ rotation)
        self.reconstruction_ = rotation.T @ fit.P
        Q = np.zeros((m, d))
        Q[kept] = fit.Q @ rotation
        return Q
