"""Simulated stations and the specs that forecast them."""

import numpy as np
import pandas as pd
import xarray as xr

import headwater
from headwater.simulation import simulate_stations

STATIONS, RUNS = simulate_stations(years=17)
STATIONS.attrs["latency_days"] = 1
_MONTHS = pd.date_range("2003-01-01", "2019-12-01", freq="MS")
OCEAN = xr.DataArray(
    20 + np.random.default_rng(0).normal(size=(len(_MONTHS), 3, 4)),
    {"time": _MONTHS, "lat": [-10, 0, 10], "lon": [180, 190, 200, 210]},
    name="sst",
    attrs={"units": "degC", "latency_days": 10},
)
DATA = {"stations": STATIONS, "runs": RUNS, "ocean": OCEAN}
ENSEMBLE = {"kind": "ensemble", "dataset": "runs"}
PREDICTORS = [
    ENSEMBLE,
    {"kind": "field", "dataset": "ocean", "components": 2},
    {"kind": "local", "dataset": "stations", "variable": "precip", "last": 14, "lag_days": [0, 29]},
]


def weeks(method, variable="tmean", **changes):
    return {
        "timing": {"kind": "window", "lead_days": 14, "first_issue": "04-18", "every_days": 28},
        "target": {"dataset": "stations", "variable": variable},
        "predictors": PREDICTORS,
        "method": {"kind": method} if isinstance(method, str) else method,
        "normals": {"first_year": 2003, "last_year": 2015},
        "validation": {"kind": "expanding", "first_year": 2017, "last_year": 2018},
        **changes,
    }


def train(method, variable="tmean", data=None, **changes):
    return headwater.train(weeks(method, variable, **changes), DATA | (data or {}))
