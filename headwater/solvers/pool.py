"""The pool of atoms: signed clusters of coefficients that the solution is built from.

An atom is a vector of -1, 0 and +1, held as a bit set of literals. Its size and cut depend only on
the graph, so one pool serves every penalty, fold and target. A full pool gives up the atom that
has gone longest unused.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from headwater.arrays import Floats, Ints, Words
from headwater.solvers.bits import (
    ONE,
    bit_of,
    count_bits,
    lowest_bit,
    node_of,
    side_of,
    sign_of,
    words_for,
)
from headwater.solvers.loops import dot
from headwater.solvers.network import Network

IN_USE = np.iinfo(np.int64).max


class Pool(NamedTuple):
    members: Words  # atoms x words
    size: Floats  # the atom's weighted l1 norm
    cut: Floats  # its total variation
    last_used: Ints  # IN_USE while it is part of the solution
    filled: Ints  # one entry: how many slots hold an atom


class Images(NamedTuple):
    """The pool as one design matrix sees it."""

    columns: Floats  # p x n: the matrix, transposed
    column_norms: Floats
    vectors: Floats  # atoms x n: the matrix times the atom
    norms: Floats
    reach: Floats  # the sum of the members' column norms, which scales rounding error


def empty_pool(nodes: int, slots: int) -> Pool:
    return Pool(
        np.zeros((slots, words_for(nodes)), np.uint64),
        np.zeros(slots),
        np.zeros(slots),
        np.zeros(slots, np.int64),
        np.zeros(1, np.int64),
    )


@register_jitable
def list_members(members: Words, literals: Ints) -> int:
    """Write the set's literals to the front of ``literals`` and return their number."""
    count = 0
    for word in range(len(members)):
        left = members[word]
        while left:
            literals[count] = 64 * word + lowest_bit(left)
            count += 1
            left &= left - ONE
    return count


@njit(cache=True, nogil=True)
def view_pool(pool: Pool, columns: Floats) -> Images:
    slots, (nodes, rows) = len(pool.size), columns.shape
    column_norms = np.empty(nodes)
    for node in range(nodes):
        column_norms[node] = np.sqrt(dot(columns[node], columns[node]))
    images = Images(
        columns, column_norms, np.empty((slots, rows)), np.empty(slots), np.empty(slots)
    )
    literals = np.empty(2 * nodes, np.uint32)
    for atom in range(pool.filled[0]):
        draw_image(images, atom, literals[: list_members(pool.members[atom], literals)])
    return images


@register_jitable(fastmath=True)
def draw_image(images: Images, atom: int, literals: Ints) -> None:
    vector, columns = images.vectors[atom], images.columns
    vector[:] = 0.0
    reach = 0.0
    for literal in literals:
        node, sign = node_of(literal), sign_of(literal)
        reach += images.column_norms[node]
        for row in range(len(vector)):
            vector[row] += sign * columns[node, row]
    images.norms[atom] = np.sqrt(dot(vector, vector))
    images.reach[atom] = reach


@register_jitable
def store_atom(pool: Pool, l1_weights: Floats, literals: Ints, now: int) -> int:
    """Store all but an atom's cut. Returns its slot, or -1 when every slot is needed now."""
    atom = pool.filled[0]
    if atom < len(pool.size):
        pool.filled[0] += 1
    else:
        atom = np.argmin(pool.last_used)
        if pool.last_used[atom] >= now:
            return -1
    members = pool.members[atom]
    members[:] = 0
    size = 0.0
    for literal in literals:
        members[literal >> 6] |= bit_of(literal)
        size += l1_weights[node_of(literal)]
    pool.size[atom] = size
    pool.last_used[atom] = now
    return int(atom)


@register_jitable(fastmath=True)
def measure_cut(network: Network, members: Words, literals: Ints) -> float:
    first_block, block_word = network.first_block, network.block_word
    block_heads, block_arc, capacity = network.block_heads, network.block_arc, network.capacity
    cut = 0.0
    for literal in literals:
        node, side = node_of(literal), side_of(literal)
        for block in range(first_block[node], first_block[node + 1]):
            heads = block_heads[block]
            outside = heads & ~members[block_word[block] ^ side]
            while outside:
                before = ~outside & (outside - ONE)
                cut += float(capacity[block_arc[block] + count_bits(heads & before)])
                outside &= outside - ONE
    return cut


@register_jitable
def take_component(network: Network, blocked: Words, start: int, literals: Ints) -> int:
    """Move the connected component of ``start`` out of ``blocked`` and into ``literals``."""
    first_block, block_word = network.first_block, network.block_word
    block_heads = network.block_heads
    blocked[start >> 6] &= ~bit_of(start)
    literals[0] = start
    count, done = 1, 0
    while done < count:
        node, side = node_of(literals[done]), side_of(literals[done])
        done += 1
        for block in range(first_block[node], first_block[node + 1]):
            word = block_word[block] ^ side
            joined = block_heads[block] & blocked[word]
            blocked[word] &= ~joined
            while joined:
                literals[count] = 64 * word + lowest_bit(joined)
                count += 1
                joined &= joined - ONE
    return count
