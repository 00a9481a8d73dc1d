"""MultiLLR and AutoKNN as plain loops over locations, for the tests and the benchmark.

They share no code with the fast versions: every fit is a fresh `lstsq` on the rows themselves.
"""

from collections.abc import Iterable, Sequence
from datetime import date, timedelta

import numpy as np

from headwater.arrays import Bools, Days, Floats, Ints

FEWEST_ROWS = 339


def _month_day(day: date) -> tuple[int, int]:
    return (2, 28) if _is_leap_day(day) else (day.month, day.day)


def _is_leap_day(day: date) -> bool:
    return (day.month, day.day) == (2, 29)


def season(dates: Sequence[date], target: int, delta: int) -> Ints:
    def apart(row: int) -> int:
        gap = abs((date(2001, *_month_day(dates[row])) - middle).days)
        return min(gap, 365 - gap)

    middle = date(2001, *_month_day(dates[target]))
    return np.array([row for row in range(target - delta + 1) if apart(row) <= 56], int)


def _lengths(x: Floats) -> Floats:
    lengths = np.linalg.norm(x, axis=0)
    return np.where(lengths > 0, lengths, 1.0)


def _least_squares(x: Floats, y: Floats, lengths: Floats) -> Floats:
    return np.linalg.lstsq(x / lengths, y, rcond=1e-6)[0] / lengths


def _cosine(a: Floats, b: Floats) -> float:
    both = ~np.isnan(a + b)
    length = np.linalg.norm(a[both]) * np.linalg.norm(b[both])
    return float(a[both] @ b[both] / length) if length > 0 else 0.0


class PlainMultiLLR:
    def __init__(
        self,
        days: Days,
        y: Floats,
        normal: Floats,
        local: Sequence[Floats],
        shared: Floats,
        target: int,
        delta: int,
    ) -> None:
        dates = days.tolist()
        self.y, self.normal, self.local, self.shared, self.target = y, normal, local, shared, target
        self.rows = season(dates, target, delta)
        last = _month_day(dates[target - delta])
        self.fold = np.array([dates[r].year + (_month_day(dates[r]) > last) for r in self.rows])
        self.anniversaries = [
            place
            for place, row in enumerate(self.rows)
            if (dates[row].month, dates[row].day) == _month_day(dates[target])
        ]
        now = [self._features(at, np.array([target]))[0] for at in range(y.shape[1])]
        self.starting = np.flatnonzero(~np.isnan(now).all(axis=0)).tolist()

    def _features(self, at: int, rows: Ints) -> Floats:
        return np.column_stack([*(field[rows, at] for field in self.local), self.shared[rows]])

    def held_out(self, at: int, columns: list[int]) -> Floats:
        """One location's forecast of each anniversary, fitted without that anniversary's fold."""
        x, y = self._features(at, self.rows), self.y[self.rows, at]
        complete = ~np.isnan(x[:, self.starting].sum(axis=1) + y)
        x, forecasts = x[:, columns], np.full(len(self.anniversaries), np.nan)
        lengths = _lengths(x[complete])
        for year, place in enumerate(self.anniversaries):
            if complete[place] and complete.sum() >= FEWEST_ROWS:
                train = complete & (self.fold != self.fold[place])
                forecasts[year] = x[place] @ _least_squares(x[train], y[train], lengths)
        return forecasts

    def score(self, columns: list[int]) -> float:
        rows = self.rows[self.anniversaries]
        held_out = np.column_stack([self.held_out(at, columns) for at in range(self.y.shape[1])])
        pairs = zip(held_out - self.normal[rows], self.y[rows] - self.normal[rows], strict=True)
        return float(np.mean([_cosine(a, b) for a, b in pairs if not np.isnan(a + b).all()]))

    def forecast(self, at: int, columns: list[int]) -> float:
        x, y = self._features(at, self.rows)[:, columns], self.y[self.rows, at]
        complete = ~np.isnan(x.sum(axis=1) + y)
        if complete.sum() < FEWEST_ROWS:
            return np.nan
        coef = _least_squares(x[complete], y[complete], _lengths(x[complete]))
        return float(self._features(at, np.array([self.target]))[0, columns] @ coef)

    def run(self) -> tuple[Floats, Bools]:
        columns, last_score = list(self.starting), -np.inf
        while len(columns) > 1:
            scores = [self.score([c for c in columns if c != j]) for j in columns]
            best = next(i for i, score in enumerate(scores) if score >= max(scores) - 1e-7)
            if scores[best] - last_score <= -0.01:
                break
            last_score = scores[best]
            del columns[best]
        forecast = np.array([self.forecast(at, columns) for at in range(self.y.shape[1])])
        return forecast, np.isin(np.arange(len(self.local) + self.shared.shape[1]), columns)


