"""Scores of chances and alerts. The curves pool all locations; the metrics are each one's own."""

import numpy as np
import pandas as pd

from headwater.arrays import Floats
from headwater.results import Number, Result
from headwater.spec.timing import ANY_DAY
from headwater.verification.metrics import Sheet, Sums, quotient, ratio

_BINS = 10
_CHANCES = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_TOLERANCE_DAYS = (1, 2, 3)


class ReliabilityBin(Result):
    forecast: float
    """The mean chance given."""
    observed: float
    """How often it then happened."""
    n: int


class RocPoint(Result):
    chance: float
    """Of acting at this chance or more."""
    hit_rate: Number
    false_alarm_rate: Number


class Value(Result):
    """The share of a perfect forecast's saving over climatology that is gained."""

    cost_to_loss: float
    of_chance: Number
    """By protecting when the chance is at least `cost_to_loss`."""
    of_alert: Number


class Tolerant(Result):
    """An alert and an event match within `days`. That flatters, for it forgives luck too."""

    days: int
    pod: Number
    far: Number
    hss: Number


class EventSkill(Result):
    n: int
    """Cases times locations."""
    events: int
    events_by_location: dict[str, int]
    brier: Number
    reliability: Number
    """The Brier score's calibration error, over ten bins. Less is better."""
    resolution: Number
    uncertainty: Number
    roc_area: Number
    roc: list[RocPoint]
    economic_value: list[Value]
    with_tolerance: list[Tolerant]


def event_sheet(rows: pd.DataFrame, of: str = "") -> Sheet:
    """``of`` is the suffix of a baseline's columns, or empty for the model's."""
    sheet, event = Sheet(), rows["event"]
    sheet.add_skill_score(
        "bss", (rows[f"event_chance{of}"] - event) ** 2, (rows["event_base_rate"] - event) ** 2
    )
    sheet.terms["events"] = happened = event == 1
    sheet.terms["event_error"] = happened * (rows["observed"] - rows[f"mean{of}"]) ** 2
    sheet.metrics["event_rmse"] = lambda sums: np.sqrt(quotient("event_error", "events")(sums))
    if "alert" in rows and not of:
        sheet.terms |= _outcomes(rows["alert"] == 1, happened, rows["alert"] == 1, happened)
        sheet.metrics |= _ALERT_METRICS
    return sheet


def _outcomes(
    alert: pd.Series, event: pd.Series, alert_near: pd.Series, event_near: pd.Series
) -> dict[str, pd.Series]:
    false_alarms = alert & ~event_near
    return {
        "hits": event & alert_near,
        "misses": event & ~alert_near,
        "alerts": alert,
        "false_alarms": false_alarms,
        "quiet": ~event & ~false_alarms,
    }


def _heidke(sums: Sums) -> Floats:
    a, b, c, d = (sums[name] for name in ("hits", "false_alarms", "misses", "quiet"))
    return ratio(2 * (a * d - b * c), (a + c) * (c + d) + (a + b) * (b + d))


_ALERT_METRICS = {
    "pod": lambda sums: ratio(sums["hits"], sums["hits"] + sums["misses"]),
    "far": quotient("false_alarms", "alerts"),
    "hss": _heidke,
}


def reliability_bins(chance: pd.Series, happened: pd.Series) -> list[ReliabilityBin]:
    pairs = pd.DataFrame({"forecast": chance, "observed": 1.0 * happened}).dropna()
    bins = pairs.groupby(np.clip(pairs["forecast"] * _BINS, 0, _BINS - 1).astype(int))
    return [ReliabilityBin(**each) for each in bins.mean().assign(n=bins.size()).to_dict("records")]


def reliability_diagrams(rows: pd.DataFrame) -> dict[str, list[ReliabilityBin]]:
    # An edge of zero is a tie of dry years, and a dry outcome then lies in no one third.
    low, high = (rows[rows[edge] != 0] for edge in ("lower_edge", "upper_edge"))
    diagrams = {
        "below": reliability_bins(low["below"], low["observed"] < low["lower_edge"]),
        "above": reliability_bins(high["above"], high["observed"] > high["upper_edge"]),
    }
    if "event" in rows:
        diagrams["event"] = reliability_bins(rows["event_chance"], rows["event"])
    return diagrams


def event_skill(rows: pd.DataFrame) -> EventSkill | None:
    if "event" not in rows or (rows := rows.dropna(subset=["event", "event_chance"])).empty:
        return None
    chance, event = rows["event_chance"], rows["event"] == 1
    events, rate = int(event.sum()), event.mean()
    pairs = events * (len(rows) - events)
    bins = pd.DataFrame(map(dict, reliability_bins(chance, event)))
    alert = rows["alert"] == 1 if "alert" in rows else None
    return EventSkill(
        n=len(rows),
        events=events,
        events_by_location=event.groupby(rows["location"], sort=False).sum().to_dict(),
        brier=((chance - event) ** 2).mean(),
        reliability=np.average((bins["forecast"] - bins["observed"]) ** 2, weights=bins["n"]),
        resolution=np.average((bins["observed"] - rate) ** 2, weights=bins["n"]),
        uncertainty=rate * (1 - rate),
        roc_area=(chance.rank()[event].sum() - events * (events + 1) / 2) / (pairs or np.nan),
        roc=[
            RocPoint(
                chance=level,
                hit_rate=(chance[event] >= level).mean(),
                false_alarm_rate=(chance[~event] >= level).mean(),
            )
            for level in _CHANCES
        ],
        economic_value=[
            Value(
                cost_to_loss=cost,
                of_chance=_value(rows, chance >= cost, cost),
                of_alert=None if alert is None else _value(rows, alert, cost),
            )
            for cost in _CHANCES
        ],
        with_tolerance=[_tolerant(rows, days) for days in _TOLERANCE_DAYS]
        if alert is not None and (rows["issue"] == ANY_DAY).all()
        else [],
    )


def _value(rows: pd.DataFrame, protected: pd.Series, cost: float) -> float:
    """Climatology protects where the training years' base rate is at least ``cost``."""
    event = rows["event"]
    own, usual, perfect = (
        np.where(acts, cost, event).mean()
        for acts in (protected, rows["event_base_rate"] >= cost, event == 1)
    )
    return float(ratio(usual - own, usual - perfect))


def _tolerant(rows: pd.DataFrame, days: int) -> Tolerant:
    day = np.array([each.toordinal() for each in rows["target_start"]])
    place = pd.factorize(rows["location"])[0]
    slot = day + place * (day.max() + 2 * days + 1)

    def near(flag: pd.Series) -> pd.Series:
        reached = slot[flag, None] + np.arange(-days, days + 1)
        return pd.Series(np.isin(slot, reached), rows.index)

    alert, event = rows["alert"] == 1, rows["event"] == 1
    sums = {
        name: np.bincount(place, values)
        for name, values in _outcomes(alert, event, near(alert), near(event)).items()
    }
    return Tolerant(
        days=days, **{name: pd.Series(each(sums)).mean() for name, each in _ALERT_METRICS.items()}
    )
