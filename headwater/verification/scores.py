"""Scores of single forecasts, at every location at once. A missing side gives NaN, never zero."""

import numpy as np

from headwater.arrays import Floats
from headwater.distribution import Quantiles


def ranked_probability(forecast: Quantiles, edges: list[Floats], observed: Floats) -> Floats:
    """The RPS over the categories that ``edges`` divide: a sum over edges, and not normalised."""
    score = sum((forecast.cdf(edge) - (observed <= edge)) ** 2 for edge in edges)
    return np.where(np.isnan(observed), np.nan, score)


def coverage(forecast: Quantiles, observed: Floats, share: float) -> Floats:
    """1 inside the central interval and 0 outside.

    An observation on a point mass, such as a dry day, could have had any rank within that mass.
    It counts by the part of the mass that is inside, so a calibrated forecast averages ``share``.
    """
    low, high = forecast.cdf(observed, strict=True), forecast.cdf(observed)
    start, end = (1 - share) / 2, (1 + share) / 2
    tied = high - low > 1e-9
    part = (np.clip(high, start, end) - np.clip(low, start, end)) / np.where(tied, high - low, 1)
    return np.where(tied | np.isnan(high), part, (low >= start) & (low <= end))
