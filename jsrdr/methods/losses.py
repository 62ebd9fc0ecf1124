"""The robust regression's losses. Each gives its values and slopes at the residuals' lengths."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Loss = Callable[[NDArray], tuple[NDArray, NDArray]]


def l21(lengths: NDArray) -> tuple[NDArray, NDArray]:
    """The paper's loss: the length itself."""
    return lengths, np.ones_like(lengths)


def squared(lengths: NDArray) -> tuple[NDArray, NDArray]:
    """Least squares, under which reweighting changes no weight."""
    return lengths**2, 2 * lengths


LOSSES = {"l21": l21, "squared": squared}


def values_and_slopes(loss: str | Loss, lengths: NDArray) -> tuple[NDArray, NDArray]:
    """Call a loss, given by name or as a function, and check what it returns."""
    function = LOSSES[loss] if isinstance(loss, str) else loss
    returned = function(lengths.copy())  # a user's function may work in place
    shapes = [np.shape(part) for part in returned] if isinstance(returned, tuple | list) else None
    if shapes != [lengths.shape, lengths.shape]:
        raise ValueError(
            f"loss must return a pair (values, slopes) of arrays with the lengths' shape, "
            f"{lengths.shape}, got {shapes or type(returned).__name__}."
        )
    values, slopes = np.asarray(returned, np.float64)
    sound = np.isfinite(values) & np.isfinite(slopes) & (slopes >= 0)
    if not sound.all():
        first = sound.argmin()
        raise ValueError(
            "loss must return no NaN, infinity or negative slope, but at the length "
            f"{lengths[first]:.3g} its value is {values[first]:.3g} and its slope "
            f"{slopes[first]:.3g}."
        )
    if not slopes.any():
        raise ValueError(
            f"loss has slope 0 at every residual, so nothing can be learnt. The residuals' "
            f"lengths run from {lengths.min():.3g} to {lengths.max():.3g}: scale the loss to them."
        )
    return values, slopes
