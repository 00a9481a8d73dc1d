"""A simulated climate with a known answer, for the demo and for tests. None of it is real."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr

from headwater.arrays import Floats
from headwater.daily.simulation import write_storm_files
from headwater.spec.region import Region

# The ocean is tiled with independent patches of this size. Winter rain follows the July-October
# temperature of this one, and of nothing else.
SIGNAL_REGION = Region(south=-10, north=10, west=190, east=240)
COHERENCE = 0.75  # the correlation between two cells of one patch
_LAND = Region(south=25, north=40, west=235, east=260)
_LABEL = {"simulated": 1, "title": "Simulated by Headwater. Not observations."}


@dataclass(frozen=True)
class SimulatedClimate:
    sst: xr.Dataset
    rain: xr.Dataset


def simulate_climate(
    seed: int = 0,
    *,
    first_year: int = 1960,
    years: int = 60,
    signal: float = 0.7,
    coherence: float = COHERENCE,
    degrees: float = 5,
) -> SimulatedClimate:
    """Monthly ocean temperatures, and rain in three basins.

    ``signal`` is about the correlation between a winter's rain and the patch that drives it.
    """
    rng = np.random.default_rng(seed)
    time = pd.date_range(f"{first_year}-01-01", periods=12 * years, freq="MS")
    sst, patch = _ocean(rng, time, degrees, coherence)
    driver = patch.reshape(years, 12)[:, 6:10].mean(axis=1)
    driver = np.r_[0, driver / driver.std()]
    wetness = signal * driver + np.sqrt(1 - signal**2) * rng.normal(size=years + 1)
    winter = time.year.to_numpy() - first_year + (time.month.to_numpy() >= 11)
    usual = (45 - 30 * _season(time)[:, None]) * [1.0, 1.6, 0.7]
    rain = usual * np.exp(0.3 * wetness[winter, None]) * rng.gamma(20, 1 / 20, usual.shape)

    return SimulatedClimate(
        sst.to_dataset().assign_attrs(_LABEL, latency_days=10),
        xr.Dataset(
            {"precip": (("time", "basin"), rain, {"units": "mm"})},
            {
                "time": time,
                "basin": ["north", "middle", "south"],
                "lat": ("basin", [38.0, 35.5, 33.0]),
                "lon": ("basin", [-119.0, -117.0, -113.0]),
                "area": ("basin", [9000.0, 4000.0, 12000.0], {"units": "km2"}),
            },
            {**_LABEL, "latency_days": 7},
        ),
    )


def simulate_ensemble(
    seed: int = 0,
    *,
    members: int = 40,
    years: int = 40,
    coherence: float = COHERENCE,
    degrees: float = 5,
) -> xr.Dataset:
    """Runs of a perfect model of that ocean: the same patches, with weather of their own."""
    time = pd.date_range("1950-01-01", periods=12 * years, freq="MS")
    runs = [
        _ocean(np.random.default_rng([seed, 1, run]), time, degrees, coherence)[0]
        for run in range(members)
    ]
    names = pd.Index([f"run{run + 1}" for run in range(members)], name="member", dtype=object)
    return xr.concat(runs, names).to_dataset().assign_attrs(_LABEL)


def write_simulated_files(folder: Path) -> list[str]:
    """The climate, its ensemble and the storms: all, or none if one exists. Gives their names."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        climate = simulate_climate()
        files = {"sst": climate.sst, "rain": climate.rain, "ensemble": simulate_ensemble()}
        for name, dataset in files.items():
            dataset.to_netcdf(Path(scratch, f"{name}.nc"))
        write_storm_files(Path(scratch))
        names = sorted(path.name for path in Path(scratch).iterdir())
        for name in names:
            if (folder / name).exists():
                raise FileExistsError(f"{folder / name} already exists.")
        for name in names:
            Path(scratch, name).rename(folder / name)
    return names


