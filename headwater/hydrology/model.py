"""Run the land model over the observed record."""

import numpy as np

from headwater.arrays import Floats, Ints
from headwater.hydrology.kernel import STATE_ROWS, STORES, advance
from headwater.hydrology.parameters import DEFAULTS
from headwater.hydrology.weather import SPIN_UP_DAYS, Weather

_SPIN_UP_TURNS = 3


def spun_up(parameters: Floats, weather: Floats, cell: Ints) -> Floats:
    """The state after the record's first year, which is run several times from dry ground."""
    state = np.zeros((STATE_ROWS, len(cell)))
    for _ in range(_SPIN_UP_TURNS):
        state[len(STORES) :] = 0  # a band that never melts would gather every turn's snow
        advance(parameters, state, weather, 0 * cell, cell, SPIN_UP_DAYS)
    return state


def simulate(
    parameters: Floats, weather: Floats, cell: Ints, outputs: tuple[str, ...], stop: int
) -> Floats:
    """Outputs x days x runs, from the end of the spin-up year to the row before ``stop``."""
    state, start = spun_up(parameters, weather, cell), np.full(len(cell), SPIN_UP_DAYS)
    return advance(parameters, state, weather, start, cell, stop - SPIN_UP_DAYS, outputs)


class ObservedRun:
    """The model under the observed weather, with a set of parameters for each place.

    It remembers the states that it has stopped at. A state is all that the model carries, so the
    numbers do not depend on which those were.
    """

    def __init__(self, parameters: Floats, weather: Weather) -> None:
        self.usable = np.isfinite(parameters).all(axis=0)
        self.parameters = np.where(self.usable, parameters, DEFAULTS[:, None])
        self.weather, self._cells = weather, np.arange(len(weather.places))
        self._states = {SPIN_UP_DAYS: spun_up(self.parameters, weather.values, self._cells)}

    def state_before(self, row: int) -> Floats:
        """It has seen no weather from that row on."""
        nearest = max(known for known in list(self._states) if known <= row)
        state = self._states[nearest].copy()
        if nearest < row:
            self._advance(state, nearest, row, (), daily=False)
            self._states[row] = state.copy()
        return state

    def output(self, name: str, first: int, stop: int, daily: bool = True) -> Floats:
        """Days x places, or one row of sums. A place with no parameters is NaN."""
        values = self._advance(self.state_before(first), first, stop, (name,), daily)[0]
        values[:, ~self.usable] = np.nan
        return values

    def _advance(
        self, state: Floats, first: int, stop: int, outputs: tuple[str, ...], daily: bool
    ) -> Floats:
        starts, weather = np.full(len(self._cells), first), self.weather.values
        return advance(
            self.parameters, state, weather, starts, self._cells, stop - first, outputs, daily=daily
        )
