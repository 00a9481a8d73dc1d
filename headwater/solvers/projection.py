"""The master problem: the best non-negative mix of the atoms in the pool.

With z the image of an atom and d its price, the optimal residual is the projection of y onto
``{r : z'r <= d for every atom}``. This is the dual active-set method of Goldfarb and Idnani
(1983), on a QR factor of the active images that is updated and never rebuilt.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from headwater.arrays import Floats, Ints
from headwater.solvers.loops import copy_into, dot
from headwater.solvers.pool import IN_USE, Images, Pool

_RELATIVE_TOLERANCE = 1e-11
# An atom that costs nothing defeats a relative test, so violations must also pass rounding error.
ROUNDING = 2e-15
_DEPENDENT = 1e-11


class ActiveSet(NamedTuple):
    atoms: Ints
    amounts: Floats  # how much of each atom the solution holds
    basis: Floats  # Q, one orthonormal vector a row
    factor: Floats  # R transposed: row i holds active image i in that basis
    size: Ints  # one entry
    residual: Floats


@register_jitable
def empty_active_set(rows: int, nodes: int) -> ActiveSet:
    most = min(rows, nodes)
    return ActiveSet(
        np.zeros(most, np.int64),
        np.zeros(most),
        np.zeros((most, rows)),
        np.zeros((most, most)),
        np.zeros(1, np.int64),
        np.zeros(rows),
    )


@register_jitable(fastmath=True)
def reprice(active: ActiveSet, pool: Pool, prices: Floats, y: Floats, now: int) -> None:
    """Solve on the active atoms at these prices, dropping any whose amount turns negative."""
    factor, basis, residual = active.factor, active.basis, active.residual
    charge = np.empty(len(active.atoms))
    while True:
        count = active.size[0]
        copy_into(residual, y)
        for i in range(count):
            charge[i] = (prices[active.atoms[i]] - dot(factor[i, :i], charge)) / factor[i, i]
            active.amounts[i] = along = dot(basis[i], y) - charge[i]
            for row in range(len(y)):
                residual[row] -= along * basis[i, row]
        _back_substitute(factor, active.amounts, count)
        if count == 0 or active.amounts[:count].min() >= 0:
            return
        _drop(active, pool, int(np.argmin(active.amounts[:count])), now)


@register_jitable(fastmath=True)
def project(
    active: ActiveSet, pool: Pool, images: Images, prices: Floats, y_norm: float, now: int
) -> int:
    """Bring in violated atoms until none is left, and return how many came in."""
    vectors, norms, reach, last_used = images.vectors, images.norms, images.reach, pool.last_used
    residual = active.residual
    shortlist = np.empty(pool.filled[0], np.int64)
    entered, listed, whole_pool = 0, 0, False
    # Exact arithmetic cannot cycle; the bound stops rounding from doing so.
    for _ in range(1000 + 100 * len(active.atoms)):
        if listed == 0:
            if whole_pool:
                break
            whole_pool, listed = True, len(shortlist)
            for atom in range(listed):
                shortlist[atom] = atom
        best, best_score, best_violation, kept = -1, 0.0, 0.0, 0
        for index in range(listed):
            atom = shortlist[index]
            violation = -prices[atom]
            for row in range(len(residual)):
                violation += vectors[atom, row] * residual[row]
            floor = _RELATIVE_TOLERANCE * prices[atom] + ROUNDING * reach[atom] * y_norm
            if violation > floor and last_used[atom] != IN_USE:
                shortlist[kept] = atom
                kept += 1
                if violation > best_score * norms[atom]:
                    best, best_score, best_violation = kept - 1, violation / norms[atom], violation
        listed = kept
        if best >= 0:
            atom = shortlist[best]
            listed -= 1
            shortlist[best] = shortlist[listed]
            if _enter(active, pool, images, atom, best_violation, now):
                entered += 1
                whole_pool = False
    return entered


@register_jitable(fastmath=True)
def _enter(
    active: ActiveSet, pool: Pool, images: Images, atom: int, violation: float, now: int
) -> bool:
    """Raise one atom's amount until its constraint holds, dropping atoms that reach zero."""
    basis, amounts, residual = active.basis, active.amounts, active.residual
    inside, trade = np.empty(len(amounts)), np.empty(len(amounts))
    outside = np.empty(len(residual))
    amount = 0.0
    while True:
        count = active.size[0]
        copy_into(outside, images.vectors[atom])
        inside[:] = 0.0
        for _ in range(2):  # Gram-Schmidt twice keeps the basis orthogonal to rounding
            for i in range(count):
                along = 0.0
                for row in range(len(outside)):
                    along += basis[i, row] * outside[row]
                inside[i] += along
                for row in range(len(outside)):
                    outside[row] -= along * basis[i, row]
        distance = np.sqrt(dot(outside, outside))
        independent = count < len(amounts) and distance > _DEPENDENT * images.reach[atom]

        copy_into(trade, inside)
        _back_substitute(active.factor, trade, count)
        leaving, step = -1, violation / distance**2 if independent else 0.0
        for i in range(count):
            unbounded = leaving < 0 and not independent
            if trade[i] > _DEPENDENT and (unbounded or amounts[i] < step * trade[i]):
                leaving, step = i, amounts[i] / trade[i]
        if leaving < 0 and not independent:
            return False

        amount += step
        for i in range(count):
            amounts[i] = max(amounts[i] - step * trade[i], 0.0)
        if independent:
            violation -= step * distance**2
            for row in range(len(outside)):
                residual[row] -= step * outside[row]
        if leaving >= 0:
            _drop(active, pool, leaving, now)
            continue
        for row in range(len(outside)):
            basis[count, row] = outside[row] / distance
        copy_into(active.factor[count], inside)
        active.factor[count, count] = distance
        active.atoms[count], amounts[count] = atom, amount
        active.size[0] += 1
        pool.last_used[atom] = IN_USE
        return True


@register_jitable(fastmath=True)
def _drop(active: ActiveSet, pool: Pool, position: int, now: int) -> None:
    """Remove one active atom and restore the triangle with Givens rotations."""
    factor, basis = active.factor, active.basis
    pool.last_used[active.atoms[position]] = now
    count = active.size[0] = active.size[0] - 1
    for i in range(position, count):
        active.atoms[i], active.amounts[i] = active.atoms[i + 1], active.amounts[i + 1]
        for j in range(i + 2):
            factor[i, j] = factor[i + 1, j]
    for i in range(position, count):
        length = np.sqrt(factor[i, i] ** 2 + factor[i, i + 1] ** 2)
        cos, sin = factor[i, i] / length, factor[i, i + 1] / length
        for j in range(i, count):
            first, second = factor[j, i], factor[j, i + 1]
            factor[j, i], factor[j, i + 1] = cos * first + sin * second, cos * second - sin * first
        for j in range(basis.shape[1]):
            first, second = basis[i, j], basis[i + 1, j]
            basis[i, j], basis[i + 1, j] = cos * first + sin * second, cos * second - sin * first


@register_jitable(fastmath=True)
def _back_substitute(factor: Floats, vector: Floats, count: int) -> None:
    """Overwrite ``vector`` with R⁻¹ vector."""
    for i in range(count - 1, -1, -1):
        vector[i] = solved = vector[i] / factor[i, i]
        for j in range(i):
            vector[j] -= factor[i, j] * solved
