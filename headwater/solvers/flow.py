"""The pricing step: route the loss gradient through the graph, and find what cannot be routed.

``surplus[j]`` is the gradient at node j less what already flows out of it. The l1 penalty absorbs
up to ``allowance[j]`` of either sign. A literal is a *source* while its signed surplus is above
the allowance and a *sink* while it is below.
"""

import numpy as np
from numba import njit
from numba.extending import register_jitable

from headwater.arrays import Floats, Ints, Words
from headwater.solvers.bits import (
    MIRROR,
    ONE,
    bit_of,
    count_bits,
    literal_of,
    lowest_bit,
    node_of,
    side_of,
    sign_of,
)
from headwater.solvers.network import Network

# Sinks count down to a far smaller amount than sources, so that the crumbs of room left across a
# whole cluster never strand a source.
_SINK_SHARE = 1e-3
_STRANDED = -1


@register_jitable
def route(
    network: Network, surplus: Floats, allowance: Floats, tolerance: float, blocked: Words
) -> None:
    """Move all the surplus that can move; mark in ``blocked`` the literals the rest can reach."""
    depth = 64
    while _reaches_sink(network, surplus, allowance, tolerance, blocked):
        _augment(network, surplus, allowance, tolerance, len(blocked), depth)
        depth = min(4 * depth, 2 * len(surplus) + 64)


@register_jitable
def _reaches_sink(
    network: Network, surplus: Floats, allowance: Floats, tolerance: float, reached: Words
) -> bool:
    """Search from every source along unfilled arcs, stopping at the first sink."""
    first_block, block_word, unfilled = network.first_block, network.block_word, network.unfilled
    queue = np.empty(2 * len(surplus), np.uint32)
    size = 0
    reached[:] = 0
    for node in range(len(surplus)):
        if abs(surplus[node]) - allowance[node] > tolerance:
            literal = literal_of(node, int(surplus[node] < 0))
            reached[literal >> 6] |= bit_of(literal)
            queue[size] = literal
            size += 1
    done = 0
    while done < size:
        node, side = node_of(queue[done]), side_of(queue[done])
        done += 1
        for block in range(first_block[node], first_block[node + 1]):
            word = block_word[block] ^ side
            fresh = unfilled[2 * block + side] & ~reached[word]
            reached[word] |= fresh
            while fresh:
                literal = 64 * word + lowest_bit(fresh)
                fresh &= fresh - ONE
                room = allowance[node_of(literal)] - sign_of(literal) * surplus[node_of(literal)]
                if room > _SINK_SHARE * tolerance:
                    return True
                queue[size] = literal
                size += 1
    return False


