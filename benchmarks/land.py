"""The land model beside hydrobricks and SuperflexPy, on one core and the same forcing.

Each peer runs snow, soil and a runoff store in five elevation bands, with its quickest solver.
"""

import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._common import DATA, cpu_seconds, megabytes
from headwater.arrays import Floats
from headwater.hydrology.kernel import BANDS, LAPSE_RATE, STATE_ROWS, advance
from headwater.hydrology.parameters import DEFAULTS

_FILE = DATA / "camels-west/basins/11264500_merced_ca.csv"
_HEIGHTS = np.linspace(-800, 800, BANDS)  # m above the basin's mean
Run = Callable[[], Floats]


def _ours(weather: Floats, cells: int) -> Run:
    values = np.repeat(weather[None].astype(np.float32), cells, axis=0)
    parameters, cell = np.repeat(DEFAULTS[:, None], cells, axis=1), np.arange(cells)
    return lambda: advance(
        parameters, np.zeros((STATE_ROWS, cells)), values, 0 * cell, cell, len(weather), ("runoff",)
    )


def _superflexpy(weather: Floats) -> Run:
    from superflexpy.implementation.elements.hbv import PowerReservoir, UnsaturatedReservoir
    from superflexpy.implementation.elements.thur_model_hess import SnowReservoir
    from superflexpy.implementation.numerical_approximators.explicit_euler import ExplicitEulerNumba
    from superflexpy.implementation.root_finders.explicit import ExplicitNumba

    finder = ExplicitNumba()
    finder.architecture = "numba"  # in 1.3.3 it is compiled, and says that it is not
    solver = ExplicitEulerNumba(root_finder=finder)
    snow = SnowReservoir({"t0": 0.0, "k": 2.0, "m": 50.0}, {"S0": 0.0}, solver, "snow")
    shape = {"Smax": 400.0, "Ce": 1.0, "m": 0.1, "beta": 2.0}
    soil = UnsaturatedReservoir(shape, {"S0": 100.0}, solver, "soil")
    store = PowerReservoir({"k": 0.1, "alpha": 1.0}, {"S0": 0.0}, solver, "store")
    rain, air, demand = np.ascontiguousarray(weather.T)

    def band(height: float) -> Floats:
        for element in (snow, soil, store):
            element.set_timestep(1.0)
            element.reset_states()
        snow.set_input([rain, air - LAPSE_RATE * height])
        soil.set_input([snow.get_output()[0], demand])
        store.set_input(soil.get_output())
        return store.get_output()[0]

    return lambda: np.mean([band(height) for height in _HEIGHTS], axis=0)


def _hydrobricks(folder: Path, first: str, last: str) -> Run:
    import hydrobricks
    from hydrobricks.models import Socont

    rows = "".join(f"{i},{2600 + height},1000000\n" for i, height in enumerate(_HEIGHTS, 1))
    (folder / "bands.csv").write_text(f"id,elevation,area\n-,m,m2\n{rows}")
    bands = hydrobricks.HydroUnits()
    bands.load_from_csv(folder / "bands.csv", column_elevation="elevation", column_area="area")
    forcing = hydrobricks.Forcing(bands)
    columns = {"precipitation": "precip_mm", "temperature": "tmean_c", "pet": "pet_oudin_mm"}
    forcing.load_station_data_from_csv(_FILE, "date", "%Y-%m-%d", columns)
    forcing.spatialize_from_station_data(
        "temperature", "additive_elevation_gradient", 2600, -100 * LAPSE_RATE
    )
    for variable in ("precipitation", "pet"):
        forcing.spatialize_from_station_data(variable, "constant")
    model = Socont(soil_storage_nb=1, surface_runoff="linear_storage", solver="euler_explicit")
    parameters = model.generate_parameters()
    parameters.set_values({"a_snow": 3, "A": 400, "k_slow": 0.02, "k_quick": 0.3})
    model.setup(bands, str(folder), first, last)
    model.run(parameters, forcing)

    def run() -> Floats:  # its compiled core alone, with the forcing already in place
        model.model.reset()
        model.model.run()
        return model.get_outlet_discharge()

    return run


def _nanoseconds(run: Run, days: int) -> float:
    """Of processor time for each of ``days``, at the best of several turns."""
    assert 0.2 < np.mean(run()) < 5, "a model that yields no runoff proves nothing"
    return cpu_seconds(run, 7) / days * 1e9


def main() -> None:
    if not (find_spec("hydrobricks") and find_spec("superflexpy")):
        print("This needs the peers: pip install hydrobricks==0.9.7 superflexpy==1.3.3")
        return
    table = pd.read_csv(_FILE)
    weather, days = table[["precip_mm", "tmean_c", "pet_oudin_mm"]].to_numpy(), len(table)
    with tempfile.TemporaryDirectory() as folder:
        peers = {
            "hydrobricks": _hydrobricks(Path(folder), *table["date"].iloc[[0, -1]]),
            "SuperflexPy": _superflexpy(weather),
        }
        theirs = {name: _nanoseconds(run, BANDS * days) for name, run in peers.items()}
    for name, each in theirs.items():
        print(f"{name}: {each:.0f} ns a band-day")
    for cells in (1, BANDS, 256):
        ours = _nanoseconds(_ours(weather, cells), cells * days)
        print(
            f"{cells} cells: {1e3 / ours:.1f} million cell-days a second; "
            f"{min(theirs.values()) * BANDS / ours:.1f}x the faster peer a band, and "
            f"{min(theirs.values()) / ours:.1f}x if a whole cell counts as one band; "
            + megabytes(_ours(weather, cells))
        )