def _ocean(
    rng: np.random.Generator, time: pd.DatetimeIndex, degrees: float, coherence: float
) -> tuple[xr.DataArray, Floats]:
    """The temperatures, and the anomaly of the patch that drives the rain."""
    latitudes = np.arange(-40 + degrees / 2, 40, degrees)
    longitudes = np.arange(140 + degrees / 2, 260, degrees)
    latitude, longitude = np.meshgrid(latitudes, longitudes, indexing="ij")
    row = (latitude - SIGNAL_REGION.south) // (SIGNAL_REGION.north - SIGNAL_REGION.south)
    column = (longitude - SIGNAL_REGION.west) // SIGNAL_REGION.width
    tiles, tile = np.unique(row + 1j * column, return_inverse=True)
    patches = _persistent_noise(rng, (len(time), len(tiles)), memory=0.9)
    own = _persistent_noise(rng, (len(time), *latitude.shape), memory=0.6)
    sst = patches[:, tile.reshape(latitude.shape)] + np.sqrt(1 / coherence - 1) * own
    warming = 0.01 * np.arange(len(time))[:, None, None] / 12
    sst += 28 - 0.008 * latitude**2 + _season(time)[:, None, None] * latitude / 15 + warming
    sst[:, _LAND.holds(latitude, longitude)] = np.nan
    axes = {"time": time, "lat": latitudes, "lon": longitudes}
    return xr.DataArray(sst.astype(np.float32), axes, name="sst", attrs={"units": "degC"}), patches[
        :, tiles == 0
    ]


def _season(time: pd.DatetimeIndex) -> Floats:
    """1 in August and -1 in February."""
    return np.asarray(np.cos(2 * np.pi * (time.month.to_numpy() - 8) / 12))


def _persistent_noise(rng: np.random.Generator, shape: tuple[int, ...], memory: float) -> Floats:
    """Unit variance, with correlation ``memory`` from one step of the first axis to the next."""
    noise = rng.normal(size=shape)
    for step in range(1, len(noise)):
        noise[step] = memory * noise[step - 1] + np.sqrt(1 - memory**2) * noise[step]
    return noise


def simulate_stations(
    seed: int = 0, *, years: int = 24, stations: int = 6, memory: float = 0.985
) -> tuple[xr.Dataset, xr.Dataset]:
    """Daily temperature and rain, and weekly runs of a biased forecast model of them.

    Both follow a slow regional anomaly whose correlation from one day to the next is ``memory``.
    """
    rng = np.random.default_rng(seed)
    time = pd.date_range(f"{2020 - years}-01-01", "2019-12-31")
    shape = len(time), stations
    slow = (
        _persistent_noise(rng, (len(time), 1), memory) + _persistent_noise(rng, shape, memory)
    ) / np.sqrt(2)
    season = np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 205) / 365.25)[:, None]
    temperature = 12 + 10 * season + 2 * slow + 2 * _persistent_noise(rng, shape, 0.6)
    wet = rng.random(shape) < 0.3 - 0.15 * season
    rain = wet * rng.gamma(0.8, 8, shape) * np.exp(0.4 * slow)
    places = {
        "station": [f"s{number + 1}" for number in range(stations)],
        "lat": ("station", rng.uniform(33, 47, stations)),
        "lon": ("station", rng.uniform(-122, -104, stations)),
    }
    observed = xr.Dataset(
        {
            "tmean": (("time", "station"), temperature, {"units": "degC"}),
            "precip": (("time", "station"), rain, {"units": "mm"}),
        },
        {"time": time, **places},
        _LABEL,
    )

    starts, leads = np.arange(0, len(time) - 45, 7), np.arange(45)
    ahead = starts[:, None] + leads
    # The model knows the slow anomaly on its start day, and runs three degrees too cold.
    signal = 9 + 10 * season[ahead] + 2 * slow[starts, None] * memory ** leads[:, None]
    members = signal[:, :, None] + rng.normal(0, 2, (*ahead.shape, 3, stations))
    runs = xr.Dataset(
        {"tmean": (("init", "lead", "member", "station"), members, {"units": "degC"})},
        {
            "init": time[starts],
            "lead": ("lead", leads, {"units": "days"}),
            "member": [1, 2, 3],
            **places,
        },
        _LABEL,
    )
    return observed, runs
