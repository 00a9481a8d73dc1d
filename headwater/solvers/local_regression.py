"""Least squares at every location at once, from Gram matrices that rows are added to."""

from typing import NamedTuple

import numpy as np
from numba import njit

from headwater.arrays import Bools, Floats, Ints
from headwater.solvers.day_rows import HALF_SEASON

# Three seasons, so that two are left when a year is held out.
FEWEST_ROWS = 3 * (2 * HALF_SEASON + 1)
ONES = -1  # in place of a row of the table, for a column that is the same at every location
_SINGULAR = 1e-11  # an eigenvalue of a Gram matrix whose columns have unit length
_CHUNK = 8


class Fits(NamedTuple):
    """A stack of least-squares fits, on scaled columns."""

    coef: Floats
    inverse: Floats  # the pseudo-inverse of the Gram matrix
    null: Floats  # the projection on its null space
    singular: Bools


def predict(gram: Floats, complete: Ints, x: Floats) -> Floats:
    """Fit each location from the sums of `add_rows`, and predict at its row of ``x``."""
    locations = np.flatnonzero(complete >= FEWEST_ROWS)
    nothing = np.zeros((1, *gram.shape))
    fits, scale = fit_folds(gram, nothing, np.zeros_like(locations), locations)
    forecast = np.full(len(x), np.nan)
    forecast[locations] = np.sum(fits.coef * scale * x[locations], axis=1)
    return forecast


@njit(cache=True, nogil=True, fastmath={"contract"})
def add_rows(
    gram: Floats, complete: Ints, table: Floats, index: Ints, factor: Floats, required: int
) -> None:
    """Add rows to the lower triangle of ``gram`` (columns x columns x locations), and count them.

    Column i of row r is ``factor[r, i] * table[index[r, i]]``, and column 0 is the response. A
    location skips a row where one of the first ``required`` is missing; the rest count as zero.
    """
    columns, locations = index.shape[1], table.shape[1]
    design = np.zeros((columns, _CHUNK, locations))
    usable = np.empty(locations, np.int64)
    for r in range(len(index)):
        slot = r % _CHUNK
        usable[:] = 1
        for i in range(columns):
            values, source, times = design[i, slot], table[index[r, i]], factor[r, i]
            if index[r, i] == ONES:
                values[:] = times
            else:
                for at in range(locations):
                    values[at] = times * source[at]
            if i < required:
                for at in range(locations):
                    usable[at] &= values[at] == values[at]
        for i in range(columns):
            values = design[i, slot]
            for at in range(locations):
                values[at] = values[at] if usable[at] & (values[at] == values[at]) else 0.0
        for at in range(locations):
            complete[at] += usable[at]
        if slot == _CHUNK - 1 or r == len(index) - 1:
            design[:, slot + 1 :] = 0.0
            # Several rows at a time, so that the sums are read and written less often.
            for i in range(columns):
                for j in range(i + 1):
                    for at in range(locations):
                        total = gram[i, j, at]
                        for row in range(_CHUNK):
                            total += design[i, row, at] * design[j, row, at]
                        gram[i, j, at] = total


def fit_folds(total: Floats, grams: Floats, fold: Ints, location: Ints) -> tuple[Fits, Floats]:
    """Fit each pair of a location and a fold to leave out. Also returns the columns' scales."""
    squares = np.diagonal(total)[:, 1:]
    scale = np.where(squares > 0, squares, np.inf)[location] ** -0.5
    inverse = np.empty((len(scale), scale.shape[1], scale.shape[1]))
    moment = np.empty(scale.shape)
    _hold_out(total, grams, fold, location, scale, inverse, moment)
    singular, null = _invert(inverse), np.zeros(inverse.shape)
    if singular.any():
        values, vectors = np.linalg.eigh(inverse[singular])
        flat = values[:, None] <= _SINGULAR
        inverse[singular] = vectors / np.where(flat, np.inf, values[:, None]) @ vectors.mT
        null[singular] = vectors * flat @ vectors.mT
    return Fits((inverse @ moment[..., None])[..., 0], inverse, null, singular), scale


@njit(cache=True, nogil=True, fastmath=True)
def _invert(matrices: Floats) -> Bools:
    """Invert in place by Gauss-Jordan. Those that may be singular are marked and left alone."""
    size = matrices.shape[1]
    singular = np.zeros(len(matrices), np.bool_)
    work, lead = np.empty((size, size)), np.empty(size)
    for fit in range(len(matrices)):
        for i in range(size):
            for j in range(size):
                work[i, j] = matrices[fit, i, j]
        for p in range(size):
            pivot = work[p, p]
            if pivot <= _SINGULAR:
                singular[fit] = True
                break
            work[p, p] = 1.0
            for j in range(size):
                lead[j] = work[p, j] / pivot
            for i in range(size):
                times, work[i, p] = work[i, p], 0.0
                for j in range(size):
                    work[i, j] -= times * lead[j]
            for j in range(size):
                work[p, j] = lead[j]
        # Pivots can miss a small eigenvalue, but the inverse's trace cannot.
        for i in range(size):
            singular[fit] |= work[i, i] * size * _SINGULAR >= 1
        if not singular[fit]:
            for i in range(size):
                for j in range(size):
                    matrices[fit, i, j] = work[i, j]
    return singular


@njit(cache=True, nogil=True)
def _hold_out(
    total: Floats,
    grams: Floats,
    fold: Ints,
    location: Ints,
    scale: Floats,
    matrix: Floats,
    moment: Floats,
) -> None:
    """Fill in X'X and X'y of each fit, from the rows outside its fold."""
    for fit, at in enumerate(location):
        own = grams[fold[fit]]
        for i in range(scale.shape[1]):
            moment[fit, i] = (total[i + 1, 0, at] - own[i + 1, 0, at]) * scale[fit, i]
            for j in range(i + 1):
                rest = total[i + 1, j + 1, at] - own[i + 1, j + 1, at]
                matrix[fit, i, j] = matrix[fit, j, i] = rest * scale[fit, i] * scale[fit, j]
