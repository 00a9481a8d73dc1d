"""AutoKNN (Hwang et al., 2019): a regression at each location on lags and on analogue dates.

A date's history is the 60 anomaly maps that end a year before it, skipping leap days. Two dates are
as similar as the mean cosine of their histories, and a date's neighbours are the most similar dates
that were observable from it. Its anomaly is regressed on a constant, the anomalies at lags delta,
2 delta and 365, and its neighbours' anomalies, each divided by its spatial standard deviation. Rows
are weighted by the inverse of their spatial variance.

Arrays are days x locations, on consecutive days. NaN is missing:

- A cosine is over the locations where both maps are present, and is zero if there are none.
- A neighbour needs a map on every day of its history. A date that seeks neighbours needs half.
- A neighbour's missing anomaly counts as zero. A missing lag costs that location the row.

29 February shares the history of 28 February, so it has neighbours but is never one.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from headwater.arrays import Bools, Days, Floats, Ints
from headwater.packing import stored
from headwater.solvers.day_rows import YEAR, check_rows, common_days, season_rows
from headwater.solvers.local_regression import ONES, add_rows, predict

ANALOGUES = 20
_HISTORY = 60
_OWN_COLUMNS = 5  # the response, the constant and three lags
_NONE = -1
_TIE = 1e-9  # sums of cosines this close differ by rounding, and the earlier date comes first
_NO_OVERLAP = 1e-13  # what rounding may leave of the squared lengths of maps that share nothing
_BLOCK = 512  # dates that seek neighbours at once, which bounds the memory
_TILE = 520  # not a power of two, or a column's entries would compete for the same cache lines
_WEEK = 7


@stored("analogue_state")
@dataclass(frozen=True)
class AnalogueState:
    settings: Ints  # first day, locations, delta, neighbours, seasonal
    spread: Floats  # the spatial standard deviation of each row learnt; NaN if it has none
    nearest: Ints  # rows x 20, or -1; up to a year ahead of the rows learnt, as histories allow
    # The sums of `add_rows`, for each week of the year if the regression is seasonal, or else once.
    grams: Floats
    complete: Ints

    @property
    def through(self) -> int:
        """The last row learnt from."""
        return len(self.spread) - 1


def advance(
    state: AnalogueState | None,
    days: Days,
    anomaly: Floats,
    through: int,
    delta: int,
    neighbours: int,
    seasonal: bool,
) -> AnalogueState:
    """A new state that has learnt from the rows up to ``through``, and reads no later one.

    The rows that ``state`` has already learnt from must be unchanged.
    """
    check_rows(days, through, delta)
    settings = _settings(state, days, anomaly, delta, neighbours, seasonal)
    if state is None:
        parts, columns = YEAR // _WEEK + 1 if seasonal else 1, _OWN_COLUMNS + neighbours
        state = AnalogueState(
            settings,
            np.empty(0),
            np.empty((0, ANALOGUES), np.int32),
            np.zeros((parts, columns, columns, anomaly.shape[1])),
            np.zeros((parts, anomaly.shape[1]), np.int64),
        )
    if through < state.through:
        raise ValueError(f"The state has learnt through row {state.through}, after row {through}.")

    known, new = anomaly[: through + 1], np.arange(state.through + 1, through + 1)
    spread = np.concatenate([state.spread, _spread(known[state.through + 1 :])])
    nearest = state.nearest
    if len(nearest) <= through + delta:
        # A year at a time, because each search reads the whole record.
        nearest = np.concatenate([nearest, _search(days[0], known, len(nearest), delta)])
    state = AnalogueState(settings, spread, nearest, state.grams.copy(), state.complete.copy())
    part_of = _week(common_days(days)[new]) if seasonal else np.zeros_like(new)
    for part in np.unique(part_of):
        rows = new[part_of == part]
        _learn(state.grams[part], state.complete[part], state, known, rows, delta, neighbours)
    return state


def autoknn(
    state: AnalogueState,
    days: Days,
    anomaly: Floats,
    target: int,
    delta: int,
    neighbours: int,
    seasonal: bool,
) -> tuple[Floats, Ints]:
    """The anomaly forecast for row ``target``, and its 20 most similar rows, most similar first.

    A location with too few complete rows or a missing lag gets NaN. If the target has fewer than
    20 viable neighbours, every location does, and no rows are returned.
    """
    check_rows(days, target, delta)
    _settings(state, days, anomaly, delta, neighbours, seasonal)
    if state.through != target - delta:
        raise ValueError(
            f"Row {target} needs a state through row {target - delta}, not row {state.through}."
        )
    if not _has_features(state, np.array(target), delta):
        return np.full(anomaly.shape[1], np.nan), np.empty(0, np.int64)

    gram, complete = state.grams[0], state.complete[0]
    if seasonal:
        # Weeks wholly in the season are summed already, which leaves the days at its two ends.
        count = common_days(days[: target + 1])
        rows, weeks = season_rows(count, target, delta), _week(count[: state.through + 1])
        whole = np.setdiff1d(weeks[rows], np.delete(weeks, rows))
        gram, complete = state.grams[whole].sum(axis=0), state.complete[whole].sum(axis=0)
        ends = rows[~np.isin(weeks[rows], whole)]
        _learn(gram, complete, state, anomaly, ends, delta, neighbours)
    index, factor = _columns(state, np.array([target]), delta, neighbours)
    x = np.where(index == ONES, 1.0, anomaly[index[0]].T) * factor
    x[:, _OWN_COLUMNS:] = np.nan_to_num(x[:, _OWN_COLUMNS:])
    return predict(gram, complete, x[:, 1:]), state.nearest[target].astype(np.int64)


def _settings(
    state: AnalogueState | None,
    days: Days,
    anomaly: Floats,
    delta: int,
    neighbours: int,
    seasonal: bool,
) -> Ints:
    """What a state depends on, checked against what ``state`` was built with."""
    if not 0 <= neighbours <= ANALOGUES:
        raise ValueError(f"neighbours must be from 0 to {ANALOGUES}, not {neighbours}.")
    if len(anomaly) != len(days):
        raise ValueError(f"There are {len(days)} days but {len(anomaly)} rows of anomalies.")
    settings = np.array([days[0].astype(int), anomaly.shape[1], delta, neighbours, seasonal])
    if state is not None and (state.settings != settings).any():
        raise ValueError(
            "The state was built for another first day, number of locations, delta, neighbours or "
            f"season: {state.settings.tolist()}, not {settings.tolist()}."
        )
    return settings


def _week(count: Ints) -> Ints:
    return count % YEAR // _WEEK


def _spread(maps: Floats) -> Floats:
    varies = np.fmax.reduce(maps, axis=1) > np.fmin.reduce(maps, axis=1)
    spread = np.full(len(maps), np.nan)
    spread[varies] = np.nanstd(maps[varies].astype(float, copy=False), axis=1, ddof=1)
    return spread


def _has_features(state: AnalogueState, rows: Ints, delta: int) -> Bools:
    return (state.nearest[rows, -1] != _NONE) & (rows >= 2 * delta)


def _columns(state: AnalogueState, rows: Ints, delta: int, neighbours: int) -> tuple[Ints, Floats]:
    """Where each column of the regression comes from, as `add_rows` takes it."""
    nearest = state.nearest[rows, :neighbours]
    lags = rows[:, None] - np.array([delta, 2 * delta, YEAR])
    index = np.column_stack([rows, np.full(len(rows), ONES), lags, nearest])
    return index, np.column_stack([np.ones((len(rows), _OWN_COLUMNS)), 1 / state.spread[nearest]])


def _learn(
    gram: Floats,
    complete: Ints,
    state: AnalogueState,
    anomaly: Floats,
    rows: Ints,
    delta: int,
    neighbours: int,
) -> None:
    rows = rows[_has_features(state, rows, delta)]
    index, factor = _columns(state, rows, delta, neighbours)
    add_rows(gram, complete, anomaly, index, factor / state.spread[rows, None], _OWN_COLUMNS)


def _search(first_day: np.datetime64, known: Floats, start: int, delta: int) -> Ints:
    """The neighbours of the rows from ``start`` to a year after the last known row."""
    count = common_days(first_day + np.arange(len(known) + YEAR))
    row_of = np.flatnonzero(np.diff(count, prepend=-1))
    maps, missing = _unit_maps(known, row_of[row_of < len(known)])
    # From here a date is named by the map that ends its history.
    recorded = np.convolve(~missing.all(axis=1), np.ones(_HISTORY, int))[: len(maps)]
    rows = np.arange(max(start, delta), len(count))
    rows = rows[count[rows] - YEAR >= _HISTORY - 1]
    rows = rows[recorded[count[rows] - YEAR] >= _HISTORY // 2]

    nearest = np.full((len(count) - start, ANALOGUES), _NONE, np.int32)
    for first in range(0, len(rows), _BLOCK):
        block = rows[first : first + _BLOCK]
        ends, latest = count[block] - YEAR, count[block - delta] - YEAR
        ours = slice(ends[0] - _HISTORY + 1, ends[-1] + 1)
        cosines = maps[ours] @ maps[: max(latest[-1] + 1, 0)].T
        if missing.any():
            _allow_for_gaps(cosines, maps[ours], missing[ours], maps, missing)
        found = _most_similar(cosines, ends - ours.start, latest, recorded == _HISTORY)
        enough = found[:, -1] != _NONE
        nearest[block[enough] - start] = row_of[found[enough] + YEAR]
    return nearest


@njit(cache=True, nogil=True, fastmath={"reassoc"})
def _unit_maps(anomaly: Floats, rows: Ints) -> tuple[Floats, Bools]:
    """These rows at unit length with zero for what is missing, and where that is."""
    maps = np.empty((len(rows), anomaly.shape[1]))
    missing = np.empty(maps.shape, np.bool_)
    for i, row in enumerate(rows):
        squares = 0.0
        for at in range(maps.shape[1]):
            missing[i, at] = gap = np.isnan(anomaly[row, at])
            maps[i, at] = value = 0.0 if gap else anomaly[row, at]
            squares += value * value
        shrink = 1 / np.sqrt(squares) if squares > 0 else 0.0
        for at in range(maps.shape[1]):
            maps[i, at] *= shrink
    return maps, missing


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _allow_for_gaps(
    products: Floats, ours: Floats, our_gaps: Bools, theirs: Floats, their_gaps: Bools
) -> None:
    """Turn products of unit maps into cosines over the locations that both have."""
    our_squares = _squares_by_location(ours)
    for first in range(0, products.shape[1], _TILE):
        last = min(first + _TILE, products.shape[1])
        our_share = _share_left(our_squares, their_gaps[first:last])
        their_share = _share_left(_squares_by_location(theirs[first:last]), our_gaps)
        for i in range(len(ours)):
            row = products[i, first:last]
            for j in range(len(row)):
                shares = our_share[j, i] * their_share[i, j]
                row[j] = row[j] / np.sqrt(shares) if shares > _NO_OVERLAP else 0.0


@njit(cache=True, nogil=True)
def _squares_by_location(maps: Floats) -> Floats:
    squares = np.empty((maps.shape[1], len(maps)))
    for at in range(maps.shape[1]):
        for i in range(len(maps)):
            squares[at, i] = maps[i, at] ** 2
    return squares


@njit(cache=True, nogil=True)
def _share_left(squares: Floats, gaps: Bools) -> Floats:
    """For each pattern of gaps, the squared length that is left of each unit map.

    Gaps come in runs, so each pattern is a small change to the one before.
    """
    shares = np.empty((len(gaps), squares.shape[1]))
    share, before = np.ones(squares.shape[1]), np.zeros(len(squares), np.bool_)
    for i, pattern in enumerate(gaps):
        for at in range(len(pattern)):
            if pattern[at] != before[at]:
                before[at], sign = pattern[at], -1.0 if pattern[at] else 1.0
                for j in range(len(share)):
                    share[j] += sign * squares[at, j]
        for j in range(len(share)):
            shares[i, j] = share[j]
    return shares


@njit(cache=True, nogil=True)
def _most_similar(cosines: Floats, ends: Ints, latest: Ints, viable: Bools) -> Ints:
    """For each row in ``ends``, the viable columns up to ``latest`` with the best diagonal sums."""
    height, width = cosines.shape
    found = np.full((len(ends), ANALOGUES), _NONE)
    diagonals, best = np.zeros(height + width), np.empty(ANALOGUES)
    row = -1
    for seeker in range(len(ends)):
        while row < ends[seeker]:
            row += 1
            sums = diagonals[height - row :]
            for column in range(width):
                sums[column] += cosines[row, column]
            if row >= _HISTORY:
                sums = diagonals[height - row + _HISTORY :]
                for column in range(width):
                    sums[column] -= cosines[row - _HISTORY, column]
        sums, bar = diagonals[height - row :], -np.inf
        best[:] = bar
        for column in range(latest[seeker] + 1):
            if sums[column] > bar and viable[column]:
                place = ANALOGUES - 1
                while place > 0 and sums[column] > best[place - 1] + _TIE:
                    best[place], found[seeker, place] = best[place - 1], found[seeker, place - 1]
                    place -= 1
                best[place], found[seeker, place] = sums[column], column
                bar = best[-1] + _TIE
    return found
