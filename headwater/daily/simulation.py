"""Simulated storms with a known answer, and simulated ensembles. None of it is real."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

_LABEL = {"simulated": 1, "title": "Simulated by Headwater. Not observations."}
_STATIONS = {"coast": (37.5, -122.5), "ridge": (40.0, -120.0), "valley": (35.0, -117.5)}


@dataclass(frozen=True)
class SimulatedStorms:
    fields: xr.Dataset  # like a reanalysis
    gauges: xr.Dataset
    forecasts: xr.Dataset  # of the fields


def simulate_storms(seed: int = 0, *, winters: int = 12, members: int = 5) -> SimulatedStorms:
    """December-February pressure and humidity from 2010, and rain at three stations.

    The square root of a station's rain is linear in its own cell's low pressure and high humidity,
    plus noise, and is cut off at zero.
    """
    rng = np.random.default_rng(seed)
    time = pd.date_range("2010-12-01", f"{2010 + winters}-02-28")
    time = time[time.month.isin([12, 1, 2])]
    cells = {"lat": np.arange(32.5, 43, 2.5), "lon": np.arange(-127.5, -114, 2.5)}
    noise = gaussian_filter(rng.normal(size=(2, len(time), 5, 6)), (0, 0, 1.5, 1.5))
    weather = lfilter([1], [1, -0.6], noise, axis=1)
    low, moist = (
        xr.DataArray(each / each.std(axis=0), {"time": time, **cells}) for each in weather
    )
    fields = {
        "psl": (101_500 - 800 * low).assign_attrs(units="Pa"),
        "humidity": (60 + 8 * moist).assign_attrs(units="%"),
    }
    latitude, longitude = (
        xr.DataArray(list(each), {"station": list(_STATIONS)})
        for each in zip(*_STATIONS.values(), strict=True)
    )
    forcing = (1.5 * low + moist).sel(lat=latitude, lon=longitude)
    rain = (forcing + rng.normal(size=forcing.shape)).clip(0) ** 2
    observed = xr.Dataset(fields, attrs=_LABEL)
    return SimulatedStorms(
        observed,
        xr.Dataset({"precip": rain.round(1).assign_attrs(units="mm")}, attrs=_LABEL),
        simulate_members(observed, seed, members=members),
    )


def simulate_members(
    fields: xr.Dataset, seed: int = 0, *, members: int = 10, leads: int = 4
) -> xr.Dataset:
    """An ensemble made by biasing and perturbing daily ``fields``, which must be time x lat x lon.

    Its errors are other days' anomalies, so they look like weather. They grow with the lead, as do
    its bias and its loss of variance. Its members share more error than they show: it is
    overconfident, as real ensembles are.
    """
    rng = np.random.default_rng([seed, 1])
    days = fields.indexes["time"].normalize()
    starts = pd.DatetimeIndex(np.unique([days - pd.Timedelta(days=n) for n in range(leads)]))
    variables = {}
    for name, field in fields.data_vars.items():
        truth = field.transpose("time", "lat", "lon").to_numpy()
        mean, spread = truth.mean(axis=0), truth.std(axis=0)
        values = np.full((len(starts), leads, members, *mean.shape), np.nan, np.float32)
        for lead in range(leads):
            errors = truth[rng.integers(len(days), size=(len(days), members + 1))] - mean
            error = 0.15 * (lead + 1) * (errors[:, :1] + 0.7 * errors[:, 1:])
            anomaly = (0.9 - 0.1 * lead) * (truth[:, None] - mean + error)
            runs = starts.get_indexer(days - pd.Timedelta(days=lead))
            values[runs, lead] = mean + (0.5 + 0.2 * lead) * spread + anomaly
        axes = ("init", "lead_day", "member", "lat", "lon")
        variables[name] = (axes, values, {"units": field.attrs["units"]})
    coordinates = {"init": starts, "lead_day": np.arange(leads), "member": np.arange(members)}
    return xr.Dataset(variables, coordinates | {"lat": fields.lat, "lon": fields.lon}, _LABEL)


def write_storm_files(folder: Path) -> None:
    """``storm-fields.nc``, ``storm-gauges.nc`` and ``storm-forecasts.nc``."""
    for name, dataset in vars(simulate_storms()).items():
        if (path := folder / f"storm-{name}.nc").exists():
            raise FileExistsError(f"{path} already exists.")
        dataset.to_netcdf(path)
