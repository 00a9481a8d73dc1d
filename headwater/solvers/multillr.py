"""MultiLLR (Hwang et al., 2019): a regression at each location, on candidates chosen for all.

Raw y is fitted by least squares on the dates within 56 days of the target's month-day. Candidates
are removed one at a time, by the mean cosine of leave-a-year-out forecasts of the target's
anniversaries. Each year and location is inverted once, and a removal is then a rank-one update.

Arrays are days x locations, on consecutive days. NaN is missing.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np
from numba import njit

from headwater.arrays import Bools, Days, Floats, Ints
from headwater.solvers.day_rows import YEAR, check_rows, common_days, season_rows
from headwater.solvers.local_regression import FEWEST_ROWS, ONES, Fits, add_rows, fit_folds, predict

_TOLERATED_LOSS = 0.01
_TIE = 1e-7  # scores this close differ by rounding, and the earlier candidate goes
_DEPENDENT = 1e-9  # the share of a column that lies in the null space


def multillr(
    days: Days,
    y: Floats,
    normal: Floats,
    local: Sequence[Floats],
    shared: Floats,
    target: int,
    delta: int,
) -> tuple[Floats, Bools]:
    """Forecast raw y on row ``target``, and say which candidates were kept (local, then shared).

    Only rows up to ``target - delta`` are learnt from, in the selection too. The selection uses
    the rows that are complete for all its starting candidates, so that its scores are comparable;
    the forecast is fitted on the rows that are complete for those kept. A candidate does not start
    if it is missing everywhere on the target row, and while no anniversary can be scored the one
    with the fewest values is left out. At least one that starts is kept.

    A singular fit takes the solution of least norm, with columns scaled to unit length. A location
    gets NaN if it has fewer than `FEWEST_ROWS` complete rows or lacks a kept candidate on the
    target row.
    """
    check_rows(days, target, delta)
    count = common_days(days[: target + 1])
    rows = season_rows(count, target, delta)
    wide = (np.broadcast_to(column[:, None], (len(shared), y.shape[1])) for column in shared.T)
    candidates = [*local, *wide]
    now = np.stack([candidate[target] for candidate in candidates], axis=1)
    kept = ~np.isnan(now).all(axis=0)
    if len(rows) < FEWEST_ROWS:
        return np.full(y.shape[1], np.nan), np.zeros_like(kept)

    # A fold ends on the month-day of the last observable row, and holds one anniversary at most.
    fold = (count[rows] - count[target - delta] - 1) // YEAR
    folds = np.split(rows, np.flatnonzero(np.diff(fold)) + 1)
    is_anniversary = ((count[rows] - count[target]) % YEAR == 0) & (count[rows] != count[rows - 1])
    anniversaries, held_out = rows[is_anniversary], fold[is_anniversary] - fold[0]
    observed = y[anniversaries] - normal[anniversaries]

    while kept.any():
        grams, complete = _fold_grams(y, local, shared, kept, folds)
        x = np.stack([candidates[j][anniversaries] for j in np.flatnonzero(kept)], axis=2)
        scored = ~np.isnan(observed + x.sum(axis=2)) & (complete >= FEWEST_ROWS)
        if scored.any():
            kept[kept] = _select(grams, held_out, x, observed, normal[anniversaries], scored)
            grams, complete = _fold_grams(y, local, shared, kept, folds)
            return predict(grams.sum(axis=0), complete, now[:, kept]), kept
        missing = np.array([np.isnan(candidate[rows]).sum() for candidate in candidates])
        kept[np.argmax(np.where(kept, missing, -1))] = False
    return np.full(y.shape[1], np.nan), kept


def _fold_grams(
    y: Floats, local: Sequence[Floats], shared: Floats, kept: Bools, folds: list[Ints]
) -> tuple[Floats, Ints]:
    """The Gram matrices of y and the kept candidates by fold, and each location's complete rows."""
    fields = [y, *compress(local, kept)]
    columns = 1 + int(kept.sum())
    grams = np.zeros((len(folds), columns, columns, y.shape[1]))
    complete = np.zeros(y.shape[1], np.int64)
    for gram, rows in zip(grams, folds, strict=True):
        table = np.concatenate([field[rows] for field in fields], dtype=float)
        index, factor = np.full((len(rows), columns), ONES), np.ones((len(rows), columns))
        index[:, : len(fields)] = np.arange(len(table)).reshape(len(fields), -1).T
        factor[:, len(fields) :] = shared[rows][:, kept[len(local) :]]
        add_rows(gram, complete, table, index, factor, columns)
    return grams, complete


