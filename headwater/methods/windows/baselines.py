"""The simple forecasts that the others must beat."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from headwater.ensembles.moments import mean_of
from headwater.methods.base import Prediction
from headwater.methods.climatology import PastYears
from headwater.methods.windows.base import (
    Point,
    PointMethod,
    SingleMethod,
    WindowFit,
    WindowMethod,
    require_runs,
)
from headwater.verification.metrics import ratio
from headwater.windows.history import History
from headwater.windows.record import Record

_DEBIAS_DAYS = 28
FEWEST_PAIRS = 30  # of a forecast and its observation, to learn anything from


class WindowClimatology(WindowMethod):
    """What `climatology` means with window timing: the same window in each base year."""

    kind: Literal["climatology"] = "climatology"

    def parts(self, record: Record) -> Sequence[PointMethod]:
        return []

    def fit(self, history: History, rows: Sequence[int]) -> WindowFit:
        return WindowFit(np.zeros(0), 1.0, [], {"base_years": list(history.frame.years)})

    def predict(self, fit: WindowFit, history: History) -> Prediction:
        frame = history.frame
        return Prediction(PastYears(frame.same_window(history.row), frame.nonnegative).distribution)


class DampedPersistence(SingleMethod):
    """The last published anomaly, times its regression on earlier ones at this time of year."""

    adds_to_normal: ClassVar[bool] = True

    kind: Literal["damped_persistence"] = "damped_persistence"

    def compute(self, history: History, state: Any) -> Point:
        rows, last = history.in_season(), history.lag(history.delta, anomaly=True)
        product = (history.y[rows] - history.frame.normal[rows]) * last[rows]
        damping = ratio(
            np.nansum(product, axis=0), np.nansum(last[rows] ** 2 + 0 * product, axis=0)
        )
        return Point(history.normal + np.nan_to_num(damping) * last[history.row])


class Dynamical(SingleMethod):
    """The ensemble mean of the newest run, less its mean error at this time of year."""

    kind: Literal["dynamical"] = "dynamical"
    debias: bool = True
    """False gives the raw forecast, to compare with."""

    def check(self, record: Record) -> None:
        require_runs(record, self.kind)

    def compute(self, history: History, state: Any) -> Point:
        rows, forecasts, missing = history.in_season(_DEBIAS_DAYS), [], []
        for runs in history.frame.record.runs:
            errors = history.y[rows] - runs.newest[rows]
            bias = np.where(
                np.isfinite(errors).sum(axis=0) >= FEWEST_PAIRS, mean_of(errors), np.nan
            )
            # The raw forecast also waits for enough pairs, so both score the same dates.
            forecasts.append(runs.newest[history.row] + bias * self.debias)
            missing += [runs.name] * bool(np.isnan(forecasts[-1]).all())
        return Point(mean_of(np.array(forecasts)), missing)
