"""Rows of a table as an array."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from headwater.arrays import Floats, Ints
from headwater.errors import InputError
from headwater.limits import MAX_EXPANSION, MAX_VALUES_IN_MEMORY

Axis = tuple[Ints, int]  # each row's position along an axis, and the axis's length
_ALWAYS_UNFOLDED = 2**23


class Pivot:
    def __init__(self, axes: Sequence[Axis], columns: int) -> None:
        self.shape = tuple(length for _, length in axes)
        rows = len(axes[0][0])
        most = min(max(rows * columns * MAX_EXPANSION, _ALWAYS_UNFOLDED), MAX_VALUES_IN_MEMORY)
        if prod(self.shape) * columns > most:
            raise InputError(
                f"The table would unfold to more than {most:,} values, most of them gaps."
            )
        self.cell = np.zeros(rows, np.int64)
        for positions, length in axes:
            if length > 1:
                self.cell = self.cell * length + positions
        taken = np.zeros(prod(self.shape), bool)
        taken[self.cell] = True
        self._repeats = np.count_nonzero(taken) < rows

    def unfold(self, values: Floats, conflict: Callable[[int, int], InputError]) -> Floats:
        """``conflict`` makes the error for two rows that give one cell different values."""
        array = np.full(prod(self.shape), np.nan, values.dtype)
        if not self._repeats:
            array[self.cell] = values
            return array.reshape(self.shape)
        known = np.flatnonzero(~np.isnan(values))
        cells = self.cell[known]
        array[cells] = values[known]
        if (differ := array[cells] != values[known]).any():
            first = known[differ.argmax()]
            raise conflict(int(first), int(known[cells == self.cell[first]][-1]))
        return array.reshape(self.shape)
