"""The time of year, for daily records that may hold only part of it."""

from datetime import date

import numpy as np

from headwater.arrays import Bools, Days, Floats, Ints
from headwater.windows.frame import month_day

SEASON_DAYS = 30  # a day's climatology is the training days this near to it in the year
_LONG_SEASON = 100  # days; a monsoon's four months rise and fall


def in_season(month_days: Ints, day: date) -> Bools:
    """Which of ``month_days`` are near ``day`` in the year, whichever way round is shorter."""
    apart = np.abs(month_days - month_day(np.array([day], "M8[D]")))
    return np.asarray(np.minimum(apart, 365 - apart) <= SEASON_DAYS)


def spans_seasons(days: Days) -> bool:
    """Whether a regression on these days should know the time of year."""
    return len(np.unique(month_day(days))) > _LONG_SEASON


def annual_cycle(days: Days) -> Floats:
    angle = 2 * np.pi * month_day(days) / 365
    return np.c_[np.cos(angle), np.sin(angle)]
