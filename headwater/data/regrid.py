"""Bilinear interpolation from a grid to any places."""

import numpy as np
from scipy import sparse

from headwater.arrays import Floats, Ints
from headwater.data.locations import Grid


def bilinear(grid: Grid, latitude: Floats, longitude: Floats) -> sparse.csr_array:
    """Weights, places x cells. A place beyond the grid's outer half cell has none."""
    heights, widths = grid.spacing
    # Repeating the columns a turn to each side lets a global grid close on itself.
    around = np.concatenate([grid.longitudes + turn for turn in (-360, 0, 360)])
    rows, row_weights = _neighbours(grid.latitudes, heights, latitude)
    columns, column_weights = _neighbours(around, np.tile(widths, 3), longitude % 360)
    cells = rows[:, :, None] * len(grid.longitudes) + columns[:, None, :] % len(grid.longitudes)
    weights = row_weights[:, :, None] * column_weights[:, None, :]
    places = np.repeat(np.arange(len(latitude)), 4)
    return sparse.csr_array((weights.ravel(), (places, cells.ravel())), (len(latitude), len(grid)))


def _neighbours(axis: Floats, widths: Floats, wanted: Floats) -> tuple[Ints, Floats]:
    """The two positions on each side of each wanted value, and their weights."""
    above = np.searchsorted(axis, wanted)
    pair = np.clip(np.c_[above - 1, above], 0, len(axis) - 1)
    away = np.abs(axis[pair] - wanted[:, None])
    gap = np.diff(axis[pair], axis=1)
    adjacent = (gap > 0) & (gap < 1.5 * widths[pair].max(axis=1, keepdims=True))
    at_edge = (away <= widths[pair] / 2 + 1e-9) / np.where(gap > 0, 1, 2)
    return pair, np.where(adjacent, 1 - away / np.where(gap > 0, gap, 1), at_edge)
