"""Simulated basins, and simulated seasonal forecasts of their weather, for tests and the demo."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from headwater.hydrology.evaporation import oudin
from headwater.hydrology.model import simulate
from headwater.hydrology.parameters import DEFAULTS
from headwater.hydrology.weather import SPIN_UP_DAYS

_MARKS = {"simulated": 1, "latency_days": 0}
_LEADS = 6


class SimulatedBasins(NamedTuple):
    observed: xr.Dataset  # daily `precip`, `tmean` and `flow`
    runs: xr.Dataset  # monthly `precip_a`, `tmean_a`, `precip_b` and so on


def simulate_basins(
    seed: int = 0,
    *,
    years: int = 26,
    basins: int = 3,
    skill: Sequence[float] = (0.8, 0.0),
    members: Sequence[int] = (10, 6),
    start_months: Sequence[int] = (5, 6),
) -> SimulatedBasins:
    """Whole years from 1991. The flow is the land model's own, with noise added.

    ``skill`` is how well each forecast model's signal correlates with a month's wetness. Every
    model is too dry and too warm.
    """
    rng = np.random.default_rng(seed)
    time = pd.date_range("1991", f"{1990 + years}-12-31")
    month = np.asarray((time.year - 1991) * 12 + time.month - 1)
    # A wet or dry spell lasts some months, and is shared by the basins.
    wetness = np.convolve(rng.normal(size=12 * years + _LEADS + 2), np.ones(3) / 3**0.5, "valid")
    size, winter = (len(time), basins), np.cos(2 * np.pi * np.asarray(time.day_of_year) / 365.25)
    rain = rng.gamma(0.35, 8, size) * ((1 + 0.3 * winter) * np.exp(0.4 * wetness[month]))[:, None]
    air = (
        np.linspace(6, 13, basins)
        - (11 * winter + wetness[month])[:, None]
        + rng.normal(0, 3, size)
    )
    latitude = np.linspace(44, 36, basins)
    demand = oudin(time.to_numpy().astype("M8[D]"), air, latitude)
    weather = np.ascontiguousarray(np.transpose([rain, air, demand]), np.float32)
    parameters = DEFAULTS[:, None] * rng.uniform(0.85, 1.15, (len(DEFAULTS), basins))
    flow = np.full(size, np.nan)
    flow[SPIN_UP_DAYS:] = simulate(parameters, weather, np.arange(basins), ("runoff",), len(time))[
        0
    ]
    flow *= rng.lognormal(0, 0.1, size)

    places = {
        "basin": [f"basin-{number + 1}" for number in range(basins)],
        "lat": ("basin", latitude),
        "lon": ("basin", np.linspace(-120, -108, basins)),
        "area": ("basin", np.linspace(300, 900, basins), {"units": "km2"}),
    }
    daily = {"precip": (rain, "mm/day"), "tmean": (air, "degC"), "flow": (flow, "mm/day")}
    observed = {
        name: (("time", "basin"), values.astype(np.float32), {"units": units})
        for name, (values, units) in daily.items()
    }

    starts = np.add.outer(12 * np.arange(years), np.subtract(start_months, 1)).ravel()
    truth, models = wetness[starts[:, None] + np.arange(_LEADS)][..., None, None], {}
    for number, (correlation, count) in enumerate(zip(skill, members, strict=True)):
        signal = correlation * truth + np.sqrt(1 - correlation**2) * rng.normal(size=truth.shape)
        own = signal + 0.6 * rng.normal(size=(*truth.shape[:2], max(members), 1))
        own = (own + 0.2 * rng.standard_normal((*own.shape[:3], basins))).astype(np.float32)
        own[:, :, count:] = np.nan
        axes, letter = ("init", "lead_month", "member", "basin"), chr(ord("a") + number)
        models[f"precip_{letter}"] = (axes, 2 * np.exp(0.4 * own), {"units": "mm/day"})
        models[f"tmean_{letter}"] = (axes, 291 - own, {"units": "K"})
    runs = {
        "init": (np.datetime64("1991-01") + starts).astype("M8[ns]"),
        "lead_month": np.arange(_LEADS),
        "member": np.arange(max(members)),
    }
    return SimulatedBasins(
        xr.Dataset(observed, {"time": time, **places}, _MARKS),
        xr.Dataset(models, runs | places, _MARKS),
    )


def write_demo_files(folder: Path) -> None:
    """The weather ends on 31 May of the last year, so that there is a summer to forecast."""
    observed = simulate_basins(years=35).observed
    observed.sel(time=slice("2025-05-31")).to_netcdf(folder / "basins.nc")
