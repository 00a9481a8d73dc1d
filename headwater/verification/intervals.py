"""90% intervals that treat whole years as the unit of evidence."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from headwater.arrays import Floats
from headwater.spec.timing import ANY_DAY
from headwater.verification.metrics import Sheet, Sums, ratio

LEVEL = 0.9
FALSE_DISCOVERY_RATE = 0.1  # Wilks (2016): twice the 0.05 level, for fields correlated in space
FEWEST_YEARS = 5
FEWEST_YEARS_TO_RESAMPLE = 10
_RESAMPLES = 2000
_MANY_LOCATIONS, _RESAMPLES_OF_MANY = 1000, 500
_LOCATIONS_AT_ONCE = 128
_WEATHER_DAYS = 14  # beyond this, errors in one month say much about the next


class Estimates(NamedTuple):
    """Each is (value, low, high). The overall figure is the mean of the locations' own."""

    overall: Floats
    by_location: Floats  # locations x 3


def blocks_of(rows: pd.DataFrame) -> pd.Series:
    """Each row's unit of evidence: its year or, in a short test of daily weather, its month."""
    first = rows.iloc[0]
    if (
        rows["year"].nunique() < FEWEST_YEARS
        and (first["target_end"] - first["issue_date"]).days < _WEATHER_DAYS
        and first["issue"] == ANY_DAY
    ):
        months = pd.Series([12 * day.year + day.month for day in rows["target_start"]], rows.index)
        if months.nunique() >= FEWEST_YEARS_TO_RESAMPLE:
            return months.rename("month")
    return rows["year"]


def interval_method(rows: pd.DataFrame) -> str:
    blocks = blocks_of(rows)
    if (count := blocks.nunique()) < FEWEST_YEARS:
        return "none"
    return f"{blocks.name}_bootstrap" if count >= FEWEST_YEARS_TO_RESAMPLE else "t_interval"


def sums_by_block(
    rows: pd.DataFrame, terms: Mapping[str, Any], blocks: pd.Series
) -> tuple[Sums, list[int], list[str]]:
    """Each of ``terms``, and the count `n`, as blocks x locations, with the labels of both."""
    block, labels = pd.factorize(blocks, sort=True)
    place, places = pd.factorize(rows["location"])
    cell, shape = block * len(places) + place, (len(labels), len(places))
    sums = {
        name: np.bincount(cell, column, np.prod(shape)).astype(float).reshape(shape)
        for name, column in {"n": None, **terms}.items()
    }
    return sums, labels.tolist(), places.tolist()


def estimate_sheet(
    rows: pd.DataFrame, sheet: Sheet, by_location: bool = True
) -> dict[str, Estimates]:
    return estimate(sums_by_block(rows, sheet.terms, blocks_of(rows))[0], sheet, by_location)


def estimate(yearly: Sums, sheet: Sheet, by_location: bool = True) -> dict[str, Estimates]:
    """``yearly`` holds sums as years x locations. Without ``by_location``, theirs may be NaN.

    Resampling a handful of years is overconfident. Short tests get a t-interval instead: for the
    sheet's contrasts on the yearly differences, and otherwise with the jackknife's standard error.
    """
    years = len(yearly["n"])
    present = yearly["n"] > 0
    resampled = _resampled_ends(yearly, sheet, by_location)
    totals = {name: values.sum(axis=0) for name, values in yearly.items()}
    others = {name: values.sum(axis=0) - values for name, values in yearly.items()}
    counts = np.r_[present.any(axis=1).sum(), present.sum(axis=0)]
    in_test = np.c_[present.any(axis=1), present]
    spreads = stdtrit(np.arange(years + 1).clip(2) - 1, (1 + LEVEL) / 2)[counts]

    found = {}
    for name, statistic in sheet.metrics.items():
        value = _with_mean(statistic(totals))
        if name in sheet.contrasts:
            own, other, scale = sheet.contrasts[name]
            difference = yearly[other] - yearly[own]
            samples = _with_mean(ratio(difference, totals[scale])) * counts
            error = np.sqrt(ratio(_squares(samples, in_test), counts * (counts - 1)))
        else:
            without = statistic(others)
            moved = _movement(without - value[1:], sheet.share_kept(name, others, totals))
            jackknifed = np.c_[value[0] + ratio(*moved), without]
            error = np.sqrt(_squares(jackknifed, in_test) * ratio(counts - 1, counts))
        ends = np.where(
            counts >= FEWEST_YEARS_TO_RESAMPLE,
            resampled[name],
            [value - spreads * error, value + spreads * error],
        )
        table = np.c_[value, np.where(counts >= FEWEST_YEARS, ends, np.nan).T]
        found[name] = Estimates(table[0], table[1:])
    return found


