"""Adaptive bias correction (Mouatadid et al., 2023): Climatology++, Persistence++, Dynamical++."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import product
from typing import Any, ClassVar, Literal

import numpy as np

from headwater.arrays import Floats, Ints
from headwater.ensembles.moments import mean_of
from headwater.methods.windows.base import (
    Point,
    PointMethod,
    SingleMethod,
    WindowMethod,
    require_runs,
)
from headwater.methods.windows.least_squares import moments, solve_moments
from headwater.windows.history import History
from headwater.windows.record import Record

_YEAR = 365.242199
_ALL_YEARS = 10_000
_TUNING_YEARS = 3
_TUNING_STEP = 7  # days; windows that start closer together mostly overlap


def anniversaries(history: History, years: int, margin: int) -> Ints:
    """The published rows within ``margin`` days of this date, in the last ``years``."""
    back = np.arange(history.delta, min(history.row + 1, int(np.ceil(years * _YEAR))))
    within = np.floor(back % _YEAR)
    return np.asarray(history.row - back[(within <= margin) | (within >= 365 - margin)])


class _Tuned(SingleMethod):
    """Uses, on each date, the configuration with the least spatial RMSE in the last three years."""

    @abstractmethod
    def candidates(self, history: History) -> dict[str, Floats]:
        """Each configuration's forecast, by its description. The first is the fallback."""

    def compute(self, history: History, state: Any) -> Point:
        candidates = self.candidates(history)
        first = max(history.row - int(_TUNING_YEARS * _YEAR), 0)
        rows = range(first + -first % _TUNING_STEP, history.known, _TUNING_STEP)
        errors = np.array([self._errors(history, row) for row in rows]).reshape(-1, len(candidates))
        possible = np.array([np.isfinite(each).any() for each in candidates.values()])
        # Those that could forecast nearly as often as any are compared, on their shared dates.
        counts = np.isfinite(errors).sum(axis=0) * possible
        rivals = possible & (counts >= 0.9 * counts.max())
        shared = errors[np.isfinite(errors[:, rivals]).all(axis=1)]
        name = list(candidates)[np.where(rivals, np.nansum(shared, axis=0), np.inf).argmin()]
        missing = [runs.name for runs in history.frame.record.runs] * (not possible.any())
        return Point(candidates[name], missing, {self.kind: [name]})

    def _errors(self, history: History, row: int) -> Floats:
        past = history.earlier(row)

        def make() -> Floats:
            return np.sqrt(
                mean_of(
                    (np.array(list(self.candidates(past).values())) - history.y[row]) ** 2, axis=1
                )
            )

        return past.remember(("errors", self.kind), make)


class ClimatologyPlus(_Tuned):
    """The mean of nearby dates in past years, or for temperature their geometric median."""

    kind: Literal["climatology_plus"] = "climatology_plus"

    def candidates(self, history: History) -> dict[str, Floats]:
        amounts = history.frame.nonnegative.all()
        middle = mean_of if amounts else geometric_median
        return {
            f"{margin} days either side, {'all' if years == _ALL_YEARS else years} years": middle(
                history.y[anniversaries(history, years, margin)]
            )
            for margin, years in product(
                (10, 7, 1, 0), (_ALL_YEARS,) if amounts else (_ALL_YEARS, 29)
            )
        }


def geometric_median(maps: Floats) -> Floats:
    """The map with the least total distance to all, by Weiszfeld's iteration.

    A gap counts as its location's mean.
    """
    mean = mean_of(maps)
    points = np.nan_to_num(maps[np.isfinite(maps).any(axis=1)] - mean)
    squares, median = (points**2).sum(axis=1), np.zeros(maps.shape[1])
    for _ in range(200 * bool(len(points))):
        weights = 1 / np.sqrt(np.maximum(squares - 2 * points @ median + median @ median, 1e-12))
        median, before = weights @ points / weights.sum(), median
        if np.linalg.norm(median - before) <= 1e-5 * np.sqrt(squares.mean()):
            break
    return np.asarray(mean + median)


class DynamicalPlus(_Tuned):
    """The mean of recent runs over several leads, plus its error near this date in 12 years."""

    kind: Literal["dynamical_plus"] = "dynamical_plus"

    def check(self, record: Record) -> None:
        require_runs(record, self.kind)

    def candidates(self, history: History) -> dict[str, Floats]:
        ensembles = history.frame.remember("ensembles", lambda: _ensembles(history.frame.record))
        nearby = {margin: anniversaries(history, 12, margin) for margin in (35, 28, 14, 0)}
        observed = {margin: history.y[rows] for margin, rows in nearby.items()}
        return {
            f"{name}, debiased on {margin} days either side": forecast[history.row]
            + mean_of(observed[margin] - forecast[rows])
            for name, forecast in ensembles.items()
            for margin, rows in nearby.items()
        }


def _ensembles(record: Record) -> dict[str, Floats]:
    runs = record.runs[0]
    lead, longest = runs.lead, runs.longest_lead
    ranges = [(lead, lead), (lead, lead + 7), (0, lead + 14), (lead + 14, lead + 14)]
    ranges = list(
        dict.fromkeys((min(first, longest), min(last, longest)) for first, last in ranges)
    )
    # The newest run, aligned with the window, serves systems that start only weekly or monthly.
    return {"the newest run": runs.newest} | {
        f"runs of {days} days at leads {first} to {last}": runs.unaligned(
            list(range(first, last + 1)), days
        )
        for (first, last), days in product(ranges, (1, 7, 14, 28, 42))
    }


class PersistencePlus(SingleMethod):
    """Least squares at each location on two lags, the normal and any dynamical forecast."""

    adds_to_normal: ClassVar[bool] = True

    kind: Literal["persistence_plus"] = "persistence_plus"

    def compute(self, history: History, state: Any) -> Point:
        frame, runs = history.frame, history.frame.record.runs
        columns = [
            history.lag(history.delta, anomaly=False),
            history.lag(2 * history.delta, anomaly=False),
            frame.normal,
        ]
        columns += (
            [frame.remember("lagged ensemble", lambda: runs[0].lagged_ensemble(15))] if runs else []
        )
        # Taking it off keeps the sums well conditioned.
        level = frame.remember("level", lambda: mean_of(frame.normal[:365]))

        def x(rows: slice) -> Floats:
            return np.stack(
                [np.ones_like(frame.normal[rows]), *(each[rows] - level for each in columns)],
                axis=-1,
            )

        coef = solve_moments(
            history.accumulated(self.kind, lambda rows: moments(x(rows), history.y[rows] - level))
        )
        missing = [runs[0].name] if runs and np.isnan(columns[-1][history.row]).all() else []
        return Point(
            level + (x(slice(history.row, history.row + 1))[0] * coef).sum(axis=1), missing
        )


class Abc(WindowMethod):
    """The plain mean of the three. Climatology++ is left out within the first two weeks."""

    kind: Literal["abc"] = "abc"

    def parts(self, record: Record) -> Sequence[PointMethod]:
        return [
            DynamicalPlus(),
            PersistencePlus(),
            *[ClimatologyPlus()] * (record.timing.lead_days >= 14),
        ]

    def combine(self, weights: Floats, history: History, forecasts: Floats) -> Floats:
        floor = np.where(history.frame.nonnegative, 0, -np.inf)
        return np.asarray(np.maximum(forecasts, floor[:, None]).mean(axis=1))
