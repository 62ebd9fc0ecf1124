"""The loaded data set, the limit on its size, and how loading fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

# 4 GB as float64: six times the whole of Extended Yale B at full size.
MAX_VALUES = 500_000_000


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled samples.

    Attributes
    ----------
    X : ndarray of shape (n_samples, n_features)
        One row a sample. Images are row-major, so ``X[0].reshape(image_shape)`` is upright.
    y : ndarray of shape (n_samples,)
        Each sample's class.
    image_shape : (height, width), or None for data that are not images
    name : str
        What to call the set in results and plots.
    """

    X: np.ndarray
    y: np.ndarray
    image_shape: tuple[int, int] | None = None
    name: str = "data"

    def __repr__(self) -> str:
        n_samples, n_features = np.shape(self.X)
        what = f"samples of {n_features} features"
        if self.image_shape is not None:
            what = f"images of {self.image_shape[0]} x {self.image_shape[1]}"
        classes = [repr(label) for label in dict.fromkeys(np.ravel(self.y).tolist())]
        shown = ", ".join(classes if len(classes) <= 4 else [*classes[:3], "...", classes[-1]])
        return f"<Dataset {self.name!r}: {n_samples} {what} in {len(classes)} classes: {shown}>"


class RefusedError(ValueError):
    """Data that are not damaged, but too large, ambiguous or of the wrong kind."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in any error that comes from reading it."""
    try:
        yield
    except RefusedError as error:
        raise ValueError(f"Cannot load {path}. {error}") from None
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # on damaged input, decoders raise errors of every type
        raise ValueError(
            f"Cannot load {path}. It is damaged, or is not what its name says ({error})."
        ) from error


def check_total(n_values: int, what: str, way_out: str) -> None:
    """Refuse a set past the limit. Call this before allocating it."""
    if n_values > MAX_VALUES:
        raise RefusedError(
            f"{what} would take {n_values:,} values ({8 * n_values / 1e9:,.1f} GB), "
            f"and the limit is {MAX_VALUES:,}. {way_out}"
        )