class _Resampled(dict[str, Floats]):
    """The sums of some locations under each draw of years, made only when a statistic asks."""

    def __init__(self, yearly: Sums, draws: Floats, some: slice) -> None:
        self._yearly, self._draws, self._some = yearly, draws, some

    def __missing__(self, name: str) -> Floats:
        self[name] = self._draws @ self._yearly[name][:, self._some]
        return self[name]


def _resampled_ends(yearly: Sums, sheet: Sheet, by_location: bool) -> dict[str, Floats]:
    """Both ends of each metric's interval: overall, then at each location."""
    years, locations = yearly["n"].shape
    ends = {name: np.full((2, 1 + locations), np.nan) for name in sheet.metrics}
    if years < FEWEST_YEARS_TO_RESAMPLE:
        return ends
    resamples = _RESAMPLES if locations <= _MANY_LOCATIONS else _RESAMPLES_OF_MANY
    draws = 1.0 * np.random.default_rng(0).multinomial(years, np.full(years, 1 / years), resamples)
    totals = {name: values.sum(axis=0) for name, values in yearly.items()}
    actual = {name: _with_mean(statistic(totals)) for name, statistic in sheet.metrics.items()}
    moved = {name: np.zeros((2, resamples)) for name in sheet.metrics}
    for first in range(0, locations, _LOCATIONS_AT_ONCE):
        some = slice(first, first + _LOCATIONS_AT_ONCE)
        sums, whole = _Resampled(yearly, draws, some), {k: v[some] for k, v in totals.items()}
        for name, statistic in sheet.metrics.items():
            values, shares = statistic(sums), sheet.share_kept(name, sums, whole)
            moved[name] += _movement(values - actual[name][1:][some], shares)
            if by_location:
                ends[name][:, 1:][:, some] = _percentiles(values)
    for name, (total, weight) in moved.items():
        ends[name][:, :1] = actual[name][0] + _percentiles(ratio(total, weight)[:, None])
    return ends


def _movement(changes: Floats, shares: Floats | float) -> tuple[Floats, Floats]:
    """How far each resample moves the mean of the locations' figures, as a sum and its weight.

    A resample without a desert's one wet year leaves its ratio next to nothing to divide by, and
    that one location would swamp a plain mean. So each counts by the share of its divisor that is
    kept, which changes nothing for a lone location, and little where no divisor is near zero.
    """
    weighted = shares * changes
    defined = np.isfinite(weighted)
    weights = np.broadcast_to(shares, changes.shape)
    return weighted.sum(axis=1, where=defined), weights.sum(axis=1, where=defined)


def _with_mean(by_location: Floats) -> Floats:
    mean = ratio(np.nansum(by_location, axis=-1), np.isfinite(by_location).sum(axis=-1))
    return np.concatenate([mean[..., None], by_location], axis=-1)


def _squares(samples: Floats, counted: np.ndarray) -> Floats:
    """The sum of squared departures from the mean, down each column."""
    samples = np.where(counted, samples, 0)
    return np.asarray(
        (counted * (samples - ratio(samples.sum(axis=0), counted.sum(axis=0))) ** 2).sum(axis=0)
    )


def _percentiles(replicates: Floats) -> Floats:
    """Both ends for each column, among the replicates in which it is defined."""
    ordered, last = (
        np.sort(replicates, axis=0),
        np.maximum(np.isfinite(replicates).sum(axis=0) - 1, 0),
    )
    ranks = np.round(np.outer([(1 - LEVEL) / 2, (1 + LEVEL) / 2], last)).astype(int)
    return np.take_along_axis(ordered, ranks, axis=0)
