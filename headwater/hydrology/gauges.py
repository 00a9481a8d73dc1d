"""Observed flow, and the calibration of each basin to it."""

from collections.abc import Sequence

import numpy as np

from headwater.arrays import Bools, Floats, Ints
from headwater.data.dataset import Dataset
from headwater.data.locations import Points
from headwater.errors import InputError, UnavailableError
from headwater.hydrology.model import simulate
from headwater.hydrology.parameter_sets import SCORES, ParameterSets
from headwater.hydrology.parameters import PARAMETERS
from headwater.hydrology.reading import on_days, one_millimetre
from headwater.hydrology.search import Search, efficiencies
from headwater.hydrology.weather import SPIN_UP_DAYS, Weather

FEWEST_FLOW_DAYS = 730
_FEWEST_SCORED_DAYS = 180
_LEAST_YIELD = 0.001  # of the precipitation; below it, the flow's units are in doubt
_MOST_NOTES = 50


class Gauges:
    """A column of ``dataset`` for each place, or -1. Building one reads no values."""

    def __init__(
        self, dataset: Dataset, variable: str, columns: Ints, places: Points, field: str
    ) -> None:
        self._dataset, self._columns, self._field = dataset, columns, field
        self.variable = dataset.variable_name(variable, field)
        if dataset.variables[self.variable].anomaly:
            raise InputError(f"{variable} is an anomaly, and not a flow.", field=field)
        self._units = dataset.variables[self.variable].units
        self._millimetre = np.full(len(places), np.nan)
        gauged = np.flatnonzero(columns >= 0)
        described = places.take(gauged)
        # The gauge's own area comes first, since that is what its flow drains.
        own = dataset.locations.take(np.arange(len(dataset.locations))).area[columns[gauged]]
        described.area[np.isfinite(own)] = own[np.isfinite(own)]
        self._millimetre[gauged] = one_millimetre(self._units, described, self.variable, field)

    def flow(self, weather: Weather) -> Floats:
        """In mm, as the weather's days x places. The spin-up year is left out."""
        columns = self._columns[weather.kept]
        values = on_days(self._dataset, self.variable, columns, self._units, weather.days)
        values[:SPIN_UP_DAYS] = np.nan
        return values / self._millimetre[weather.kept]


def calibrate_basin(
    search: Search, weather: Floats, flow: Floats, fitted: Bools, scored: Bools, place: str
) -> ParameterSets:
    """For one basin, on the ``fitted`` days. The ``scored`` days only validate it."""
    values, scores = np.full((len(PARAMETERS), 1), np.nan), np.full((len(SCORES), 1), np.nan)
    known = np.where(fitted, flow, np.nan)
    usable, notes = _examine(search, weather[:, 0], known, place)
    if usable:
        values[:, 0] = search.best(weather, known)
        runoff = simulate(values, weather[None], np.zeros(1, int), ("runoff",), len(weather))[0]
        for row, days in ((0, fitted), (2, scored)):
            observed = np.where(days, flow, np.nan)[SPIN_UP_DAYS:]
            if np.isfinite(observed).sum() >= _FEWEST_SCORED_DAYS and np.nanstd(observed) > 0:
                found = efficiencies(runoff, observed)
                scores[row : row + 2] = found["nse"], found["kge"]
    return ParameterSets(values, scores, notes)


def _examine(search: Search, rain: Floats, flow: Floats, place: str) -> tuple[bool, list[str]]:
    """Whether to calibrate, and what the user should know."""
    days = np.isfinite(flow)
    if days.sum() < FEWEST_FLOW_DAYS:
        return False, [
            f"{place} has flow on {days.sum()} of the days to calibrate on, and needs "
            f"{FEWEST_FLOW_DAYS}."
        ]
    if (flow[days].min() < 0 and flow[days].mean() <= 0) or not flow[days].std() > 0:
        return False, [f"The flow of {place} never varies, or is not above zero on average."]
    # All the days from the first to the last, since a seasonal gauge misses the snowfall.
    first, last = np.flatnonzero(days)[[0, -1]]
    falls = rain[first : last + 1].mean(dtype=float)
    seasonal = days[first : last + 1].mean() < 0.8
    flows = flow[days].sum() / (last + 1 - first if seasonal else days.sum())
    balance = f"{flows:.3g} mm/day of flow against {falls:.3g} of precipitation"
    if flows > falls:
        kept = search.flow_above_precipitation == "calibrate"
        outcome = "It was calibrated all the same" if kept else "It was not calibrated"
        return kept, [
            f"The flow of {place} exceeds its precipitation: {balance}. {outcome}. Check the units "
            "and the basin's area, or see `flow_above_precipitation`."
        ]
    doubt = f"{place} yields almost nothing: {balance}. Check the units and the basin's area."
    return True, [doubt] * bool(flows < _LEAST_YIELD * falls)


def gathered(basins: Sequence[ParameterSets], field: str) -> ParameterSets:
    """One basin that cannot be calibrated is reported. If none can be, that is an error."""
    notes = [note for each in basins for note in each.notes]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES} more basins have such faults."]
    values = np.hstack([each.values for each in basins])
    if np.isnan(values).all():
        raise UnavailableError(" ".join(notes[:3]), field=field)
    return ParameterSets(values, np.hstack([each.scores for each in basins]), notes)
