"""The L1 solver for one block of samples: working sets, continuation and the stopping rule.

    minimise over a and e:  ½‖x − aX − e‖² / p + ‖a‖₁ + ‖e‖₁

Eliminating e leaves a Huber loss, and p = 0 is the limit. In each round one matrix product gives
every unfinished sample's gradient. A sample is finished when it meets the optimality conditions
and its duality gap is closed; otherwise it picks a working set and takes Newton steps there. Each
sample starts at a large penalty, its *level*, and lowers it towards p as it converges.
"""

import numpy as np
from numpy.typing import NDArray

from ._compiled import LANES, blank_flags, kernel, raised
from ._newton import FIRST_DAMPING, newton_steps

# The proven bound on each objective's relative error: half of the 1e-5 that the docs promise,
# which leaves the other half for rounding.
GAP = 5e-6
# How closely, as a share of the penalty, each gradient must meet its optimality condition.
SLACK = 1e-4
# Below this penalty the level need not reach p: it falls only until the gap closes.
VANISHING_PENALTY = 1e-7
# The rest change only the speed, and little: halving or doubling one moves it by about a tenth.
FIRST_LEVEL, LEVEL_DECAY = 0.02, 0.3
NEW_ATOMS = 16  # a working set has room for this many beyond a quarter more than the support
NEARLY = 0.97  # atoms whose gradient passes this share of the level are candidates
PRODUCT_SPEEDUP = 4  # of a matrix product over adding up rows, for the same arithmetic
MAX_VISITS = 12  # working sets that a sample may try between two exact gradients

# The atoms, their Gram matrix and their transpose. The last two may be empty.
Dictionary = tuple[NDArray, NDArray, NDArray]


@kernel
def _is_optimal(
    x: NDArray, a: NDArray, r: NDArray, c: NDArray, largest: float, level: float, p: float
) -> tuple[bool, bool]:
    """Whether the duality gap is closed, and whether it takes a lower level to close it.

    c / max(level, largest gradient) is feasible for the dual: maximise x·u − p‖u‖²/2 subject to
    |u| ≤ 1 and |Xu| ≤ 1.
    """
    norm = loss = linear = square = product = 0.0
    for j in range(len(a)):
        norm += abs(a[j])
    half = 0.5 / p if p > 1e-300 else 0.0
    for i in range(len(x)):
        inner, dual = min(abs(r[i]), p), np.float64(c[i])
        loss += abs(r[i]) - inner + inner * inner * half
        linear += x[i] * dual
        product += r[i] * dual
        square += dual * dual
    scale, allowed = max(level, largest), GAP * (loss + norm)
    gap = loss + norm - linear / scale + p * square / (2 * scale * scale)
    due_to_level = loss - product / level + p * square / (2 * level * level)
    return gap <= allowed, due_to_level > allowed / 2


@kernel
def _sizes(g: NDArray) -> float:
    """Replace g by its absolute values, and return the largest."""
    largest = g.dtype.type(0)
    for j in range(len(g)):
        g[j] = abs(g[j])
        largest = g[j] if g[j] > largest else largest
    return np.float64(largest)


@kernel
def _is_tight(a: NDArray, sizes: NDArray, least: float) -> bool:
    """Whether every atom in use has a gradient of at least this size."""
    loose = 0
    for j in range(len(a)):
        loose += (a[j] != 0) & (sizes[j] < least)
    return loose == 0


@kernel
def _count_above(values: NDArray, cut: float) -> int:
    real = values.dtype.type  # counting in the values' own type keeps the vectors full
    count, bound = real(0), real(cut)
    for j in range(len(values)):
        count += real(1) if values[j] > bound else real(0)
    return int(count)


@kernel
def _working_set(a: NDArray, sizes: NDArray, low: float, high: float) -> NDArray:
    """The support, and the atoms with the largest gradient sizes above ``low``."""
    support = 0
    for j in range(len(a)):
        support += a[j] != 0
        sizes[j] = 1e30 if a[j] != 0 else sizes[j]
    room = -(-(support + support // 4 + NEW_ATOMS) // LANES) * LANES
    count = _count_above(sizes, low)
    for _ in range(30):  # counting vectorises, so bisection beats a partial sort
        if count <= room:
            break
        cut = (low + high) / 2
        above = _count_above(sizes, cut)
        if above < room - 2:
            high = cut
        else:
            low, count = cut, above
    flags, bound = blank_flags(len(a)), sizes.dtype.type(low)
    for j in range(len(a)):
        flags[j] = sizes[j] > bound
    chosen = raised(flags)
    if count > room:  # equal gradients, as of duplicates, defeated the bisection
        count, spare = 0, room - _count_above(sizes, high)
        for atom in chosen:
            spare -= sizes[atom] <= sizes.dtype.type(high)
            if spare >= 0 or sizes[atom] > sizes.dtype.type(high):
                chosen[count] = atom
                count += 1
    return chosen[:count]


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
            level, largest = levels[s], _sizes(g)
            violation, too_high = largest / level - 1, level > p
            # Only a matrix product's gradient is exact enough to finish on.
            noise = 8 * np.finfo(g.dtype).eps / level if visit else 0.0
            if p < VANISHING_PENALTY:
                near = level < 1e-4 or largest == 0
            else:
                slack = SLACK + noise
                near = not too_high and violation < slack and _is_tight(a, g, (1 - slack) * level)
            if near:
                optimal, too_high = _is_optimal(X[s], a, r, c, largest, level, p)
                done[k] = optimal and not visit
                if optimal or (visit and not too_high):
                    break
            # Solving a working set far better than the atoms outside it allow is wasted work.
            goal = 0.1 * min(violation, 1.0) if violation > 1e-2 else 1e-6
            if level >= 1:
                level = levels[s] = max(p, FIRST_LEVEL)
                goal = 2.0
            elif too_high and violation < 0.5:
                levels[s], goal = max(p, LEVEL_DECAY * level), 0.1
            chosen = _working_set(a, g, NEARLY * level, max(largest, level))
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
