"""The L1 solver for one block of samples: working sets, continuation and the stopping rule.

    minimise over a and e:  ½‖x − aX − e‖² / p + ‖a‖₁ + ‖e‖₁

Eliminating e leaves a Huber loss, and p = 0 is the limit. A *visit* to a sample finishes it if its
gradient meets the optimality conditions and its duality gap is closed; otherwise it picks a working
set and takes Newton steps there. Each sample starts at a large penalty, its *level*, and lowers it
towards p as it converges.

In each *round* one matrix product gives every unfinished sample's gradient, for one visit. Where
the dictionary has a table, that serves more visits, and most samples finish in their first round.
"""

import numpy as np
from numpy.typing import NDArray

from jsrdr.graphs.lasso.arrays import LANES, aligned_empty, blank_flags, raised
from jsrdr.graphs.lasso.dictionary import (
    TABLE_ERROR,
    Dictionary,
    estimate_gradient,
    first_gradients,
    refine_gradient,
)
from jsrdr.graphs.lasso.newton import FIRST_DAMPING, newton_steps
from jsrdr.graphs.lasso.optimality import check_gap, is_tight
from jsrdr.graphs.lasso.working_set import add_products, drop_unused, to_sizes, working_set
from jsrdr.numerics.compiled import kernel, leaf

# How closely, as a share of the penalty, each gradient must meet its optimality condition.
SLACK = 1e-4
# Below this penalty the level need not reach p: it falls only until the gap closes.
VANISHING_PENALTY = 1e-7
# The rest change only the speed.
FAST_DECAY, SLOW_DECAY = 0.25, 0.69  # the range of the factor by which the level falls
SLOW_ABOVE = 0.003  # below this level few pixels change sides, and it always falls fast
NEARLY = 0.97  # atoms whose gradient passes this share of the level are candidates
TABLE_VISITS = 20  # visits to each sample in one round, where there is a table
MAX_STEPS = 6  # Newton steps on one working set


@leaf
def _next_level(level: float, support: NDArray, r: NDArray, c: NDArray) -> float:
    """A lower level, but not much lower if the code uses almost as many atoms as it has inliers.

    Newton's steps are short where a few more clipped pixels would make the Hessian singular.
    """
    inliers = 0
    for i in range(len(r)):
        inliers += c[i] == r[i]
    crowding = len(support) / max(inliers, 1) if level > SLOW_ABOVE else 0.0
    return level * min(FAST_DECAY + 2 * crowding, SLOW_DECAY)


@kernel
def _round(
    dictionary: Dictionary,
    X: NDArray,
    own: NDArray,
    active: NDArray,
    first: NDArray,
    gradients: NDArray,
    state: tuple[NDArray, NDArray, NDArray, NDArray, NDArray],
    p: float,
    stop: NDArray,
) -> NDArray:
    """Test each active sample, improve it if it fails, and return which ones passed."""
    atoms, gram, table = dictionary
    codes, residuals, clipped, levels, dampings = state
    done = np.zeros(len(active), np.bool_)
    K = aligned_empty(0, 0, atoms)
    for k in range(len(active)):
        s, g = active[k], gradients[k]
        a, r, c = codes[s], residuals[s], clipped[s]
        flags = blank_flags(len(a))
        for j in range(len(a)):
            flags[j] = a[j] != 0
        support, known = raised(flags), 0  # K holds the products of the first `known` atoms
        error = TABLE_ERROR if len(table) and levels[s] >= 1 else 0.0  # a bound on that of g
        # While gradients come cheaply, stay with this sample, whose atoms are in the cache.
        for _ in range(TABLE_VISITS):
            if stop[0]:
                return done
            if own[s] >= 0:
                g[own[s]] = 0
            level, largest = levels[s], to_sizes(g)
            too_high = level > p
            if error and not too_high and largest < level + error:
                largest = refine_gradient(g, atoms, c, own[s], level - error)
            violation = largest / level - 1
            if p < VANISHING_PENALTY:
                near = level < 1e-4 or largest == 0
            else:
                tight = is_tight(support, g, (1 - SLACK) * level)
                near = tight and violation < SLACK and not too_high
            if near:
                norm = 0.0
                for atom in support:
                    norm += abs(a[atom])
                done[k], too_high = check_gap(X[s], norm, r, c, largest, level, p)
                if done[k]:
                    break

            # Solving a working set far better than the atoms outside it allow is wasted work.
            goal = 0.1 * min(violation, 1.0) if violation > 0.01 else 1e-6
            steps = 1 if violation > 0.1 and len(table) else MAX_STEPS
            if level >= 1:  # the start: one step, to the size of a typical pixel
                level = levels[s] = max(p, min(0.5, 1 / np.sqrt(len(r))))
                steps = 1
            elif too_high and violation < 0.5:
                levels[s], goal = max(p, _next_level(level, support, r, c)), 0.1
            chosen = working_set(support, g, NEARLY * level, max(largest, level))
            if len(K) < len(chosen) + LANES:
                side = (len(chosen) // LANES + 3) * LANES
                K, known = aligned_empty(side, side, atoms), 0
            add_products(K, known, atoms, gram, chosen)
            dampings[s] = newton_steps(
                atoms, K, chosen, a, r, c, levels[s], dampings[s], goal, steps
            )
            known = drop_unused(K, chosen, a)
            support = chosen[:known]
            if not len(table):
                break
            error = estimate_gradient(g, first[s], table, support, a, r, c)
    return done


def solve_block(
    dictionary: Dictionary,
    X: NDArray,
    own: NDArray,
    p: float,
    max_visits: int,
    stop: NDArray,
    start: NDArray | None = None,
) -> tuple[NDArray, NDArray]:
    """Code the rows of X, and return the dense codes and the rows not proven optimal.

    Row i is atom ``own[i]``, which it may not use, or no atom if that is −1. Setting ``stop[0]``
    from another thread ends the work early.
    """
    (atoms, _, table), n = dictionary, len(X)
    if start is None:
        codes, residuals, level = np.zeros((n, len(atoms))), X.copy(), max(p, 1.0)
    else:
        codes, residuals, level = start, X - start @ atoms, p
    clipped = np.clip(residuals, -level, level)
    state = (codes, residuals, clipped, np.full(n, level), np.full(n, FIRST_DAMPING))
    active, first = np.arange(n), first_gradients(dictionary, X, own)
    for count in range(0, max_visits, TABLE_VISITS if len(table) else 1):
        if count == 0 and start is None:
            gradients = first.copy()
        else:
            gradients = (clipped if len(active) == n else clipped[active]) @ atoms.T
        active = active[~_round(dictionary, X, own, active, first, gradients, state, p, stop)]
        if not len(active) or stop[0]:
            break
    # Kernels assume finite numbers, so their verdict on a sample that overflowed means nothing.
    unproven = ~np.isfinite(np.vecdot(residuals, residuals))
    unproven[active] = True
    return codes, np.flatnonzero(unproven)
