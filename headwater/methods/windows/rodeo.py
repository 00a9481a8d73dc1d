"""The Forecast Rodeo models of Hwang et al. (2019): MultiLLR, AutoKNN and their ensemble."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from headwater.arrays import Bools, Floats
from headwater.ensembles.moments import mean_of
from headwater.methods.windows.base import (
    Point,
    PointMethod,
    SingleMethod,
    WindowMethod,
    require_map,
)
from headwater.methods.windows.baselines import Dynamical
from headwater.solvers.analogues import AnalogueState, advance, autoknn
from headwater.solvers.multillr import multillr
from headwater.verification.metrics import ratio
from headwater.windows.history import History
from headwater.windows.record import Feature, Record

_LEAST_RECORD = 5 * 365  # rows in which a predictor must have had values


def usable_features(history: History) -> tuple[list[Feature], list[str]]:
    """The predictors that have a value now and years of past ones, and the names of the rest."""
    frame, usable, missing = history.frame, [], []
    for feature in [
        *frame.features,
        *frame.remember(
            "runs as features",
            lambda: [
                Feature(runs.name, "local", _less(runs.newest, frame.record.zero))
                for runs in frame.record.runs
            ],
        ),
    ]:
        present = frame.remember(("present", feature.name), partial(_has_values, feature))
        if present[history.row] and present[: history.known].sum() >= _LEAST_RECORD:
            usable.append(feature)
        else:
            missing.append(feature.name)
    return usable, missing


def _less(values: Floats, zero: float) -> Floats:
    """With no copy of the whole record where there is nothing to take off."""
    return values - zero if zero else values


def _has_values(feature: Feature) -> Bools:
    return np.asarray(np.isfinite(feature.values).any(axis=1))


class _Normalised(WindowMethod):
    """The cosine ignores a map's size, so a map made for it needs an amplitude from past errors."""

    def learn(
        self, pasts: Sequence[History], forecasts: Floats, observed: Floats
    ) -> tuple[Floats, dict[str, Any]]:
        patterns = np.array([_pattern(*each) for each in zip(pasts, forecasts, strict=True)])
        product = patterns * (observed - [past.normal for past in pasts])
        # A small positive floor keeps the map's direction, which is what the cosine scores.
        amplitude = np.fmax(ratio(np.nansum(product), np.nansum(patterns**2 + 0 * product)), 0.01)
        return np.array([amplitude]), {"amplitude": float(amplitude)}

    def combine(self, weights: Floats, history: History, forecasts: Floats) -> Floats:
        return np.asarray(history.normal + weights[0] * _pattern(history, forecasts))

    def weight_of_normal(self, weights: Floats, parts: Sequence[PointMethod]) -> float:
        return 1.0


class MultiLlr(_Normalised, SingleMethod):
    """Regression at each location, on predictors that backward selection picks for all at once."""

    adds_to_normal: ClassVar[bool] = True

    kind: Literal["multillr"] = "multillr"

    def check(self, record: Record) -> None:
        require_map(record, self.kind)

    def compute(self, history: History, state: Any) -> Point:
        features, missing = usable_features(history)
        # Selection may drop the constant, so every temperature scale is counted from one zero.
        zero = history.frame.record.zero
        local = {
            f"target {lag} days earlier" + " anomaly" * anomaly: _less(
                history.lag(lag, anomaly=anomaly), zero * (not anomaly)
            )
            for lag in (history.delta, 2 * history.delta)
            for anomaly in (False, True)
        } | {each.name: each.values for each in features if each.kind == "local"}
        rows = history.row + 1
        shared = {"constant": np.ones((rows, 1))} | {
            each.name: each.values[:rows] for each in features if each.kind == "shared"
        }
        forecast, kept = multillr(
            history.days,
            history.padded(_less(history.y, zero)),
            _less(history.frame.normal[:rows], zero),
            [each[:rows] for each in local.values()],
            np.hstack(list(shared.values())),
            history.row,
            history.delta,
        )
        return Point(
            forecast + zero, missing, {"selected": np.array([*local, *shared])[kept].tolist()}
        )


class AutoKnn(SingleMethod):
    """Regression on the location's own past, and on the dates whose history looked most alike."""

    adds_to_normal: ClassVar[bool] = True

    kind: Literal["autoknn"] = "autoknn"

    def check(self, record: Record) -> None:
        require_map(record, self.kind)

    def state(self, history: History) -> AnalogueState:
        return self._advanced(history, None)[0]

    def compute(self, history: History, state: AnalogueState | None) -> Point:
        state, anomaly, options = self._advanced(history, state)
        forecast, analogues = autoknn(state, history.days, anomaly, history.row, *options)
        dates = history.days[analogues[analogues >= 0]].astype(str).tolist()
        return Point(history.normal + forecast, details={"analogue_dates": dates})

    def _advanced(
        self, history: History, stored: AnalogueState | None
    ) -> tuple[AnalogueState, Floats, tuple[int, int, bool]]:
        """Carries on from the latest state that has seen no more than this history."""
        amounts = bool(history.frame.nonnegative.all())
        options = (history.delta, 1, True) if amounts else (history.delta, 20, False)
        anomaly = history.padded(history.y - history.frame.normal[: history.known])
        latest: dict[str, tuple[int, AnalogueState]] = history.frame.remember("analogues", dict)
        known, state = latest.get("state", (history.known + 1, None))
        state = advance(
            state if known <= history.known else stored,
            history.days,
            anomaly,
            history.known - 1,
            *options,
        )
        latest["state"] = history.known, state
        return state, anomaly, options


class Ensemble(_Normalised):
    """The mean of MultiLLR's and AutoKNN's anomaly maps, each scaled to length 1, and of the
    debiased dynamical forecast's if there is one. Past errors set its amplitude."""

    kind: Literal["ensemble"] = "ensemble"

    def parts(self, record: Record) -> Sequence[PointMethod]:
        return [MultiLlr(), AutoKnn(), *[Dynamical()] * bool(record.runs)]


def normalised_mean(anomalies: Floats) -> Floats:
    """Of targets x members. Its cosine with any map is no smaller than the members' mean."""
    return mean_of(ratio(anomalies, np.sqrt(np.nansum(anomalies**2, axis=0))), axis=1)


def _pattern(history: History, forecasts: Floats) -> Floats:
    """At the size of a typical anomaly map of the season."""
    size = np.sqrt(np.nansum(history.frame.scale[history.row] ** 2))
    return np.asarray(normalised_mean(forecasts - history.normal[:, None]) * size)
