"""What `RobustFaceClassifier` is measured against."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from jsrdr.graphs import sparse_codes, unit_rows
from jsrdr.graphs.samples import class_members, join_classes
from jsrdr.numerics.linalg import Ridge
from jsrdr.recognition.discriminant import TINY, subtract_class_means
from jsrdr.recognition.images import TONES, tone_map

# Samples coded at a time: enough to keep the solver busy, and their products with the atoms small.
CODED_AT_ONCE = 2048


class ToneMap(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Map grey levels through one of `TONES`, then scale each row to unit length.

    >>> ToneMap("square root").fit_transform([[9, 16], [0, 25]]).round(2).tolist()
    [[0.6, 0.8], [0.0, 1.0]]
    """

    def __init__(self, tone: str = "square root") -> None:
        self.tone = tone

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Take the largest value as white."""
        if self.tone not in TONES:
            raise ValueError(f"tone must be one of {tuple(TONES)}, got {self.tone!r}.")
        self.white_ = np.abs(validate_data(self, X, dtype=np.float64)).max() or 1.0
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The mapped unit rows."""
        check_is_fitted(self)
        levels = validate_data(self, X, dtype=np.float64, reset=False) / self.white_
        return unit_rows(tone_map(levels, self.tone))


class ShrinkageLDA(ClassifierMixin, BaseEstimator):
    """`LinearDiscriminantAnalysis(solver="lsqr", shrinkage=...)`, solved on the smaller side.

    It predicts as scikit-learn's does, and is quick enough to tune on every split of a study.

    References
    ----------
    Friedman, "Regularized discriminant analysis", JASA 84(405), 1989.

    Examples
    --------
    >>> X, y = [[0, 1], [1, 1], [5, 0], [6, 1]], ["a", "a", "b", "b"]
    >>> ShrinkageLDA().fit(X, y).predict([[5, 1]]).tolist()
    ['b']
    """

    def __init__(self, shrinkage: float = 0.1) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Shrink the pooled covariance towards a multiple of I with the same trace."""
        if not 0 < (s := self.shrinkage) < 1:
            raise ValueError(f"shrinkage must lie between 0 and 1, got {s!r}.")
        R, labels = validate_data(self, X, y, dtype=np.float64, copy=True)
        check_classification_targets(labels)
        self.classes_, codes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        means = subtract_class_means(R, codes)
        ridge = s / (1 - s) * (float(np.vdot(R, R)) or TINY) / R.shape[1]
        self.coef_ = len(R) / (1 - s) * Ridge(R).factor(ridge).solve(means.T).T
        self.intercept_ = np.log(sizes / len(R)) - np.vecdot(self.coef_, means) / 2
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The likeliest class of each sample."""
        check_is_fitted(self)
        scores = validate_data(self, X, reset=False) @ self.coef_.T + self.intercept_
        return self.classes_[scores.argmax(axis=1)]


class SparseRepresentationClassifier(ClassifierMixin, BaseEstimator):
    """Sparse-representation classification with a pixel error.

    A sample is coded by all training samples as in the L1 graph, at the given `penalty`. The class
    whose part of the code comes closest to the sample less its pixel error wins.

    References
    ----------
    Wright, Yang, Ganesh, Sastry and Ma, "Robust face recognition via sparse representation",
    IEEE TPAMI 31(2), 2009.

    Examples
    --------
    >>> from jsrdr.datasets import make_faces
    >>> faces = make_faces(n_people=3, per_person=10)
    >>> SparseRepresentationClassifier().fit(faces.X[1:], faces.y[1:]).predict(faces.X[:1]).tolist()
    [0]
    """

    def __init__(self, penalty: float = 0.01) -> None:
        self.penalty = penalty

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the training samples as the dictionary."""
        samples, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self.dictionary_ = atoms = unit_rows(samples)
        self._members = sparse.csr_array((np.ones(len(codes)), (np.arange(len(codes)), codes)))
        groups = class_members(codes, len(codes))
        self._gram = join_classes([sparse.csr_array(atoms[g] @ atoms[g].T) for g in groups], groups)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The class of least residual for each sample."""
        check_is_fitted(self)
        samples, atoms = validate_data(self, X, reset=False), self.dictionary_
        winners = np.empty(len(samples), dtype=int)
        for rows in gen_batches(len(samples), CODED_AT_ONCE):
            a = sparse_codes(samples[rows], atoms, self.penalty)
            mix = a @ atoms
            # The pixel error is what the residual has beyond the penalty.
            cleaned = mix + np.clip(unit_rows(samples[rows]) - mix, -self.penalty, self.penalty)
            # Each class's squared residual, less the sample's own squared length.
            terms = a * (a @ self._gram) - 2 * (a * (cleaned @ atoms.T))
            winners[rows] = (terms @ self._members).toarray().argmin(axis=1)
        return self.classes_[winners]
