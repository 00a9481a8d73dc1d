"""The simulated files of `interfaces.toml`, at the usual size or a multiple of it."""

from pathlib import Path

import numpy as np
import xarray as xr

from headwater.daily.simulation import simulate_storms
from headwater.ensembles.simulation import simulate_ensembles
from headwater.enso.simulation import simulate_enso
from headwater.hydrology.samples import simulate_basins
from headwater.simulation import simulate_climate, simulate_ensemble, simulate_stations

_SEED = 2027  # no test or default was settled on it


def write_inputs(folder: Path, scale: float) -> None:
    """``scale`` multiplies the locations, and the climate model's members."""

    def times(usual: int) -> int:
        return max(2, round(usual * scale))

    climate, storms, enso = simulate_climate(_SEED), simulate_storms(_SEED), simulate_enso(_SEED)
    stations = simulate_stations(_SEED, stations=times(50))[0]
    summer_rain, seasonal_models = simulate_ensembles(_SEED, cells=round(times(400) ** 0.5))
    basins = simulate_basins(_SEED, years=35, basins=times(20)).observed
    files = {
        "ocean": climate.sst,
        "runs": simulate_ensemble(_SEED, members=times(10)),
        "basin-rain": _as_many(climate.rain, times(20)),
        "stations": stations,
        "storm-fields": storms.fields,
        "storm-gauges": _as_many(storms.gauges, times(10)),
        "storm-forecasts": storms.forecasts,
        "basins": basins.sel(time=slice("2025-05-31")),
        "summer-rain": summer_rain,
        "seasonal-models": seasonal_models,
        "tropical-pacific": enso.sst,
        "land-temperature": _as_many(enso.land, times(344)),
    }
    for name, dataset in files.items():
        dataset.to_netcdf(folder / f"{name}.nc")
    stations["tmean"].to_pandas().round(1).to_csv(folder / "station-table.csv")


def _as_many(dataset: xr.Dataset, count: int) -> xr.Dataset:
    """``count`` stations, each a noisy copy of one of the dataset's locations, and near it."""
    rng = np.random.default_rng(_SEED)
    ((name, variable),) = dataset.data_vars.items()
    points = variable.stack(point=[axis for axis in variable.dims if axis != "time"])
    chosen = points.isel(point=np.arange(count) % points.sizes["point"])
    values = chosen.to_numpy() * rng.lognormal(0, 0.1, chosen.shape)
    places = {
        axis: ("station", chosen[axis].to_numpy() + rng.uniform(-0.5, 0.5, count))
        for axis in ("lat", "lon")
    }
    return xr.Dataset(
        {name: (("time", "station"), values, variable.attrs)},
        {"time": dataset["time"], "station": [f"s{n}" for n in range(count)], **places},
        dataset.attrs,
    )
