"""Means and spreads down the first axis that skip NaN, and are NaN where nothing is left."""

import numpy as np

from headwater.arrays import Floats


def mean_of(values: Floats, axis: int = 0) -> Floats:
    present = np.isfinite(values)
    count = present.sum(axis=axis)
    total = values.sum(axis=axis, where=present, dtype=float)
    return np.asarray(total / np.where(count, count, np.nan))


def mean_and_spread(values: Floats) -> tuple[Floats, Floats]:
    """The spread is a standard deviation, and exactly 0 where only rounding varies."""
    mean = mean_of(values)
    spread = np.sqrt(mean_of((values - mean) ** 2))
    return mean, np.where(spread <= 1e-6 * np.abs(mean), 0.0, spread)


def standardised(values: Floats, mean: Floats, spread: Floats) -> Floats:
    """What never varied has no anomaly."""
    return np.asarray((values - mean) / np.where(spread == 0, np.inf, spread))


def mostly_outside(values: Floats, past: Floats) -> bool:
    """Whether most places pass the range of ``past``, years x places. On a grid some always do."""
    lowest, highest = np.fmin.reduce(past), np.fmax.reduce(past)
    known = np.isfinite(values + lowest)
    return bool(2 * ((values < lowest) | (values > highest)).sum() > known.sum())
