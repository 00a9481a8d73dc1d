"""Simulated rain, and simulated seasonal forecasts of it whose skill is known."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from headwater.arrays import Floats

_LEADS = 5
_FADING = 0.85  # of a model's skill, with each month of lead


class SimulatedEnsembles(NamedTuple):
    rain: xr.Dataset  # monthly, in mm
    runs: xr.Dataset  # `precip_a`, `precip_b` and so on, in mm/day, on a grid of 2 degrees


def simulate_ensembles(
    seed: int = 0,
    *,
    years: int = 30,
    skill: Sequence[float] = (0.8, 0.6, 0.0),
    members: Sequence[int] = (10, 6, 12),
    cells: int = 3,
    start_months: Sequence[int] = (5, 6),
) -> SimulatedEnsembles:
    """Rain from 1991 on ``cells`` x ``cells`` cells, and runs of a year more.

    ``skill`` is how well each model's signal correlates with the year's wetness at lead 0. Every
    model is biased, and too sure of itself.
    """
    rng = np.random.default_rng(seed)
    coarse = {"lat": np.arange(30.0, 42, 2), "lon": np.arange(240.0, 252, 2)}
    fine = {
        "lat": np.linspace(31, 39, cells, dtype=np.float32),
        "lon": np.linspace(241, 249, cells, dtype=np.float32),
    }

    def pattern(*leading: int) -> Floats:
        """Of unit variance, half of it shared by the whole region."""
        return (rng.normal(size=(*leading, 1, 1)) + rng.normal(size=(*leading, 6, 6))) / np.sqrt(2)

    wetness = pattern(years + 1)
    local = xr.DataArray(wetness[:-1], coarse, ("year", "lat", "lon")).interp(fine).to_numpy()
    weather = rng.normal(size=(12 * years, cells, cells))
    rain = 60 * np.exp(0.3 * np.repeat(local, 12, axis=0) + 0.25 * weather)
    time = pd.date_range("1991", periods=12 * years, freq="MS")

    models = {}
    for number, (correlation, count) in enumerate(zip(skill, members, strict=True)):
        share = correlation * _FADING ** np.arange(_LEADS)[:, None, None]
        error = pattern(years + 1, len(start_months), 1)
        signal = share * wetness[:, None, None] + np.sqrt(1 - share**2) * error
        noise = pattern(years + 1, len(start_months), _LEADS, max(members))
        values = (1 + number) * np.exp(0.3 * signal[:, :, :, None] + 0.2 * noise)
        values[:, :, :, count:] = np.nan
        models[f"precip_{chr(ord('a') + number)}"] = (
            ("init", "lead_month", "member", "lat", "lon"),
            values.reshape(-1, *values.shape[2:]).astype(np.float32),
            {"units": "mm/day"},
        )
    starts = [pd.Timestamp(1991 + y, month, 1) for y in range(years + 1) for month in start_months]
    axes = {"init": starts, "lead_month": np.arange(_LEADS), "member": np.arange(max(members))}
    marks = {"simulated": 1, "latency_days": 0}
    return SimulatedEnsembles(
        xr.Dataset(
            {"precip": (("time", "lat", "lon"), rain.astype(np.float32), {"units": "mm"})},
            {"time": time, **fine},
            marks,
        ),
        xr.Dataset(models, axes | coarse, marks),
    )
