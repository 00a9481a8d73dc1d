"""One small simulated world for each family of methods, and the methods that each world tests.

A registered method enters every world that names one of its base classes. `auto` and `climatology`
mean something else under each timing, so they enter each world that serves them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import xarray as xr
from scipy.signal import detrend

from headwater.daily.simulation import simulate_storms
from headwater.ensembles.simulation import simulate_ensembles
from headwater.hydrology.methods import LandModel, LandOutlook
from headwater.hydrology.samples import simulate_basins
from headwater.methods.base import SeasonMethod
from headwater.methods.daily.base import DailyMethod
from headwater.methods.ensembles.base import EnsembleMethod
from headwater.methods.registry import METHODS
from headwater.methods.windows.base import WindowMethod
from headwater.simulation import simulate_climate, simulate_stations
from tests.daily import made_up as storms
from tests.hydrology import made_up as basins
from tests.specs import NINO34, datasets, quick, winter
from tests.windows import made_up as stations


@dataclass(frozen=True, eq=False)
class World:
    name: str
    spec: Callable[[str], dict]  # for a kind of method
    short: Callable[[], dict]  # xarray datasets by name: just enough for two scored years
    scored: tuple[int, int]
    long: Callable[[int], dict]  # for a seed: enough for statistics, with a signal to find
    long_spec: dict  # what changes in the spec for those
    records: int  # how many long ones: the locations of one share their weather, and so their luck
    long_options: dict = field(default_factory=dict)  # and what changes in the method
    family: type | tuple[type, ...] = ()
    apart_from: tuple[type, ...] = ()  # subclasses of the family that have a world of their own
    also: tuple[str, ...] = ("auto", "climatology")
    variants: dict[str, dict] = field(default_factory=dict)  # whole specs, for other code paths
    derive: Callable[[dict], dict] = dict  # adds the datasets that are computed from the others

    def specs(self):
        kinds = [
            kind
            for kind, method in METHODS.items()
            if kind in self.also
            or (issubclass(method, self.family) and not issubclass(method, self.apart_from))
        ]
        return {kind: self.spec(kind) for kind in kinds} | self.variants


def holdout(first_year, last_year=None):
    return {"validation": {"kind": "holdout", "first_year": first_year, "last_year": last_year}}


def ocean_and_rain(seed, count=6, signal=0.8, *, years=70, **climate):
    """Stations whose winters follow the same patch of ocean, each with noise of its own."""
    sst = simulate_climate(seed, first_year=1900, years=years, degrees=10, **climate).sst
    rng = np.random.default_rng([seed, 2])
    patch = sst.sst.sel(lat=slice(-10, 10), lon=slice(190, 240)).mean(["lat", "lon"])
    driver = detrend(patch.to_numpy().reshape(years, 12)[:, 6:10].mean(axis=1))
    wetness = signal * driver[:, None] / driver.std()
    wetness = wetness + np.sqrt(1 - signal**2) * rng.normal(size=(years, count))
    monthly = np.roll(np.repeat(60 * np.exp(0.35 * wetness), 12, axis=0), 10, axis=0)
    places = {
        "station": [f"s{number}" for number in range(count)],
        "lat": ("station", np.linspace(32, 42, count)),
        "lon": ("station", np.linspace(-120, -110, count)),
    }
    rain = {"precip": (("time", "station"), monthly, {"units": "mm"})}
    return {"sst": sst, "rain": xr.Dataset(rain, {"time": sst.time, **places}, {"simulated": 1})}


SEASONS = World(
    "seasons",
    lambda kind: winter(quick(kind), target={"keep_locations": True}),
    short=lambda: datasets(simulate_climate(3, years=27, first_year=1990, degrees=10, signal=0.9)),
    scored=(2015, 2016),
    long=ocean_and_rain,
    long_spec=holdout(1941) | {"target": {"dataset": "rain"}},
    records=8,
    family=SeasonMethod,
    apart_from=(EnsembleMethod,),
    variants={"auto_on_an_index": winter("auto", predictors=[NINO34])},
)

_RUNS = {"kind": "ensemble", "dataset": "runs", "variables": ["precip_*"]}
_SPRING = {"kind": "local", "dataset": "rain", "months": "Mar-May"}


def _outlook(kind, predictors=(_RUNS,), **options):
    event = {"event": {"below": -0.8}} if "event" in METHODS[kind].model_fields else {}
    return {
        "timing": {"months": "Jun-Aug", "issue": "06-01"},
        "target": {"dataset": "rain"},
        "predictors": list(predictors),
        "method": {"kind": kind, **event, **options},
    }


OUTLOOKS = World(
    "outlooks",
    _outlook,
    short=lambda: simulate_ensembles(1, years=22, skill=(0.95, 0.7, 0), cells=2)._asdict(),
    scored=(2011, 2012),
    long=lambda seed: simulate_ensembles(seed, years=70, cells=2)._asdict(),
    long_spec=holdout(2021),
    records=4,
    family=EnsembleMethod,
    also=("ridge",),
    variants={
        "auto": _outlook("auto", [_RUNS, _SPRING]),  # on the runs alone it is `multimodel`
        "pooled_ensemble_bayesian": _outlook("pooled_ensemble", correction="bayesian"),
    },
)


_OCEAN = {"ocean": stations.OCEAN.to_dataset().assign_attrs(latency_days=10)}


def _many_stations(seed):
    observed, runs = simulate_stations(seed, years=20, stations=8)
    return {"stations": observed, "runs": runs} | _OCEAN


WEEKS = World(
    "weeks",
    stations.weeks,
    short=lambda: stations.DATA | _OCEAN,
    scored=(2017, 2018),
    long=_many_stations,
    long_spec=holdout(2013, 2018) | {"normals": {"first_year": 2000, "last_year": 2011}},
    records=2,
    family=WindowMethod,
    variants={"pooled_rain": stations.weeks("pooled", "precip", predictors=[])},
)

_SMALL_GRIDS = {
    "censored_quantile": {"reduction": ["pca", "lasso"], "components": [2, 6]},
    "least_squares": {"reduction": "pca_lasso", "components": 4},
}


def _many_storms(seed):
    found = simulate_storms(seed, winters=12, members=4)
    return vars(found) | {"ensemble": storms.rain_ensemble(found.gauges)}


STORMS = World(
    "storms",
    lambda kind: storms.spec("everything", method={"kind": kind, **_SMALL_GRIDS.get(kind, {})}),
    short=lambda: storms.DATA,
    scored=(2014, 2015),
    long=_many_storms,
    long_spec=holdout(2015) | {"target": {"dataset": "gauges"}},
    records=1,
    family=DailyMethod,
)

REANALYSIS = World(
    "reanalysis",
    lambda kind: storms.spec(
        timing={"kind": "concurrent", "months": "Dec-Feb"},
        predictors=[storms.FIELDS],
        method={"kind": kind},
    ),
    short=STORMS.short,
    scored=(2015, 2016),
    long=_many_storms,
    long_spec=STORMS.long_spec,
    records=1,
)


def _basins(observed, runs):
    return {"basins": observed, "runs": runs}


def _with_land(data):
    return basins.with_land(data["basins"], data["runs"])


LAND = World(
    "land",
    lambda kind: basins.summer(kind, ["06-01", "07-10"]),
    short=lambda: _basins(basins.OBSERVED.assign_attrs(latency_days=4), basins.RUNS),
    scored=(2010, 2011),
    long=lambda seed: _basins(*simulate_basins(seed, years=70, basins=2)),
    long_spec=holdout(2021) | {"timing": {"months": "Jun-Aug", "issue": "06-01"}},
    records=8,
    family=LandOutlook,
    also=(),
    variants={
        "land_ensemble_quantile_map": basins.summer(
            "land_ensemble", method={"correction": "quantile_map"}
        ),
        "esp_of_measured_flow": basins.summer_flow(units="kaf", combine="sum", keep_locations=True),
    },
    derive=_with_land,
)

FLOW = World(
    "flow",
    lambda kind: basins.daily_flow(kind=kind),
    short=lambda: _basins(basins.OBSERVED, basins.RUNS),
    scored=(2010, 2011),
    long=lambda seed: _basins(*simulate_basins(seed, years=30, basins=4)),
    long_spec=holdout(2006),
    records=2,
    # Its intervals pool three calibrations, which a search cut short leaves far apart.
    long_options={"calibration": {}},
    family=LandModel,
    also=(),
)

WORLDS = [SEASONS, OUTLOOKS, WEEKS, STORMS, REANALYSIS, LAND, FLOW]
