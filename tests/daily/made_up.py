"""Simulated storms, and specs for them."""

import numpy as np
import pandas as pd
import xarray as xr

import headwater
from headwater.daily.simulation import simulate_storms

STORMS = simulate_storms(winters=6, members=4)
QUICK = {"kind": "censored_quantile", "reduction": "pca", "components": 6}
FIELDS = {"kind": "field", "dataset": "fields"}
TOMORROW = {"kind": "window", "lead_days": 1, "length_days": 1, "months": "Dec-Feb"}


def rain_ensemble(gauges, members=6, leads=(1, 2, 3)):
    """Too wet and too sure, in metres."""
    rng, days = np.random.default_rng(0), gauges.indexes["time"]
    root = np.sqrt(gauges.precip.to_numpy())
    starts = pd.DatetimeIndex(np.unique([days - pd.Timedelta(days=lead) for lead in leads]))
    values = np.full((len(starts), len(leads), members, root.shape[1]), np.nan)
    for number, lead in enumerate(leads):
        shared = root + 0.3 + 0.7 * rng.normal(size=root.shape)
        own = shared[:, None] + 0.2 * rng.normal(size=(len(days), members, root.shape[1]))
        values[starts.get_indexer(days - pd.Timedelta(days=lead)), number] = own.clip(0) ** 2 / 1000
    return xr.Dataset(
        {"precip": (("init", "lead_day", "member", "station"), values, {"units": "m"})},
        {"init": starts, "lead_day": list(leads), "member": range(members)}
        | {"station": gauges.station.to_numpy()},
        {"simulated": 1},
    )


DATA = vars(STORMS) | {"ensemble": rain_ensemble(STORMS.gauges)}
WAYS = {
    "prognosis": [FIELDS | {"forecast_from": "forecasts"}],
    "statistics": [{"kind": "ensemble", "dataset": "ensemble"}],
    "everything": [
        FIELDS | {"forecast_from": "forecasts"},
        {"kind": "ensemble", "dataset": "ensemble"},
        {"kind": "local", "dataset": "gauges"},
        {"kind": "series", "dataset": "gauges", "nearest": 2, "lag_days": 1},
    ],
}


def spec(way="prognosis", **changes):
    return {
        "timing": TOMORROW,
        "target": {"dataset": "gauges", "locations": ["coast", "ridge"]},
        "predictors": WAYS[way],
        "method": QUICK,
        "validation": {"kind": "holdout", "first_year": 2015},
    } | changes


def train(way="prognosis", data=None, **changes):
    wanted = spec(way, **changes)
    used = {name: each for name, each in (DATA | (data or {})).items() if name in str(wanted)}
    return headwater.train(wanted, used)
