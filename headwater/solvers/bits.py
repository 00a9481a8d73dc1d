"""Bit sets of literals.

A *literal* is a coefficient with a sign: j+ or j-. Literals are numbered so that 64 positive ones
fill a word and their negatives fill the next. The mirror of a literal is then ``literal ^ 64``
and the mirror of a word is ``word ^ 1``.
"""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic

MIRROR = 64
ONE = np.uint64(1)


@intrinsic
def _count_bits(_context: Any, word: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), build


count_bits: Any = _count_bits  # callers pass only the word; numba supplies the context


@njit(inline="always")
def lowest_bit(word: np.uint64) -> int:
    return count_bits(~word & (word - ONE))


@njit(inline="always")
def bit_of(literal: int) -> np.uint64:
    return ONE << np.uint64(literal & 63)


@njit(inline="always")
def literal_of(node: int, negative: int) -> int:
    return ((node >> 6) << 7) | (negative << 6) | (node & 63)


@njit(inline="always")
def node_of(literal: int) -> int:
    return ((literal >> 7) << 6) | (literal & 63)


@njit(inline="always")
def side_of(literal: int) -> int:
    """0 for a positive literal, 1 for a negative one."""
    return (literal >> 6) & 1


@njit(inline="always")
def sign_of(literal: int) -> float:
    return 1.0 - 2.0 * side_of(literal)


def words_for(nodes: int) -> int:
    return 2 * -(-nodes // 64)
