"""What `auto` means with window timing: pooled regressions and the Rodeo models, blended."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from headwater.arrays import Floats
from headwater.ensembles.moments import mean_of
from headwater.methods.windows.base import Point, PointMethod, SingleMethod, WindowMethod, is_map
from headwater.methods.windows.baselines import Dynamical
from headwater.methods.windows.least_squares import moments, solve_moments
from headwater.methods.windows.rodeo import AutoKnn, MultiLlr, usable_features
from headwater.validation.blending import fit_weights
from headwater.windows.history import History
from headwater.windows.record import Record
from headwater.windows.running import lagged, running_mean

_MEMORIES = (3, 14, 45, 120, 365, 3650)  # days
_TREND_YEARS = 15
_FEWEST_YEARS = 8
_SEASON_REACH = 30  # days either side
_LARGEST = 4  # standard deviations; one deluge must not steer a regression
_TELECONNECTION_RIDGE = 1.0


def _standardised(history: History, rows: Any) -> Floats:
    frame = history.frame
    return np.clip((history.y[rows] - frame.smooth[rows]) / frame.scale[rows], -_LARGEST, _LARGEST)


def _in_units(history: History, standardised: Floats) -> Floats:
    return np.asarray(
        history.frame.smooth[history.row] + history.frame.scale[history.row] * standardised
    )


class Pooled(SingleMethod):
    """One regression for all locations, on their own recent anomalies and on the trend.

    A location has a few hundred independent windows, and all together have thousands.
    """

    kind: Literal["pooled"] = "pooled"

    def compute(self, history: History, state: Any) -> Point:
        baseline, x = history.frame.remember("pooled columns", lambda: _pooled_columns(history))

        def of_rows(rows: slice) -> Floats:
            y = _standardised(history, rows) - baseline[rows]
            return moments(x[rows].reshape(-1, 1, x.shape[2]), y.reshape(-1, 1))

        coef = solve_moments(history.accumulated(self.kind, of_rows), ridge=0.01)[0]
        ids = history.frame.record.target.locations.ids
        stale = ids[np.isnan(history.recent(_MEMORIES[1])[history.row])]
        return Point(
            _in_units(history, baseline[history.row] + x[history.row] @ np.nan_to_num(coef)),
            [f"the last {_MEMORIES[1]} days at {place}" for place in stale],
        )


def _pooled_columns(history: History) -> tuple[Floats, Floats]:
    """The baseline (days x targets) and the columns (days x targets x columns), standardised.

    The baseline is the season's mean over all earlier years. Unlike the base period's, it never
    includes the row itself, so the rows that train look like the one that is forecast.
    """
    frame, delta = history.frame, history.delta
    anomaly = (history.lag(delta, anomaly=False) - lagged(frame.smooth, delta)) / lagged(
        frame.scale, delta
    )
    season = running_mean(anomaly, 2 * _SEASON_REACH + 1, least_share=0.5)
    total, count, latest = np.zeros(season.shape), np.zeros(season.shape), None
    for year in range(1, len(season) // 365):
        if (back := round(365.25 * year) - _SEASON_REACH - delta) >= 0:
            then = season[: max(len(season) - back, 0)]
            total[back:] += np.nan_to_num(then)
            count[back:] += np.isfinite(then)
        if year == _TREND_YEARS:
            latest = total / np.maximum(count, 1)
    baseline = total / np.where(count >= _FEWEST_YEARS, count, np.nan)

    own = [
        history.recent(days) * frame.record.per_window / frame.scale
        - lagged(running_mean(baseline, days, 1e-9), delta)
        for days in _MEMORIES
    ]
    own.append((baseline if latest is None else latest) - baseline)
    columns = np.ones((*season.shape, 2 * len(own) + 1), np.float32)
    for number, values in enumerate(own):  # what is unknown counts as normal
        values = np.clip(values, -_LARGEST, _LARGEST)
        columns[..., 2 * number] = np.nan_to_num(values)
        columns[..., 2 * number + 1] = np.nan_to_num(mean_of(values, axis=1))[:, None]
    return baseline, columns


class Teleconnections(PointMethod):
    """The pooled forecast, plus each location's response in this season to indices and fields."""

    kind: Literal["teleconnections"] = "teleconnections"

    def compute(self, history: History, state: Any) -> Point:
        features, missing = usable_features(history)
        shared = [each.values for each in features if each.kind == "shared"]
        if not shared:
            return Point(np.full(history.normal.shape, np.nan), missing)
        rows = history.in_season()[::3]
        x, now = (
            np.hstack([each[rows] for each in shared]),
            np.hstack([each[history.row] for each in shared]),
        )
        y, centre = _standardised(history, rows), mean_of(x)
        sums = moments(
            np.broadcast_to((x - centre)[:, None], (*y.shape, len(shared))), y - mean_of(y)
        )
        response = solve_moments(sums, _TELECONNECTION_RIDGE) @ (now - centre)
        return Point(
            Pooled().point(history).values + history.frame.scale[history.row] * response, missing
        )


class WindowBlend(WindowMethod):
    """Corrects the pooled regression by each other part, as far as recent years bear it out."""

    kind: Literal["auto"] = "auto"

    def parts(self, record: Record) -> Sequence[PointMethod]:
        maps: list[PointMethod] = [MultiLlr(), AutoKnn()] * is_map(record)
        return [
            Pooled(),
            *[Teleconnections()] * record.has_indices,
            *maps,
            *[Dynamical()] * bool(record.runs),
        ]

    def learn(
        self, pasts: Sequence[History], forecasts: Floats, observed: Floats
    ) -> tuple[Floats, dict[str, Any]]:
        frame, rows = pasts[0].frame, [past.row for past in pasts]
        departures = np.array([_departures(*each) for each in zip(pasts, forecasts, strict=True)])
        actual = np.clip((observed - frame.smooth[rows]) / frame.scale[rows], -_LARGEST, _LARGEST)
        known = np.isfinite(actual)
        blend = fit_weights(departures[known], actual[known])
        weights = blend.members * blend.trust
        members = [
            {"name": part.kind, "weight": weight}
            for part, weight in zip(self.parts(frame.record), weights.tolist(), strict=True)
        ]
        return weights, {"climatology_weight": 1 - blend.trust, "members": members}

    def combine(self, weights: Floats, history: History, forecasts: Floats) -> Floats:
        return _in_units(history, _departures(history, forecasts) @ weights)

    def weight_of_normal(self, weights: Floats, parts: Sequence[PointMethod]) -> float:
        return float(weights @ [part.adds_to_normal for part in parts])


def _departures(history: History, forecasts: Floats) -> Floats:
    """Standardised. Where a part cannot forecast, as at a gap, the pooled regression stands in."""
    frame = history.frame
    departures = (forecasts - frame.smooth[history.row, :, None]) / frame.scale[
        history.row, :, None
    ]
    return np.clip(
        np.where(np.isnan(departures), np.nan_to_num(departures[:, :1]), departures),
        -_LARGEST,
        _LARGEST,
    )
