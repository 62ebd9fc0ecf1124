"""Shrinkage LDA, with its leave-one-out scores in closed form.

With R the samples less their class means and A = (RᵀR + ridge·I)⁻¹, a sample x matches a class
mean μ by xAμ / √(μAμ) ("cosine") or by xAμ − μAμ / 2 ("euclidean", the usual rule). Either is
linear in x. The origin is the mean of the class means.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from jsrdr.numerics.linalg import Ridge

METRICS = ("cosine", "euclidean")
# Keeps a zero variance or length from dividing, for features whose own scale is about 1.
TINY = 1e-12


def subtract_class_means(Z: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Turn Z into R in place, and return the class means."""
    shares = 1 / np.bincount(codes)[codes]
    means = sparse.csr_array((shares, (codes, np.arange(len(Z))))) @ Z
    for row, code in zip(Z, codes, strict=True):  # Row by row, to need no second copy of Z.
        row -= means[code]
    return means


def sample_variance(R: np.ndarray, n_classes: int) -> float:
    """A sample's expected squared distance from its class mean: the unit of our ridges."""
    return max(float(np.vdot(R, R)) / max(len(R) - n_classes, 1), TINY)


def fit_discriminant(
    Z: np.ndarray, codes: np.ndarray, ridge: float, metric: str
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and offsets of each class's score. Z is overwritten."""
    means = subtract_class_means(Z, codes)
    origin, variance = means.mean(axis=0), sample_variance(Z, len(means))
    means -= origin
    weights = Ridge(Z).factor(ridge * variance).solve(means.T).T
    lengths = np.vecdot(weights, means)
    if metric == "cosine":
        weights /= np.sqrt(np.maximum(lengths, TINY))[:, None]
    return weights, -weights @ origin - (lengths / 2 if metric == "euclidean" else 0)


def leave_one_out(
    Z: np.ndarray, codes: np.ndarray, ridges: Sequence[float]
) -> Iterator[tuple[float, str, np.ndarray]]:
    """For each ridge and metric, the scores that each sample gets from a fit on the others.

    Taking out a sample with residual r from a class of n moves that class's mean by −r / (n − 1)
    and takes n rrᵀ / (n − 1) from RᵀR, so one eigendecomposition serves every sample and ridge.
    The origin and the ridge's unit stay those of the whole set. Classes of one give no rows.
    """
    R = Z - Z.mean(axis=0)
    if len(R) < R.shape[1]:  # Fewer coordinates with the same inner products.
        gram = R @ R.T
        R = np.linalg.cholesky(gram + TINY * (1 + gram.trace()) * np.eye(len(R)))
    means = subtract_class_means(R, codes)
    variance = sample_variance(R, len(means))
    energies, axes = np.linalg.eigh(R.T @ R / variance)
    others = np.bincount(codes)[codes] - 1
    R, own, others = R[others > 0], codes[others > 0], others[others > 0, None]
    R, means = (part @ axes / variance**0.5 for part in (R, means - means.mean(axis=0)))
    shift = np.eye(len(means))[own] / others
    for ridge in ridges:
        A = 1 / (energies + ridge)
        # Products under A of the residual r, the sample x and each class mean m.
        r_r, r_m, m_m = (R**2 @ A)[:, None], (R * A) @ means.T, (means * A) @ means.T
        r_x = r_r + np.take_along_axis(r_m, own[:, None], axis=1)
        x_m = m_m[own] + r_m - shift * r_x
        lengths = m_m.diagonal() - shift * (2 * r_m - shift * r_r)
        r_m -= shift * r_r
        gain = r_m / (others / (others + 1) - r_r)  # Sherman and Morrison's correction to A.
        x_m += gain * r_x
        lengths += gain * r_m
        yield ridge, "cosine", x_m / np.sqrt(np.maximum(lengths, TINY))
        yield ridge, "euclidean", x_m - lengths / 2