def _select(
    grams: Floats, held_out: Ints, x: Floats, observed: Floats, normal: Floats, scored: Bools
) -> Bools:
    """Backward selection. The last four are by anniversary and location."""
    year, location = np.nonzero(scored)
    fits, scale = fit_folds(grams.sum(axis=0), grams, held_out[year], location)
    x, observed, normal = x[scored] * scale, observed[scored], normal[scored]
    year = np.unique(year, return_inverse=True)[1]
    observed_squares = np.bincount(year, observed**2)[:, None]
    kept, last_score = np.ones(x.shape[1], bool), -np.inf
    while kept.sum() > 1:
        active = np.flatnonzero(kept)
        products, squares = _sums_without_each(fits, active, x, observed, normal, year)
        lengths = np.sqrt(squares * observed_squares)
        scores = np.mean(products / np.where(lengths > 0, lengths, np.inf), axis=0)
        best = np.argmax(scores >= scores.max() - _TIE)
        if scores[best] - last_score <= -_TOLERATED_LOSS:
            break
        kept[active[best]], last_score = False, scores[best]
        _remove(fits, active, active[best])
    return kept


@njit(cache=True, nogil=True, fastmath=True)
def _sums_without_each(
    fits: Fits, active: Ints, x: Floats, observed: Floats, normal: Floats, year: Ints
) -> tuple[Floats, Floats]:
    """By year and candidate left out, the sums of forecast x observed and forecast² anomalies."""
    coef, inverse, null, singular = fits
    products, squares = np.zeros((year[-1] + 1, len(active))), np.zeros((year[-1] + 1, len(active)))
    for fit in range(len(x)):
        full = -normal[fit]
        for i in range(x.shape[1]):
            full += x[fit, i] * coef[fit, i]
        for place, j in enumerate(active):
            along = 0.0
            if singular[fit] and null[fit, j, j] > _DEPENDENT:
                for i in range(x.shape[1]):
                    along += null[fit, j, i] * x[fit, i]
                forecast = full - coef[fit, j] * along / null[fit, j, j]
            else:
                for i in range(x.shape[1]):
                    along += inverse[fit, j, i] * x[fit, i]
                forecast = full - coef[fit, j] * along / inverse[fit, j, j]
            products[year[fit], place] += forecast * observed[fit]
            squares[year[fit], place] += forecast * forecast
    return products, squares


@njit(cache=True, nogil=True, fastmath=True)
def _remove(fits: Fits, active: Ints, j: int) -> None:
    """Update every fit to be without candidate j.

    The coefficients slide along a direction until coefficient j is zero. Where other columns can
    stand in for j, that direction is in the null space and the fitted values do not change.
    """
    coef, inverse, null, singular = fits
    size = coef.shape[1]
    direction, row = np.empty(size), np.empty(size)
    for fit in range(len(coef)):
        dependent = singular[fit] and null[fit, j, j] > _DEPENDENT
        leaving, pivot = coef[fit, j], null[fit, j, j] if dependent else inverse[fit, j, j]
        for i in range(size):
            row[i] = inverse[fit, j, i]
            direction[i] = (null[fit, j, i] if dependent else row[i]) / pivot
            coef[fit, i] -= leaving * direction[i]
        for i in active:
            times = row[i]
            for k in range(size):
                inverse[fit, i, k] -= times * direction[k]
        if dependent:
            for i in active:
                for k in range(size):
                    inverse[fit, i, k] -= direction[i] * (row[k] - row[j] * direction[k])
                    null[fit, i, k] -= pivot * direction[i] * direction[k]