@register_jitable
def _augment(
    network: Network, surplus: Floats, allowance: Floats, tolerance: float, words: int, depth: int
) -> None:
    """Shortest augmenting paths, of at most ``depth`` arcs, led by distance labels.

    Every push also moves the mirror image of its path. That halves the work but can leave a label
    too high, which is why `route` checks the outcome with a plain search.
    """
    first_block, block_word, unfilled = network.first_block, network.block_word, network.unfilled
    block_heads, block_arc = network.block_heads, network.block_arc
    twin, twin_block = network.twin, network.twin_block
    capacity, flow = network.capacity, network.flow
    least_room = _SINK_SHARE * tolerance

    label = np.zeros(64 * words, np.int32)  # a lower bound on the distance to a sink
    labelled = np.zeros((depth + 1, words), np.uint64)
    population = np.zeros(depth + 1, np.int32)
    next_block = np.empty(64 * words, np.uint32)
    for node in range(len(surplus)):
        for side in range(2):
            literal = literal_of(node, side)
            level = int(allowance[node] - sign_of(literal) * surplus[node] <= least_room)
            label[literal] = level
            labelled[level, literal >> 6] |= bit_of(literal)
            population[level] += 1
            next_block[literal] = first_block[node]

    path = np.empty(depth + 2, np.uint32)
    path_arc = np.empty(depth + 2, np.uint32)
    path_block = np.empty(depth + 2, np.uint32)
    place = np.zeros(64 * words, np.uint32)  # where on the path a literal last stood

    for origin in range(len(surplus)):
        source = literal_of(origin, int(surplus[origin] < 0))
        excess = abs(surplus[origin]) - allowance[origin]
        path[0], place[source], length = source, 0, 0
        while excess > tolerance and label[source] != _STRANDED:
            literal = path[length]
            node, side, level = node_of(literal), side_of(literal), label[literal]
            room = allowance[node] - sign_of(literal) * surplus[node]

            if room > least_room:
                amount = min(room, excess / 2 if node == origin else excess)
                for step in range(length):
                    arc = path_arc[step]
                    spare = capacity[arc] - sign_of(path[step]) * flow[arc]
                    uses = _uses(path, place, length, step)
                    if uses:
                        amount = min(amount, spare if uses == 1 else spare / 2)
                for step in range(length):
                    if not _uses(path, place, length, step):
                        continue
                    tail, head, arc = path[step], path[step + 1], path_arc[step]
                    carried = sign_of(tail) * flow[arc] + amount
                    here, there = 2 * path_block[step], 2 * twin_block[arc]
                    unfilled[here + 1 - side_of(tail)] |= bit_of(head)
                    unfilled[there + side_of(head)] |= bit_of(tail)
                    if carried >= capacity[arc] * (1 - 1e-15):
                        carried = capacity[arc]
                        unfilled[here + side_of(tail)] &= ~bit_of(head)
                        unfilled[there + 1 - side_of(head)] &= ~bit_of(tail)
                    flow[arc] = sign_of(tail) * carried
                    flow[twin[arc]] = -sign_of(head) * carried
                surplus[origin] -= sign_of(source) * amount
                surplus[node] += sign_of(literal) * amount
                excess = sign_of(source) * surplus[origin] - allowance[origin]
                length = 0
                continue

            block, last_block = next_block[literal], first_block[node + 1]
            onward = np.uint64(0)
            while level > 0 and block < last_block:
                onward = unfilled[2 * block + side] & labelled[level - 1, block_word[block] ^ side]
                if onward:
                    break
                block += 1
            if onward:
                before = ~onward & (onward - ONE)
                next_block[literal] = path_block[length] = block
                path_arc[length] = block_arc[block] + count_bits(block_heads[block] & before)
                length += 1
                path[length] = 64 * (block_word[block] ^ side) + count_bits(before)
                place[path[length]] = length
                continue

            labelled[level, literal >> 6] &= ~bit_of(literal)
            population[level] -= 1
            if population[level] == 0 or level == depth:
                # Nothing is left at this distance, so nothing farther out can reach a sink.
                label[literal] = _STRANDED
                _strand_above(level, label, labelled, population)
            else:
                label[literal] = level + 1
                labelled[level + 1, literal >> 6] |= bit_of(literal)
                population[level + 1] += 1
                next_block[literal] = first_block[node]
            length = max(length - 1, 0)


@njit(inline="always")
def _uses(path: Ints, place: Ints, length: int, step: int) -> int:
    """How often, net, the path loads this step's edge. A frustrated cycle can cross it twice."""
    at = place[path[step] ^ MIRROR]
    if at > length or path[at] != path[step] ^ MIRROR:
        return 1
    other_end = path[step + 1] ^ MIRROR
    return (
        1
        + int(at > 0 and path[at - 1] == other_end)
        - int(at < length and path[at + 1] == other_end)
    )


@register_jitable
def _strand_above(level: int, label: Ints, labelled: Words, population: Ints) -> None:
    for higher in range(level + 1, len(population)):
        if population[higher] == 0:
            break
        population[higher] = 0
        for word in range(labelled.shape[1]):
            members = labelled[higher, word]
            labelled[higher, word] = 0
            while members:
                label[64 * word + lowest_bit(members)] = _STRANDED
                members &= members - ONE
