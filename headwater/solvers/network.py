"""A signed graph laid out for flow, with the flow that it carries.

The flow lives on the signed double cover: a positive edge joins j+ to k+ and j- to k-, a negative
edge joins j+ to k- and j- to k+. Only the arcs that leave positive literals are stored, because
the flow is kept antisymmetric: j- sends along an arc the negative of what j+ sends.

A node's arcs are grouped in *blocks* whose heads share a word of the literal bit set, so one AND
tests up to 64 arcs.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numba.extending import register_jitable

from headwater.arrays import Floats, Ints, Words
from headwater.solvers.bits import ONE, bit_of, count_bits, literal_of, words_for
from headwater.solvers.graph import Graph


class Network(NamedTuple):
    first_block: Ints  # per node, with a closing entry
    block_word: Ints  # the word that the block's heads lie in
    block_heads: Words  # which bits of that word are heads
    block_arc: Ints  # the block's first arc, with a closing entry
    head: Ints  # per arc, the literal reached from the positive side
    twin: Ints  # the same edge seen from its other end
    twin_block: Ints
    capacity: Floats
    flow: Floats  # in units of the tv penalty, so that it stays feasible when that changes
    unfilled: Words  # at 2 * block + side: the heads whose arcs can take more flow
    outflow: Floats  # per node


def build_network(graph: Graph) -> Network:
    tails = np.concatenate([graph.tail, graph.head]).astype(np.uint32)
    heads = np.concatenate([graph.head, graph.tail]).astype(np.uint32)
    return _lay_out(graph.nodes, words_for(graph.nodes), tails, heads, graph.sign < 0, graph.weight)


@njit(cache=True, nogil=True)
def _lay_out(
    nodes: int, words: int, tails: Ints, heads: Ints, negative: np.ndarray, weight: Floats
) -> Network:
    """Half-edges ``e`` and ``e + edges`` are the two ends of one edge."""
    edges = len(weight)
    reached = np.zeros((nodes, words), np.uint64)
    for half in range(2 * edges):
        heads[half] = literal_of(heads[half], int(negative[half % edges]))
        reached[tails[half], heads[half] >> 6] |= bit_of(heads[half])

    blocks = np.count_nonzero(reached)
    first_block = np.zeros(nodes + 1, np.uint32)
    block_word = np.empty(blocks, np.uint32)
    block_heads = np.empty(blocks, np.uint64)
    block_arc = np.zeros(blocks + 1, np.uint32)
    block = 0
    for node in range(nodes):
        for word in range(reached.shape[1]):
            if reached[node, word]:
                block_word[block] = word
                block_heads[block] = reached[node, word]
                block_arc[block + 1] = block_arc[block] + count_bits(reached[node, word])
                reached[node, word] = block  # from here on the table finds blocks
                block += 1
        first_block[node + 1] = block

    head = np.empty(2 * edges, np.uint32)
    twin = np.empty(2 * edges, np.uint32)
    twin_block = np.empty(2 * edges, np.uint32)
    capacity = np.empty(2 * edges)
    for edge in range(edges):
        out, back = heads[edge], heads[edge + edges]
        out_block = np.int64(reached[tails[edge], out >> 6])
        back_block = np.int64(reached[tails[edge + edges], back >> 6])
        arc = block_arc[out_block] + count_bits(block_heads[out_block] & (bit_of(out) - ONE))
        other = block_arc[back_block] + count_bits(block_heads[back_block] & (bit_of(back) - ONE))
        head[arc], head[other] = out, back
        twin[arc], twin[other] = other, arc
        twin_block[arc], twin_block[other] = back_block, out_block
        capacity[arc] = capacity[other] = weight[edge]

    network = Network(
        first_block, block_word, block_heads, block_arc, head, twin, twin_block, capacity,
        np.empty(2 * edges), np.empty(2 * blocks, np.uint64), np.empty(nodes),
    )  # fmt: skip
    clear_flow(network)
    return network


@register_jitable
def clear_flow(network: Network) -> None:
    network.flow[:] = 0.0
    network.outflow[:] = 0.0
    for slot in range(len(network.unfilled)):
        network.unfilled[slot] = network.block_heads[slot >> 1]
