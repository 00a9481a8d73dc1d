"""A simulated ENSO and a field with a known response to it. None of it is real."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from headwater.arrays import Floats

_LABEL = {"simulated": 1, "title": "Simulated by Headwater. Not observations."}
_WEATHER_PATTERNS = 8


@dataclass(frozen=True)
class SimulatedEnso:
    sst: xr.Dataset
    land: xr.Dataset
    index: Floats  # by month; about standardised
    linear: Floats  # the true coefficient of the index in each cell, row by row
    quadratic: Floats  # and of its square


def simulate_enso(
    seed: int = 0, *, years: int = 53, linear: float = 1.0, quadratic: float = 0.5
) -> SimulatedEnso:
    """Monthly Pacific temperatures, and land temperatures under weather of about 2 °C.

    ``linear`` and ``quadratic`` are the largest responses, in °C. As in nature, warm events are the
    stronger, and both the index and the weather last through a winter.
    """
    rng = np.random.default_rng(seed)
    time = pd.date_range("1960-01-01", periods=12 * years, freq="MS")
    winter = (np.arange(len(time)) + 6) // 12
    events = (rng.gamma(12, size=years + 1) - 12) / np.sqrt(12)
    index = 0.96 * events[winter] + 0.28 * rng.normal(size=len(time))
    season = np.cos(2 * np.pi * (time.month.to_numpy() - 7) / 12)[:, None, None]

    ocean = {"lat": np.arange(-20.0, 21, 5), "lon": np.arange(125.0, 290, 10)}
    north, east = np.meshgrid(*ocean.values(), indexing="ij")
    tongue = 1.3 * np.exp(-((north / 9) ** 2) - ((east - 235) / 55) ** 2)
    sst = 27 + season * north / 15 + index[:, None, None] * tongue
    sst += rng.normal(0, 0.3, sst.shape)

    land = {"lat": np.arange(31.0, 50, 2), "lon": np.arange(238.0, 283, 4)}
    north, east = np.meshgrid(*land.values(), indexing="ij")

    def bump(latitude: float, longitude: float) -> Floats:
        return np.asarray(np.exp(-(((north - latitude) / 8) ** 2) - ((east - longitude) / 16) ** 2))

    first, second = linear * (bump(49, 246) - bump(31, 270)), quadratic * bump(43, 274)
    centres = rng.uniform((31, 238), (49, 282), (_WEATHER_PATTERNS, 2))
    lasting = rng.normal(0, 0.8, (years + 1, _WEATHER_PATTERNS))[winter]
    weather = lasting + rng.normal(0, 1.6, lasting.shape)
    air = 45 - 0.8 * north + 11 * season + np.tensordot(weather, [bump(*c) for c in centres], 1)
    air += np.multiply.outer(index, first) + np.multiply.outer(index**2, second)
    air += rng.normal(0, 0.4, air.shape)

    def dataset(name: str, values: Floats, axes: dict[str, Floats]) -> xr.Dataset:
        variable = ("time", "lat", "lon"), values, {"units": "degC"}
        return xr.Dataset({name: variable}, {"time": time, **axes}, _LABEL)

    return SimulatedEnso(
        dataset("sst", sst, ocean), dataset("tavg", air, land), index, first.ravel(), second.ravel()
    )


def write_enso_files(folder: Path) -> None:
    """``enso-sst.nc`` and ``enso-land.nc``."""
    world = simulate_enso()
    files = {folder / "enso-sst.nc": world.sst, folder / "enso-land.nc": world.land}
    for path in filter(Path.exists, files):
        raise FileExistsError(f"{path} already exists.")
    for path, dataset in files.items():
        dataset.to_netcdf(path)
