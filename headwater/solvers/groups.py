"""The sparse group lasso: ``|y - Xb|²/2 + l1 Σ|b_j| + group Σ_g sqrt(size_g) |b_g|₂``."""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from headwater.arrays import Floats, Ints
from headwater.errors import SolverError
from headwater.solvers.path import PathSolver

_TOLERANCE = 1e-6  # on the optimality conditions, as a share of the penalties
_MOST_STEPS = 200_000
_MOST_NEWCOMERS = 10


class GroupSolver(PathSolver):
    """Accelerated proximal gradient steps, on a working set of groups. It gives no duality gap."""

    def __init__(self, group_of_column: Ints) -> None:
        super().__init__(np.ones(len(group_of_column)), pull=1.0)
        self._order = np.argsort(group_of_column, kind="stable")
        self._starts = np.r_[0, np.cumsum(np.unique(group_of_column, return_counts=True)[1])]

    def _solve_plain(
        self, x: Floats, y: Floats, penalties: Floats
    ) -> tuple[Floats, Floats, Floats]:
        columns = np.ascontiguousarray(x.T[self._order])
        coef = np.zeros((*penalties.shape[:2], len(columns)))
        objective = np.zeros(penalties.shape[:2])
        for target, pairs in enumerate(penalties):
            found, objective[target] = _solve_path(
                columns, y[:, target].copy(), self._starts, pairs.copy()
            )
            coef[target][:, self._order] = found
        if np.isnan(objective).any():
            raise SolverError("The sparse group lasso did not converge. Use larger penalties.")
        return coef, objective, np.full_like(objective, np.nan)


@njit(cache=True, nogil=True)
def _solve_path(
    columns: Floats, y: Floats, starts: Ints, penalties: Floats
) -> tuple[Floats, Floats]:
    groups = len(starts) - 1
    coefs, objectives = np.zeros((len(penalties), len(columns))), np.empty(len(penalties))
    coef, residual, excess = np.zeros(len(columns)), y.copy(), np.empty(groups)
    working = np.zeros(groups, np.bool_)
    floor = 1e-9 * np.abs(columns @ y).max()
    for index in range(len(penalties)):
        l1, group = penalties[index, 0], penalties[index, 1]
        tolerance = _TOLERANCE * (l1 + group) + floor
        converged = _descend(columns, y, starts, working, l1, group, tolerance, coef, residual)
        while converged:
            pull = np.maximum(np.abs(columns @ residual) - l1, 0)
            for g in range(groups):
                norm = np.sqrt(np.sum(pull[starts[g] : starts[g + 1]] ** 2))
                excess[g] = 0 if working[g] else norm / np.sqrt(starts[g + 1] - starts[g]) - group
            if excess.max() <= tolerance:
                break
            for _ in range(_MOST_NEWCOMERS):
                worst = np.argmax(excess)
                working[worst] |= excess[worst] > tolerance
                excess[worst] = 0
            converged = _descend(columns, y, starts, working, l1, group, tolerance, coef, residual)

        objective = residual @ residual / 2
        for g in range(groups):
            if working[g]:
                own = coef[starts[g] : starts[g + 1]]
                objective += l1 * np.abs(own).sum() + group * np.sqrt(len(own) * (own @ own))
                working[g] = own @ own > 0
        coefs[index], objectives[index] = coef, objective if converged else np.nan
    return coefs, objectives


@register_jitable(fastmath=True)
def _descend(
    columns: Floats, y: Floats, starts: Ints, working: np.ndarray, l1: float, group: float,
    tolerance: float, coef: Floats, residual: Floats,
) -> bool:  # fmt: skip
    """FISTA with restarts, over the working groups. Updates ``coef`` and ``residual``."""
    chosen = np.array([j for g in np.flatnonzero(working) for j in range(starts[g], starts[g + 1])])
    if len(chosen) == 0:
        return True
    sizes = np.diff(starts)[working]
    x = columns[chosen]
    gram, aim = x @ x.T, x @ y
    step = 1 / max(np.sqrt(np.sum(gram**2)), 1e-300)  # this norm bounds the largest eigenvalue
    now, ahead, new = coef[chosen], coef[chosen], np.empty(len(chosen))
    momentum = 1.0
    for _ in range(_MOST_STEPS):
        np.dot(gram, ahead, new)
        first = 0
        for size in sizes:
            squares = 0.0
            for j in range(first, first + size):
                moved = ahead[j] + step * (aim[j] - new[j])
                new[j] = moved - min(max(moved, -step * l1), step * l1)
                squares += new[j] ** 2
            keep = max(1 - step * group * np.sqrt(size / squares), 0.0) if squares > 0 else 0.0
            for j in range(first, first + size):
                new[j] *= keep
            first += size
        largest, against = 0.0, 0.0
        for j in range(len(new)):
            largest = max(largest, abs(new[j] - ahead[j]))
            against += (ahead[j] - new[j]) * (new[j] - now[j])
        momentum = 1.0 if against > 0 else momentum + 1
        for j in range(len(new)):
            ahead[j] = new[j] + (momentum - 1) / (momentum + 2) * (new[j] - now[j])
            now[j] = new[j]
        if largest <= step * tolerance:
            coef[chosen] = now
            residual[:] = y - now @ x
            return True
    return False
