"""Sparse coding at scale: blocks of samples on threads, in the cheapest precision that works."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from tqdm import tqdm

from jsrdr.graphs.lasso.arrays import aligned_empty
from jsrdr.graphs.lasso.dictionary import bare_dictionary, prepare_dictionary
from jsrdr.graphs.lasso.rounds import solve_block
from jsrdr.graphs.lasso.spams import spams_codes
from jsrdr.numerics.threads import thread_pool

# Enough samples for an efficient matrix product, and few enough for their state to stay in cache.
BLOCK = 192
# Below this penalty, the Hessian has too few inliers to be inverted in float32.
SINGLE_PRECISION_PENALTY = 3e-4
# Real data take up to 30 visits. Samples left by float32 start again in float64.
SINGLE_VISITS, DOUBLE_VISITS = 60, 2000


class Coder(AbstractContextManager):
    """Codes unit-length rows. Leaving its ``with`` block, by Ctrl-C too, stops all its threads."""

    def __init__(self, penalty: float, solver: str, threads: int, verbose: bool) -> None:
        self.penalty, self.solver, self.threads = penalty, solver, threads
        self.verbose = verbose
        self._stop = np.zeros(1, bool)
        self._pool_context = thread_pool(threads)

    def __enter__(self) -> "Coder":
        self._pool = self._pool_context.__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stop[0] = True
        self._pool_context.__exit__(*exception)

    def code_groups(self, X: NDArray, groups: list[NDArray]) -> list[sparse.csr_array]:
        """Code each group of rows by its own other members."""
        # Threads take whole groups when these are many, and blocks of one group otherwise.
        many = self.solver == "auto" and max(map(len, groups)) * 2 * self.threads <= len(X)

        def code(rows: NDArray) -> sparse.csr_array:
            members = X if len(rows) == len(X) else X[rows]
            return self.code(members, members, np.arange(len(rows)), parallel=not many)

        return self._map(code, groups, many, report=True)

    def code(
        self, atoms: NDArray, X: NDArray, own: NDArray | None = None, parallel: bool = True
    ) -> sparse.csr_array:
        """Code the rows of X by the atoms, row i without atom ``own[i]``."""
        p, start = self.penalty, None
        if self.solver == "spams":
            # SPAMS goes wrong on duplicates without saying so: one visit checks its answers.
            start = spams_codes(atoms, X, own, p, self.threads)
        single = start is None and p >= SINGLE_PRECISION_PENALTY
        visits = 1 if start is not None else SINGLE_VISITS if single else DOUBLE_VISITS
        fast = _in_single_precision(atoms) if single else atoms

        def for_blocks(function: Callable) -> None:
            self._map(function, self._blocks(len(atoms), parallel)[::-1], parallel)

        dictionary = prepare_dictionary(fast, len(X), for_blocks)
        places = np.full(len(X), -1) if own is None else own

        def solve(rows: slice) -> sparse.csr_array:
            block, mine = X[rows], places[rows]
            guess = None if start is None else np.nan_to_num(start[rows], posinf=0, neginf=0)
            targets = block.astype(fast.dtype, copy=False)
            codes, left = solve_block(dictionary, targets, mine, p, visits, self._stop, guess)
            if len(left) and visits < DOUBLE_VISITS:
                bare = bare_dictionary(atoms)
                codes[left], left = solve_block(
                    bare, block[left], mine[left], p, DOUBLE_VISITS, self._stop
                )
            if len(left):
                raise RuntimeError(
                    f"The L1 solver could not prove {len(left)} of its codes optimal at penalty "
                    f"{p}. A larger penalty makes the problem better conditioned."
                )
            return _compress(codes)

        parts = self._map(solve, self._blocks(len(X), parallel), parallel, report=True)
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def _blocks(self, n: int, parallel: bool) -> list[slice]:
        threads = self.threads if parallel else 1
        count = min(n, -(-n // (BLOCK * threads)) * threads)
        return [slice(n * k // count, n * (k + 1) // count) for k in range(count)]

    def _map(self, function: Callable, items: list, parallel: bool, report: bool = False) -> list:
        if not parallel:
            return list(map(function, items))
        results = self._pool.map(function, items)
        return list(tqdm(results, "L1 graph", len(items)) if report and self.verbose else results)


def _in_single_precision(atoms: NDArray) -> NDArray:
    single = aligned_empty(len(atoms), atoms.shape[1], like=np.empty(0, np.float32))
    single[:] = atoms
    return single


def _compress(codes: NDArray) -> sparse.csr_array:
    """``csr_array(codes)``, whose generic route would take longer than solving a small block."""
    n, width = codes.shape
    flat = np.flatnonzero(codes != 0)
    starts = np.searchsorted(flat, width * np.arange(n + 1))
    return sparse.csr_array((codes.ravel()[flat], flat % width, starts), shape=codes.shape)
