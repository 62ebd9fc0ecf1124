"""Shrinkage LDA, with the scores of a sample or a person left out in closed form.

With R the samples less their class means and A = (RᵀR + ridge·I)⁻¹, a sample x matches a class
mean μ by xAμ / √(μAμ) ("cosine") or by xAμ − μAμ / 2 ("euclidean", the usual rule). Either is
linear in x. The origin is the mean of the class means.

Features come as an array Z of shape (n_parts, n_samples, n_features). Parts are taken to be
uncorrelated: each has its own A, and their products are added.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from jsrdr.numerics.linalg import Ridge

METRICS = ("cosine", "euclidean")
# Keeps a zero variance or length from dividing, for features whose own scale is about 1.
TINY = 1e-12


def class_means(Z: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The mean row of each class."""
    shares = 1 / np.bincount(codes)[codes]
    return sparse.csr_array((shares, (codes, np.arange(len(Z))))) @ Z


def subtract_class_means(Z: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Turn Z into R in place, and return the class means."""
    means = class_means(Z, codes)
    for row, code in zip(Z, codes, strict=True):  # Row by row, to need no second copy of Z.
        row -= means[code]
    return means


def has_repeats(codes: np.ndarray) -> bool:
    """Whether the samples can show how a class varies: half of the classes have two or more."""
    return bool(np.mean(np.unique(codes, return_counts=True)[1] > 1) >= 0.5)


def match(products: np.ndarray, lengths: np.ndarray, metric: str) -> np.ndarray:
    """Scores from the products xAμ and the squared lengths μAμ."""
    if metric == "cosine":
        return products / np.sqrt(np.maximum(lengths, TINY))
    return products - lengths / 2


class Rule:
    """The scores of a fitted discriminant, given each part's origin, means μ about it, and Aμ."""

    def __init__(
        self, origin: np.ndarray, means: np.ndarray, weights: np.ndarray, metric: str
    ) -> None:
        self.origin, self.weights, self.metric = origin, weights, metric
        self.lengths = np.vecdot(weights, means).sum(axis=0)

    def scores(self, Z: np.ndarray) -> np.ndarray:
        """A row for each sample and a column for each class."""
        products = ((Z - self.origin) @ self.weights.mT).sum(axis=0)
        return match(products, self.lengths, self.metric)


class Discriminant:
    """Fits `rule`, and can then score a class's samples as if it had never been seen.

    Without repeats the samples themselves stand in for R. That plays down what many classes
    share, such as the direction of the light. Z is overwritten.
    """

    def __init__(self, Z: np.ndarray, codes: np.ndarray, ridge: float, metric: str) -> None:
        self.codes, self.metric = codes, metric
        if has_repeats(codes):
            self.means = np.array([subtract_class_means(part, codes) for part in Z])
            self.subtracted = self.means
            variances = [_sample_variance(part, codes) for part in Z]
        else:
            self.means = np.array([class_means(part, codes) for part in Z])
            self.subtracted = np.zeros_like(self.means)
            variances = [max(part.var(axis=0).sum(), TINY) for part in Z]
        self.R = Z
        self.systems = [Ridge(R).factor(ridge * v) for R, v in zip(Z, variances, strict=True)]
        origin = self.means.mean(axis=1, keepdims=True)
        centred = self.means - origin
        self.rule = Rule(origin, centred, self._times_A(centred), metric)

    def scores_without(self, classes: np.ndarray) -> np.ndarray:
        """The scores that these classes' samples get, for the other classes, from a fit on those.

        Woodbury's identity takes their rows out of RᵀR. The ridge stays that of the whole set.
        """
        rows = np.isin(self.codes, classes)
        means, weights = (np.delete(a, classes, axis=1) for a in (self.means, self.rule.weights))
        origin = means.mean(axis=1, keepdims=True)
        means -= origin
        weights -= weights.mean(axis=1, keepdims=True)
        R = self.R[:, rows]
        RA = self._times_A(R)
        weights += np.linalg.solve(np.eye(rows.sum()) - RA @ R.mT, RA @ means.mT).mT @ RA
        samples = R + self.subtracted[:, self.codes[rows]]
        return Rule(origin, means, weights, self.metric).scores(samples)

    def _times_A(self, Z: np.ndarray) -> np.ndarray:
        return np.array(
            [system.solve(rows.T).T for system, rows in zip(self.systems, Z, strict=True)]
        )


def leave_one_out(
    Z: np.ndarray, codes: np.ndarray, ridges: Sequence[float]
) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """For each ridge, the products and lengths that each sample gets from a fit on the others.

    The ridge's unit stays that of the whole set. Classes of one give no rows.
    """
    parts = [_leave_one_out(part, codes, ridges) for part in Z]
    for ridge, *terms in zip(ridges, *parts, strict=True):
        products, lengths = np.sum(terms, axis=0)
        yield ridge, products, lengths


def _leave_one_out(
    Z: np.ndarray, codes: np.ndarray, ridges: Sequence[float]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The same for one part.

    Taking out a sample with residual r from a class of n moves that class's mean by −r / (n − 1),
    and the origin with it, and takes n rrᵀ / (n − 1) from RᵀR. So one eigendecomposition serves
    every sample and ridge.
    """
    R = Z - Z.mean(axis=0)
    if len(R) < R.shape[1]:  # Fewer coordinates with the same inner products.
        gram = R @ R.T
        R = np.linalg.cholesky(gram + TINY * (1 + gram.trace()) * np.eye(len(R)))
    means = subtract_class_means(R, codes)
    variance = _sample_variance(R, codes)
    energies, axes = np.linalg.eigh(R.T @ R / variance)
    others = np.bincount(codes)[codes] - 1
    R, own, others = R[others > 0], codes[others > 0], others[others > 0, None]
    R, means = (part @ axes / variance**0.5 for part in (R, means - means.mean(axis=0)))
    # About the new origin a class mean is m − shift · r, and the sample is its own m + reach · r.
    shift = (np.eye(len(means))[own] - 1 / len(means)) / others
    reach = 1 + 1 / (len(means) * others)
    for ridge in ridges:
        A = 1 / (energies + ridge)
        # Products under A of the residual r, the sample x and each class mean m.
        r_r, r_m, m_m = (R**2 @ A)[:, None], (R * A) @ means.T, (means * A) @ means.T
        r_x = reach * r_r + np.take_along_axis(r_m, own[:, None], axis=1)
        x_m = m_m[own] + reach * r_m - shift * r_x
        lengths = m_m.diagonal() - shift * (2 * r_m - shift * r_r)
        r_m -= shift * r_r
        gain = r_m / (others / (others + 1) - r_r)  # Sherman and Morrison's correction to A.
        yield x_m + gain * r_x, lengths + gain * r_m


def _sample_variance(R: np.ndarray, codes: np.ndarray) -> float:
    """A sample's expected squared distance from its class mean: the unit of our ridges."""
    return max(float(np.vdot(R, R)) / max(len(R) - len(np.unique(codes)), 1), TINY)
