"""Solve a path of penalties by alternating the master problem and the pricing cut."""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from headwater.arrays import Floats, Words
from headwater.solvers.bits import bit_of, literal_of, lowest_bit, node_of, sign_of
from headwater.solvers.flow import route
from headwater.solvers.loops import dot
from headwater.solvers.network import Network, clear_flow
from headwater.solvers.pool import (
    Images,
    Pool,
    draw_image,
    list_members,
    measure_cut,
    store_atom,
    take_component,
)
from headwater.solvers.projection import ROUNDING, ActiveSet, empty_active_set, project, reprice

_FLOW_TOLERANCE = 1e-10  # of the largest gradient
_MOST_CUTS = 100_000


@njit(cache=True, nogil=True)
def solve_path(
    network: Network | None,
    pool: Pool,
    images: Images,
    y: Floats,
    l1_weights: Floats,
    penalties: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Minimise ``|y - Xb|²/2 + l1 * size(b) + tv * cut(b)`` for each (l1, tv) in turn.

    Returns the coefficients, the objective and the duality gap of each. With no
    ``network`` it is the lasso, and numba compiles none of the flow.
    """
    nodes, rows = images.columns.shape
    coefs = np.zeros((len(penalties), nodes))
    objectives, gaps = np.empty(len(penalties)), np.empty(len(penalties))
    active = empty_active_set(rows, nodes)
    surplus = np.empty(nodes)
    blocked = np.zeros(pool.members.shape[1], np.uint64)
    literals = np.empty(2 * nodes, np.uint32)
    y_norm = np.sqrt(dot(y, y))
    noise = ROUNDING * images.column_norms.max() * y_norm
    now = pool.last_used.max() + 1

    for index in range(len(penalties)):
        l1, tv = penalties[index, 0], penalties[index, 1]
        allowance = l1 * l1_weights
        prices = l1 * pool.size + tv * pool.cut
        reprice(active, pool, prices, y, now)
        project(active, pool, images, prices, y_norm, now)
        for _ in range(_MOST_CUTS):
            now += 1
            tolerance = max(_FLOW_TOLERANCE * _gradient(images, active.residual, surplus), noise)
            if network is not None and tv > 0:
                _price_clusters(network, surplus, allowance, tv, tolerance, blocked)
            else:
                _price_singles(surplus, allowance, tolerance, blocked)
            stored = 0
            for word in range(len(blocked)):
                while blocked[word]:
                    literals[0], count = 64 * word + lowest_bit(blocked[word]), 1
                    if network is not None and tv > 0:
                        count = take_component(network, blocked, literals[0], literals)
                    blocked[word] &= ~bit_of(literals[0])
                    atom = store_atom(pool, l1_weights, literals[:count], now)
                    if atom >= 0:
                        if network is not None:
                            pool.cut[atom] = measure_cut(
                                network, pool.members[atom], literals[:count]
                            )
                        draw_image(images, atom, literals[:count])
                        prices[atom] = l1 * pool.size[atom] + tv * pool.cut[atom]
                        stored += 1
            if stored == 0 or project(active, pool, images, prices, y_norm, now) == 0:
                break

        penalty = 0.0
        for position in range(active.size[0]):
            atom, amount = active.atoms[position], active.amounts[position]
            penalty += amount * prices[atom]
            for literal in literals[: list_members(pool.members[atom], literals)]:
                coefs[index, node_of(literal)] += sign_of(literal) * amount
        objectives[index], gaps[index] = _certify(
            active, images, y, penalty, surplus, allowance, coefs[index]
        )

    for atom in active.atoms[: active.size[0]]:
        pool.last_used[atom] = now
    return coefs, objectives, gaps


@register_jitable(fastmath=True)
def _gradient(images: Images, residual: Floats, gradient: Floats) -> float:
    """Fill in ``gradient``, and return the size of its largest entry."""
    columns, largest = images.columns, 0.0
    for node in range(len(gradient)):
        total = 0.0
        for row in range(len(residual)):
            total += columns[node, row] * residual[row]
        gradient[node] = total
        largest = max(largest, abs(total))
    return largest


@register_jitable
def _price_singles(gradient: Floats, allowance: Floats, tolerance: float, blocked: Words) -> None:
    """Where nothing can flow, each literal violates by itself or not at all."""
    blocked[:] = 0
    for node in range(len(gradient)):
        if abs(gradient[node]) - allowance[node] > tolerance:
            literal = literal_of(node, int(gradient[node] < 0))
            blocked[literal >> 6] |= bit_of(literal)


@register_jitable(fastmath=True)
def _price_clusters(
    network: Network,
    gradient: Floats,
    allowance: Floats,
    tv: float,
    tolerance: float,
    blocked: Words,
) -> None:
    """Leave only the unrouted part in ``gradient``, and the violating literals in ``blocked``."""
    outflow, surplus = network.outflow, np.empty(len(gradient))
    largest, carried = 0.0, 0.0
    for node in range(len(gradient)):
        largest, carried = max(largest, abs(gradient[node])), max(carried, abs(outflow[node]))
    if tv * carried > 30 * largest:  # an old flow this large would drown the gradient in rounding
        clear_flow(network)
    for node in range(len(gradient)):
        surplus[node] = gradient[node] / tv - outflow[node]
    route(network, surplus, allowance / tv, tolerance / tv, blocked)
    for node in range(len(gradient)):
        outflow[node] = gradient[node] / tv - surplus[node]
        gradient[node] = tv * surplus[node]


@register_jitable
def _certify(
    active: ActiveSet,
    images: Images,
    y: Floats,
    penalty: float,
    surplus: Floats,
    allowance: Floats,
    coef: Floats,
) -> tuple[float, float]:
    """The objective, and its distance from the lower bound that the residual and flow prove.

    Surplus past its allowance makes that pair slightly infeasible. Shrinking both repairs it. Where
    the allowance is too small for that (l1 near 0), the surplus is charged at the size of ``coef``.
    """
    misfit = y.copy()
    for position in range(active.size[0]):
        vector, amount = images.vectors[active.atoms[position]], active.amounts[position]
        for row in range(len(y)):
            misfit[row] -= amount * vector[row]
    objective = dot(misfit, misfit) / 2 + penalty

    shrink, unabsorbed, size = 1.0, 0.0, 0.0
    for node in range(len(surplus)):
        size += abs(coef[node])
        over = abs(surplus[node]) - allowance[node]
        if over > 1e-6 * allowance[node]:
            unabsorbed = max(unabsorbed, over)
        elif over > 0:
            shrink = min(shrink, allowance[node] / abs(surplus[node]))
    residual = active.residual
    bound = shrink * dot(residual, y) - shrink**2 * dot(residual, residual) / 2 - unabsorbed * size
    return objective, max(objective - bound, 0.0)
