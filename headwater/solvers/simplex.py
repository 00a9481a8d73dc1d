"""The long-step simplex method for quantile regression.

A solution passes through as many rows as it has coefficients: its *basis*. Each pivot frees the
row whose release lowers the loss most steeply, and moves along that edge past every row whose
crossing leaves the loss still falling (Barrodale and Roberts, 1973; Koenker and d'Orey, 1987).
"""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from headwater.arrays import Floats, Ints
from headwater.solvers.loops import copy_into

_SLACK = 1e-10  # a multiplier this close to its bounds is inside them
_FLAT = 1e-11  # a row that moves less than this along an edge cannot enter the basis
_PIVOTS_A_ROUND = 200  # then all is computed afresh, so that rounding cannot build up
_ROUNDS = 500
_FAST = {"reassoc", "contract", "nsz"}


@njit(cache=True)
def solve(x: Floats, y: Floats, chosen: np.ndarray, level: float, basis: Ints) -> bool:
    """Move ``basis``, in place, to the optimum for the ``chosen`` rows. False if it is not proven.

    Pivots are fewest when the columns of ``x`` are orthonormal, and ``y`` must be of a size near
    1. A basis row that is not chosen counts for nothing, so any basis can start any subsample.
    """
    held = chosen.copy()
    held[basis] = True
    rows = np.flatnonzero(held)
    own_basis = np.searchsorted(rows, basis)
    columns = np.empty((x.shape[1], len(rows)))
    for j in range(x.shape[1]):
        for i in range(len(rows)):
            columns[j, i] = x[rows[i], j]
    weight, target, side = chosen[rows] * 1.0, y[rows], np.zeros(len(rows))
    for _ in range(_ROUNDS):
        if _descend(columns, target, weight, level, own_basis, side) == 0:
            copy_into(basis, rows[own_basis])
            return True
    return False


@register_jitable(fastmath=_FAST, error_model="numpy")
def _descend(
    columns: Floats, y: Floats, weight: Floats, level: float, basis: Ints, side: Floats
) -> int:
    """Pivot from freshly computed values, and count the pivots. None means an optimum.

    ``side`` is 1 for a row above the fit, -1 below, and 0 in the basis.
    """
    p, n = columns.shape
    edges = np.ascontiguousarray(np.linalg.inv(columns[:, basis]))  # edge k lifts basis row k by 1
    residual = y - (y[basis] @ edges) @ columns
    rounding = 1e-13 * (1 + np.abs(y[basis]).mean())
    for i in range(n):
        if side[i] == 0 or abs(residual[i]) > rounding:
            side[i] = 1.0 if residual[i] > 0 else -1.0
    side[basis] = 0
    pull = columns @ (weight * np.abs(side) * (level - (side < 0)))
    distance, crossed, step = np.empty(n), np.empty(n, np.int64), np.abs(residual).mean() / n

    for pivots in range(_PIVOTS_A_ROUND):
        k, direction, descent = _steepest_edge(edges, pull, weight, basis, level)
        if k < 0:
            return pivots
        lift = (direction * edges[k]) @ columns
        for i in range(n):
            closing = side[i] * lift[i]
            distance[i] = max(side[i] * residual[i], 0.0) / closing if closing > _FLAT else np.inf
        count = _line_search(distance, lift, weight, descent, step, crossed)
        if count == 0:  # only rounding made the edge look downhill
            return pivots
        entering, leaving = crossed[count - 1], basis[k]
        step = distance[entering]
        for i in range(n):
            residual[i] -= step * lift[i]
        for i in crossed[: count - 1]:
            _move(i, -side[i], side, pull, columns, weight, level)
        _move(entering, 0.0, side, pull, columns, weight, level)
        _move(leaving, -direction, side, pull, columns, weight, level)
        basis[k] = entering

        shares = edges @ columns[:, entering].copy()
        pivot = edges[k] / shares[k]
        for j in range(p):
            for m in range(p):
                edges[j, m] -= shares[j] * pivot[m]
        copy_into(edges[k], pivot)
    return _PIVOTS_A_ROUND


@register_jitable(fastmath=_FAST, error_model="numpy")
def _steepest_edge(
    edges: Floats, pull: Floats, weight: Floats, basis: Ints, level: float
) -> tuple[int, float, float]:
    """The edge, its direction and how fast the loss falls along it. The edge is -1 if none does."""
    best, steepest = (-1, 0.0, 0.0), 0.0
    for k in range(len(edges)):
        gain, length = 0.0, 0.0
        for m in range(len(pull)):
            gain += edges[k, m] * pull[m]
            length += edges[k, m] ** 2
        descent = abs(gain) - weight[basis[k]] * (1 - level if gain > 0 else level)
        if descent > _SLACK and descent**2 / length > steepest:
            best, steepest = (k, np.sign(gain), descent), descent**2 / length
    return best


@register_jitable(fastmath=_FAST, error_model="numpy")
def _line_search(
    distance: Floats, lift: Floats, weight: Floats, descent: float, guess: float, crossed: Ints
) -> int:
    """Fill ``crossed`` with the rows met, in order, until the loss stops falling, and count them.

    Only a few rows are met, so a reach that holds them is found first, and only those are sorted.
    """
    reach = max(guess, 1e-18)
    while _braking(distance, lift, weight, reach) < descent and reach < 1e300:
        reach *= 3
    while reach > 1e-18 and _braking(distance, lift, weight, reach / 3) >= descent:
        reach /= 3
    count = 0
    for i in range(len(distance)):
        if distance[i] <= reach:
            crossed[count] = i
            count += 1
    near = crossed[:count]
    copy_into(near, near[np.argsort(distance[near])])
    for met in range(count):
        descent -= weight[near[met]] * abs(lift[near[met]])
        if descent <= _SLACK / 2:
            return met + 1
    return count


@register_jitable(fastmath=_FAST)
def _braking(distance: Floats, lift: Floats, weight: Floats, reach: float) -> float:
    """How much the loss's slope rises within ``reach``."""
    total = 0.0
    for i in range(len(distance)):
        total += weight[i] * abs(lift[i]) * (distance[i] <= reach)
    return total


@njit(inline="always")
def _move(
    row: int, to: float, side: Floats, pull: Floats, columns: Floats, weight: Floats, level: float
) -> None:
    """Put a row on another side of the fit."""
    before = abs(side[row]) * (level - (side[row] < 0))
    change = weight[row] * (abs(to) * (level - (to < 0)) - before)
    for j in range(len(pull)):
        pull[j] += change * columns[j, row]
    side[row] = to
