"""The L1 solver for one block of samples: working sets, continuation and the stopping rule.

    minimise over a and e:  ½‖x − aX − e‖² / p + ‖a‖₁ + ‖e‖₁

Eliminating e leaves a Huber loss, and p = 0 is the limit. In each round one matrix product gives
every unfinished sample's gradient. A sample is finished when it meets the optimality conditions
and its duality gap is closed; otherwise it picks a working set and takes Newton steps there. Each
sample starts at a large penalty, its *level*, and lowers it towards p as it converges.
"""

import numpy as np
from numpy.typing import NDArray

from jsrdr.graphs.lasso.newton import FIRST_DAMPING, ONE_STEP, newton_steps
from jsrdr.graphs.lasso.optimality import check_gap, is_tight
from jsrdr.graphs.lasso.working_set import to_sizes, working_set
from jsrdr.numerics.compiled import blank_flags, kernel, raised

# How closely, as a share of the penalty, each gradient must meet its optimality condition.
SLACK = 1e-4
# Below this penalty the level need not reach p: it falls only until the gap closes.
VANISHING_PENALTY = 1e-7
# The rest change only the speed, and little.
FIRST_LEVEL, LEVEL_DECAY = 0.02, 0.3
NEARLY = 0.97  # atoms whose gradient passes this share of the level are candidates
PRODUCT_SPEEDUP = 4  # of a matrix product over adding up rows, for the same arithmetic
MAX_VISITS = 12  # working sets that a sample may try between two exact gradients

# The atoms, their Gram matrix and their transpose. The last two may be empty.
Dictionary = tuple[NDArray, NDArray, NDArray]


@kernel
def _gradient_from_gram(
    g: NDArray,
    dictionary: Dictionary,
    own: int,
    support: NDArray,
    a: NDArray,
    r: NDArray,
    c: NDArray,
) -> bool:
    """Set g to (x − aX − e)Xᵀ by adding up a few rows, unless a matrix product would be cheaper.

    Cancellation leaves this good enough to choose atoms by, but not to prove optimality.
    """
    _, gram, pixels = dictionary
    if own < 0 or not len(pixels):
        return False
    flags = blank_flags(len(r))
    for i in range(len(r)):
        flags[i] = c[i] != r[i]
    outliers = raised(flags)
    if (len(support) + len(outliers)) * PRODUCT_SPEEDUP > len(r):
        return False
    for j in range(len(g)):
        g[j] = gram[own, j]
    for atom in support:
        if a[atom] != 0:
            weight = g.dtype.type(a[atom])
            for j in range(len(g)):
                g[j] -= weight * gram[atom, j]
    for i in outliers:
        weight = r[i] - c[i]
        for j in range(len(g)):
            g[j] -= weight * pixels[i, j]
    return True


@kernel
def _round(
    dictionary: Dictionary,
    X: NDArray,
    own: NDArray,
    active: NDArray,
    gradients: NDArray,
    state: tuple[NDArray, NDArray, NDArray, NDArray, NDArray],
    p: float,
    stop: NDArray,
) -> NDArray:
    """Test each active sample, improve it if it fails, and return which ones passed."""
    atoms, gram, _ = dictionary
    codes, residuals, clipped, levels, dampings = state
    done = np.zeros(len(active), np.bool_)
    for k in range(len(active)):
        s, g = active[k], gradients[k]
        a, r, c = codes[s], residuals[s], clipped[s]
        # While gradients come cheaply, stay with this sample, whose atoms are in the cache.
        for visit in range(MAX_VISITS):
            if stop[0]:
                return done
            if own[s] >= 0:
                g[own[s]] = 0
            level, largest = levels[s], to_sizes(g)
            violation, too_high = largest / level - 1, level > p
            # Only a matrix product's gradient is exact enough to finish on.
            noise = 8 * np.finfo(g.dtype).eps / level if visit else 0.0
            if p < VANISHING_PENALTY:
                near = level < 1e-4 or largest == 0
            else:
                slack = SLACK + noise
                near = not too_high and violation < slack and is_tight(a, g, (1 - slack) * level)
            if near:
                optimal, too_high = check_gap(X[s], a, r, c, largest, level, p)
                done[k] = optimal and not visit
                if optimal or (visit and not too_high):
                    break
            # Solving a working set far better than the atoms outside it allow is wasted work.
            goal = 0.1 * min(violation, 1.0) if violation > 1e-2 else 1e-6
            if level >= 1:  # the start, where no pixel is clipped: one step is enough
                level = levels[s] = max(p, FIRST_LEVEL)
                goal = ONE_STEP
            elif too_high and violation < 0.5:
                levels[s], goal = max(p, LEVEL_DECAY * level), 0.1
            chosen = working_set(a, g, NEARLY * level, max(largest, level))
            dampings[s] = newton_steps(atoms, gram, chosen, a, r, c, levels[s], dampings[s], goal)
            if not _gradient_from_gram(g, dictionary, own[s], chosen, a, r, c):
                break
    return done


def solve_block(
    dictionary: Dictionary,
    X: NDArray,
    own: NDArray,
    p: float,
    max_rounds: int,
    stop: NDArray,
    start: NDArray | None = None,
) -> tuple[NDArray, NDArray]:
    """Code the rows of X, and return the dense codes and the rows not proven optimal.

    Row i is atom ``own[i]``, which it may not use, or no atom if that is −1. Setting ``stop[0]``
    from another thread ends the work early.
    """
    (atoms, gram, _), n = dictionary, len(X)
    if start is None:
        codes, residuals, level = np.zeros((n, len(atoms))), X.copy(), max(p, 1.0)
    else:
        codes, residuals, level = start, X - start @ atoms, p
    clipped = np.clip(residuals, -level, level)
    state = (codes, residuals, clipped, np.full(n, level), np.full(n, FIRST_DAMPING))
    active = np.arange(n)
    for count in range(max_rounds):
        if count == 0 and start is None and own[0] >= 0 and len(gram):
            gradients = gram[own]
        else:
            gradients = (clipped if len(active) == n else clipped[active]) @ atoms.T
        active = active[~_round(dictionary, X, own, active, gradients, state, p, stop)]
        if not len(active) or stop[0]:
            break
    return codes, active
