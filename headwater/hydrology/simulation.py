"""The land model's run under the observed weather, as a dataset."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from headwater.arrays import Floats
from headwater.cases.view import View
from headwater.data.dataset import Dataset, Origin, Variable
from headwater.data.periods import Periods
from headwater.hydrology.model import ObservedRun
from headwater.hydrology.parameter_sets import ParameterReader, ParameterSets, ParameterSource
from headwater.hydrology.weather import SPIN_UP_DAYS, Forcing, WeatherReader
from headwater.readers.objects import Data, as_dataset
from headwater.spec.base import Spec, parse

VARIABLES = {
    "soil_moisture": ("mm", "Simulated water in the whole soil column"),
    "top_soil_moisture": ("mm", "Simulated water in the top soil layer"),
    "snow": ("mm", "Simulated snow water equivalent"),
    "evaporation": ("mm/day", "Simulated evaporation"),
    "runoff": ("mm/day", "Simulated runoff at the outlet"),
}


class SimulationSpec(Spec):
    forcing: Forcing
    parameters: ParameterSource | None = None
    """Left out, the model's defaults, which fit no basin in particular."""

    def dataset_names(self) -> list[str]:
        return sorted({each.dataset for each in (self.forcing, self.parameters) if each})


class Simulator:
    """Building one checks the spec against the datasets' axes, and reads no values."""

    def __init__(self, spec: SimulationSpec, datasets: Mapping[str, Dataset]) -> None:
        view, self._spec = View(datasets), spec
        self._reader = WeatherReader(spec.forcing, view, "forcing")
        self._parameters = spec.parameters and ParameterReader(
            spec.parameters, view, self._reader.places, "parameters.dataset"
        )

    def dataset(self) -> Dataset:
        """It starts after the spin-up year. Its values are computed as they are read."""
        weather, source, named = self._reader.read(), self._reader.dataset, self._parameters
        sets = named.read() if named else ParameterSets.uncalibrated(len(source.locations))
        run = ObservedRun(sets.values[:, weather.kept], weather)
        periods = Periods("day", weather.days[SPIN_UP_DAYS:])

        def read(name: str, rows: slice) -> Floats:
            first, stop, _ = rows.indices(len(periods))
            values = np.full((max(stop - first, 0), len(source.locations)), np.nan, np.float32)
            if len(values):
                values[:, weather.kept] = run.output(
                    name, first + SPIN_UP_DAYS, stop + SPIN_UP_DAYS
                )
            return values

        about = f"Simulated by the land model from the weather of {self._spec.forcing.dataset!r}"
        if named:
            about += f", with {named.name!r}, calibrated through {named.calibrated_through}"
        return Dataset(
            periods,
            source.locations,
            {name: Variable(partial(read, name), *each) for name, each in VARIABLES.items()},
            source.latency_days,
            simulated=True,
            origin=Origin("simulation", (f"{about}.", *weather.notes, *sets.notes)),
        )


def simulate_land(
    spec: SimulationSpec | Mapping[str, Any], datasets: Mapping[str, Data]
) -> Dataset:
    """Daily soil moisture, snow, evaporation and runoff, which any model may take as its target."""
    data = {name: as_dataset(each) for name, each in datasets.items()}
    return Simulator(parse(SimulationSpec, spec), data).dataset()
