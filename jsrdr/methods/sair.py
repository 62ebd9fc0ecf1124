"""A classifier-specific intermediate representation (Ma, Yang, Sebe, Zheng and Hauptmann)."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jsrdr.graphs.samples import class_members
from jsrdr.methods.base import Projection, Task
from jsrdr.methods.losses import Loss
from jsrdr.methods.regression import Regression, Targets
from jsrdr.methods.ridge import ridge_rounds


class SAIR(Projection):
    """Minimises ``Σᵢ‖xᵢQC + b − yᵢ‖ + alpha · ‖C‖²`` subject to ``QᵀQ = I``, for one-hot yᵢ.

    This is RDR's problem with labels as targets. It has no graph, and at most one component fewer
    than there are classes, which is the default. ``alpha`` is the ridge on C. The other
    parameters and attributes are as in :class:`L1GJSRDR`.

    Attributes
    ----------
    label_weights_ : array of shape (n_components_, n_classes)
        C, with the classes in sorted order.
    intercept_ : array of shape (n_classes,)
        b.

    References
    ----------
    Z. Ma, Y. Yang, N. Sebe, K. Zheng and A. G. Hauptmann, "Multimedia event detection using a
    classifier-specific intermediate representation", IEEE Transactions on Multimedia.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> SAIR().fit_transform(*load_iris(return_X_y=True)).shape
    (150, 2)
    """

    supervised = True

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float = 0.01,
        loss: str | Loss = "l21",
        max_iter: int = 8,
        tol: float = 1e-3,
        normalize: bool = True,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.loss = loss
        self.max_iter = max_iter
        self.tol = tol
        self.normalize = normalize
        self.verbose = verbose

    def _fit(self, task: Task) -> NDArray:
        X, classes = task.X, class_members(task.y, len(task.X))
        c = len(classes)
        reason = f"SAIR has one direction fewer than the classes, and y has {c} class(es)"
        wanted = self._settle(task.wanted, c - 1, reason)
        d = self._dimension(X - X[0], wanted, task.memo.within("differences"), task.automatic)
        Y = np.zeros((len(X), c))
        for k, members in enumerate(classes):
            Y[members, k] = 1
        W = sparse.eye_array(len(X), format="csr")
        problem = Regression(X, Targets(Y), W, loss=self.loss)
        rounds = ridge_rounds(problem, d, self.alpha, intercept=True)
        fit = self._iterate(rounds, self.max_iter, self.tol)
        self.label_weights_, self.intercept_ = fit.P, fit.intercept
        return fit.Q