class PlainAutoKNN:
    def __init__(self, days: Days, anomaly: Floats, delta: int) -> None:
        self.dates, self.anomaly, self.delta = days.tolist(), anomaly, delta
        self.present, self.filled = 1.0 * ~np.isnan(anomaly), np.nan_to_num(anomaly)
        self.squares = self.filled**2
        values = (row[~np.isnan(row)] for row in anomaly)
        self.spread = np.array([v.std(ddof=1) if len(set(v)) > 1 else np.nan for v in values])

        common = [row for row, day in enumerate(self.dates) if not _is_leap_day(day)]
        place = {self.dates[row]: i for i, row in enumerate(common)}
        self.history = np.zeros((60, len(days)), int)
        self.recorded = np.zeros(len(days), int)
        has_map = self.present.sum(axis=1) > 0
        for row, day in enumerate(self.dates):
            end = place.get(day - timedelta(_is_leap_day(day)), 0) - 365
            if end >= 59:
                self.history[:, row] = common[end - 59 : end + 1]
                self.recorded[row] = has_map[self.history[:, row]].sum()
        self.viable = np.array([row for row in common if self.recorded[row] == 60], int)
        self.nearest = np.full((len(days), 20), -1)

    def _cosines(self, row: int) -> Floats:
        """The cosine of one map with each earlier one."""
        ours = self.present[:row] @ self.squares[row]
        lengths = np.sqrt(ours * (self.squares[:row] @ self.present[row]))
        return self.filled[:row] @ self.filled[row] / np.where(lengths > 0, lengths, np.inf)

    def search(self, rows: Iterable[int]) -> None:
        """Fill in the neighbours of these rows."""
        cosines: dict[int, Floats] = {}
        for row in rows:
            viable = self.viable[self.viable <= row - self.delta]
            if self.recorded[row] < 30 or len(viable) < 20:
                continue
            history = self.history[:, row]
            cosines = {r: cosines[r] if r in cosines else self._cosines(r) for r in history}
            similarity = np.mean(
                [cosines[r][self.history[m, viable]] for m, r in enumerate(history)], axis=0
            )
            self.nearest[row] = viable[np.argsort(-similarity.round(11), kind="stable")[:20]]

    def training_rows(self, target: int, seasonal: bool) -> Ints:
        every = np.arange(target - self.delta + 1)
        rows = season(self.dates, target, self.delta) if seasonal else every
        return rows[self.nearest[rows, 0] >= 0]

    def forecast(self, at: int, rows: Ints, target: int, neighbours: int) -> float:
        series, every = self.anomaly[:, at], np.append(rows, target)
        nearest = self.nearest[every, :neighbours]
        lags = [series[every - lag] for lag in (self.delta, 2 * self.delta, 365)]
        analogues = np.nan_to_num(series[nearest] / self.spread[nearest])
        x = np.column_stack([np.ones(len(every)), *lags, analogues])
        train, y = x[:-1] / self.spread[rows, None], series[rows] / self.spread[rows]
        complete = ~np.isnan(train.sum(axis=1) + y)
        if complete.sum() < FEWEST_ROWS:
            return np.nan
        train = train[complete]
        return float(x[-1] @ _least_squares(train, y[complete], _lengths(train)))
