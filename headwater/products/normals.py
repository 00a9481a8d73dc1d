"""What is normal: the median and average over a base period."""

import numpy as np

from headwater.arrays import Floats, Ints
from headwater.limits import MIN_TRAINING_YEARS
from headwater.products.outlook import Normal
from headwater.spec.model import BasePeriod

_STAND_IN_YEARS = 30
_LEAST_MEDIAN = 0.25  # of the average


def normal_of(years: Ints, values: Floats, base: BasePeriod) -> Normal:
    """Where the record holds too little of the base period, its latest 30 years stand in.

    A year may have several values, such as the days around a date.
    """
    years, values = years[np.isfinite(values)], values[np.isfinite(values)]
    distinct = np.unique(years)
    chosen = distinct[(distinct >= base.first_year) & (distinct <= base.last_year)]
    if len(chosen) < min(MIN_TRAINING_YEARS, base.last_year - base.first_year + 1):
        chosen = distinct[-_STAND_IN_YEARS:]
    if not len(chosen):
        return Normal(median=None, average=None, first_year=None, last_year=None, years=0)
    values = values[np.isin(years, chosen)]
    return Normal(
        median=np.median(values),
        average=values.mean(),
        first_year=chosen[0],
        last_year=chosen[-1],
        years=len(chosen),
    )


def median_to_compare(normal: Normal) -> float | None:
    """None where about half the record is dry, as with daily rain. The median is then a trace that
    one more dry day would move several-fold, and a percentage of it means nothing."""
    if normal.median is None or normal.median < _LEAST_MEDIAN * (normal.average or 0):
        return None
    return normal.median
