"""A classifier-specific intermediate representation (Ma, Yang, Sebe, Zheng and Hauptmann)."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from jsrdr.methods.base import Projection
from jsrdr.methods.regression import Regression
from jsrdr.methods.training import Memo
from jsrdr.numerics.linalg import column_signs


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
        loss: str = "l21",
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

    def _fit(self, X: NDArray, classes: list[NDArray], memo: Memo) -> NDArray:
        c = len(classes)
        reason = f"SAIR has one direction fewer than the classes, and y has {c} class(es)"
        wanted = self._settle(self._wanted(classes), c - 1, reason)
        d = self._dimension(X - X[0], wanted)
        Y = np.zeros((len(X), c))
        for k, members in enumerate(classes):
            Y[members, k] = 1
        problem = Regression(X, Y, sparse.eye_array(len(X), format="csr"), self.loss == "squared")
        fit = self._iterate(
            problem.ridge_rounds(d, self.alpha, intercept=True),
            lambda fit: fit.loss + self.alpha * np.sum(fit.P**2),
            self.max_iter,
            self.tol,
        )
        signs = column_signs(fit.Q)
        self.label_weights_ = signs[:, None] * fit.P
        self.intercept_ = fit.intercept
        return fit.Q * signs
