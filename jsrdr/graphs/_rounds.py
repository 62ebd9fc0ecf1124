"""The L1 solver for one block of samples: working sets, continuation and the stopping rule.

    minimise over a and e:  ½‖x − aX − e‖² / p + ‖a‖₁ + ‖e‖₁

Eliminating e leaves a Huber loss, and p = 0 is the limit. In each round one matrix product gives
every unfinished sample's gradient. A sample is finished when its duality gap proves it optimal;
otherwise it picks a working set and takes Newton steps there. Each sample starts at a large
penalty, its *level*, and lowers it towards p as it converges.
"""

import numpy as np
from numpy.typing import NDArray

from ._compiled import LANES, kernel
from ._newton import FIRST_DAMPING, newton_steps

# The proven bound on each objective's relative error: half of the 1e-5 that the docs promise,
# which leaves the other half for rounding.
GAP = 5e-6
# The rest change only the speed, and little: halving or doubling one moves it by about a tenth.
FIRST_LEVEL, LEVEL_DECAY = 0.02, 0.3
NEW_ATOMS = 16  # a working set has room for this many beyond a quarter more than the support
NEARLY = 0.97  # atoms whose gradient passes this share of the level are candidates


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
def _count_above(values: NDArray, cut: float) -> int:
    count, bound = 0, values.dtype.type(cut)
    for j in range(len(values)):
        count += values[j] > bound
    return count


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
    chosen = np.empty(min(count, room), np.uintp)
    count, ties = 0, room - _count_above(sizes, high) if count > room else room
    bound, sure = sizes.dtype.type(low), sizes.dtype.type(high)
    for j in range(len(a)):
        if sizes[j] > bound and (sizes[j] > sure or ties > 0):
            ties -= sizes[j] <= sure
            chosen[count] = j
            count += 1
    return chosen[:count]


@kernel
def _round(
    atoms: NDArray,
    gram: NDArray,
    X: NDArray,
    active: NDArray,
    gradients: NDArray,
    state: tuple[NDArray, NDArray, NDArray, NDArray, NDArray],
    p: float,
    stop: NDArray,
) -> NDArray:
    """Test each active sample, improve it if it fails, and return which ones passed."""
    codes, residuals, clipped, levels, dampings = state
    done = np.zeros(len(active), np.bool_)
    for k in range(len(active)):
        if stop[0]:
            break
        s, sizes = active[k], gradients[k]
        a, r, c, level = codes[s], residuals[s], clipped[s], levels[s]
        largest = sizes.dtype.type(0)
        for j in range(len(sizes)):
            sizes[j] = abs(sizes[j])
            largest = sizes[j] if sizes[j] > largest else largest
        violation = largest / level - 1

        too_high = level > p
        if violation < 1e-4 or (too_high and level < 1e-4):  # otherwise both answers are known
            done[k], too_high = _is_optimal(X[s], a, r, c, np.float64(largest), level, p)
            if done[k]:
                continue
        # Solving a working set far better than the atoms outside it allow is wasted work.
        goal = max(0.1 * min(violation, 1.0), 1e-6)
        if level >= 1:
            levels[s], goal = max(p, FIRST_LEVEL), 2.0
        elif too_high and violation < 0.5:
            levels[s], goal = max(p, LEVEL_DECAY * level), 0.1
        low = NEARLY * min(level, levels[s] if level >= 1 else level)
        chosen = _working_set(a, sizes, low, max(np.float64(largest), low))
        dampings[s] = newton_steps(atoms, gram, chosen, a, r, c, levels[s], dampings[s], goal)
    return done


def solve_block(
    atoms: NDArray,
    gram: NDArray,
    X: NDArray,
    own: NDArray | None,
    p: float,
    max_rounds: int,
    stop: NDArray,
    start: NDArray | None = None,
) -> tuple[NDArray, NDArray]:
    """Code the rows of X, and return the dense codes and the rows not proven optimal.

    ``gram`` is the atoms' Gram matrix, or empty. Row i is atom ``own[i]``, which it may not use.
    Setting ``stop[0]`` from another thread ends the work early.
    """
    n = len(X)
    if start is None:
        codes, residuals, level = np.zeros((n, len(atoms))), X.copy(), max(p, 1.0)
    else:
        codes, residuals, level = start, X - start @ atoms, p
    clipped = np.clip(residuals, -level, level)
    state = (codes, residuals, clipped, np.full(n, level), np.full(n, FIRST_DAMPING))
    active = np.arange(n)
    for count in range(max_rounds):
        if count == 0 and start is None and own is not None and len(gram):
            gradients = gram[own]
        else:
            gradients = (clipped if len(active) == n else clipped[active]) @ atoms.T
        if own is not None:
            gradients[np.arange(len(active)), own[active]] = 0
        active = active[~_round(atoms, gram, X, active, gradients, state, p, stop)]
        if not len(active) or stop[0]:
            break
    return codes, active
