"""One day of the land model, for a block of runs side by side. See `docs/methods/drought.md`.

A run is a cell, an ensemble member or a candidate set of parameters. Each process is a short loop
over the block with no branch or call in it, so that the compiler makes vector instructions of it.
All water is in mm over the whole cell, and every flux leaves one store as it enters another.
"""

from math import factorial
from typing import Any

import numpy as np
from numba import njit

from headwater.arrays import Floats, Ints
from headwater.hydrology.parameters import PARAMETERS

BANDS = 5  # of equal area
LANES = 64  # runs in a block
_VECTOR = 8  # a block runs whole vectors, so that every run gets the same instructions
TOP_CAPACITY = 40.0  # mm: the pores of 10 cm of soil
TOP_ROOTS = 0.3  # of those that are not in the bottom layer
LAPSE_RATE = 0.0065  # degrees a metre
SLEET_RANGE = 4.0  # degrees, from all snow to all rain

STORES = ("top", "middle", "bottom", "stream", "river")
STATE_ROWS = len(STORES) + 2 * BANDS  # then each band's snow, then each band's cold
OUTPUTS = ("soil_moisture", "top_soil_moisture", "snow", "evaporation", "runoff")

# A block is one record, so the compiler can see that its fields never overlap.
_WORKING = ("falling", "temperature", "demand", "water", "bare", "unfilled")
_ROW = (np.float64, (LANES,))
_BLOCK = np.dtype(
    [(name, *_ROW) for name in (*PARAMETERS, *STORES)]
    + [(name, np.float64, (BANDS, LANES)) for name in ("pack", "cold")]
    + [(name, *_ROW) for name in (*OUTPUTS, *_WORKING)]
)
_FIRST_STATE = len(PARAMETERS)
_FIRST_OUTPUT = _FIRST_STATE + STATE_ROWS

_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "nnan", "ninf", "nsz", "arcp"},
}
_MANTISSA = 2**52
_ROOT_HALF = int(np.float64(0.5**0.5).view(np.int64))
_LOG_SERIES = tuple(2 / (2 * n + 1) for n in range(9))
_EXP_SERIES = tuple(1 / factorial(n) for n in range(9))
_EXP_REST = tuple(1 / factorial(n) for n in range(12, 8, -1))


@njit(inline="always", **_OPTIONS)
def _nine_terms(terms: tuple[float, ...], x: float) -> float:
    """Of a polynomial, in pairs: by Horner's rule each term would wait for the one before."""
    square = x * x
    low = (terms[0] + terms[1] * x) + (terms[2] + terms[3] * x) * square
    high = (terms[4] + terms[5] * x) + (terms[6] + terms[7] * x) * square
    return low + square * square * (high + square * square * terms[8])


@njit(inline="always", **_OPTIONS)
def _power(base: float, exponent: float) -> float:
    """For a base up to 1, to 13 digits. The C library's `pow` would keep a loop scalar."""
    bits = np.float64(max(base, 1e-60)).view(np.int64)
    twos = (bits - _ROOT_HALF) >> 52
    near_one = np.int64(bits - twos * _MANTISSA).view(np.float64)
    ratio = (near_one - 1) / (near_one + 1)
    series = _nine_terms(_LOG_SERIES, ratio * ratio)
    logarithm = exponent * (np.int32(twos) * np.log(2.0) + ratio * series)
    whole = np.floor(logarithm / np.log(2.0) + 0.5)
    rest, series = logarithm - whole * np.log(2.0), 0.0
    for term in _EXP_REST:
        series = series * rest + term
    series = _nine_terms(_EXP_SERIES, rest) + rest**9 * series
    return series * np.int64((np.int32(whole) + 1023) * _MANTISSA).view(np.float64)


@njit(**_OPTIONS)
def _snow(b: Any, lanes: int) -> None:
    """Leaves the rain and melt in `water`, and cuts the demand to the ground that is `bare`."""
    for i in range(lanes):
        b.water[i] = b.snow[i] = b.bare[i] = 0.0
    for band in range(BANDS):
        cooling = LAPSE_RATE * ((band + 0.5) / BANDS - 0.5)
        for i in range(lanes):
            air = b.temperature[i] - cooling * b.relief[i]
            frozen = min(max(0.5 + (b.snow_threshold[i] - air) / SLEET_RANGE, 0.0), 1.0)
            falling = b.falling[i] * b.catch_factor[i]
            pack = b.pack[band, i] + frozen * falling
            memory = b.pack_memory[i]
            warmth = memory * b.cold[band, i] + (1 - memory) * (air - b.melt_threshold[i])
            cover = pack / (pack + b.full_cover[i])
            factor = b.melt_factor[i] + b.melt_by_sun[i] * b.demand[i]
            melt = min(factor * max(warmth, 0.0) / (1 - memory) * (0.1 + 0.9 * cover), pack)
            b.cold[band, i], b.pack[band, i] = min(warmth, 0.0), pack - melt
            b.water[i] += ((1 - frozen) * falling + melt) / BANDS
            b.snow[i] += (pack - melt) / BANDS
            b.bare[i] += (1 - cover) / BANDS
    for i in range(lanes):
        b.demand[i] *= b.demand_factor[i] * b.bare[i]


@njit(**_OPTIONS)
def _infiltrate(b: Any, lanes: int) -> None:
    """The variable infiltration curve, over the upper two layers. The rest enters the stream."""
    for i in range(lanes):
        capacity, shape = TOP_CAPACITY + b.middle_capacity[i], 1 + b.infiltration[i]
        unfilled = _power(1 - (b.top[i] + b.middle[i]) / capacity, 1 / shape)
        b.unfilled[i] = unfilled - b.water[i] / (shape * capacity)
    for i in range(lanes):
        b.unfilled[i] = _power(b.unfilled[i], 1 + b.infiltration[i])
    for i in range(lanes):
        held = (TOP_CAPACITY + b.middle_capacity[i]) * (1 - b.unfilled[i])
        soaked = min(max(held - b.top[i] - b.middle[i], 0.0), b.water[i])
        into_top = min(soaked, TOP_CAPACITY - b.top[i])
        b.top[i] += into_top
        b.middle[i] += soaked - into_top
        b.stream[i] += b.water[i] - soaked


@njit(inline="always", **_OPTIONS)
def _drained(water: float, capacity: float, conductivity: float) -> float:
    """The exact loss in a day at the rate conductivity x wetness⁹, so no shorter step is needed."""
    slowing = 1 + 8 * conductivity / capacity * (water / capacity) ** 8
    return water - water / np.sqrt(np.sqrt(np.sqrt(slowing)))


@njit(**_OPTIONS)
def _drain(b: Any, lanes: int) -> None:
    for i in range(lanes):
        room = b.middle_capacity[i] - b.middle[i]
        down = min(_drained(b.top[i], TOP_CAPACITY, b.conductivity[i]), room)
        b.top[i] -= down
        b.middle[i] += down
    for i in range(lanes):
        room = b.bottom_capacity[i] - b.bottom[i]
        down = min(_drained(b.middle[i], b.middle_capacity[i], b.conductivity[i]), room)
        b.middle[i] -= down
        b.bottom[i] += down
    for i in range(lanes):  # ARNO baseflow
        wetness, bend = b.bottom[i] / b.bottom_capacity[i], b.baseflow_bend[i]
        steep = max(wetness - bend, 0.0) / (1 - bend)
        share = b.baseflow_share[i] * wetness + (1 - b.baseflow_share[i]) * steep * steep
        baseflow = min(b.baseflow_max[i] * share, b.bottom[i])
        b.bottom[i] -= baseflow
        b.stream[i] += baseflow


@njit(inline="always", **_OPTIONS)
def _evaporated(water: float, unstressed: float, demand: float) -> float:
    return min(demand * min(water / unstressed, 1.0), water)


@njit(**_OPTIONS)
def _evaporate(b: Any, lanes: int) -> None:
    for i in range(lanes):
        deep, point = b.demand[i] * b.deep_roots[i], b.stress_point[i]
        shallow = b.demand[i] - deep
        top = _evaporated(b.top[i], point * TOP_CAPACITY, shallow * TOP_ROOTS)
        middle = _evaporated(b.middle[i], point * b.middle_capacity[i], shallow - top)
        bottom = _evaporated(b.bottom[i], point * b.bottom_capacity[i], deep)
        b.top[i] -= top
        b.middle[i] -= middle
        b.bottom[i] -= bottom
        b.evaporation[i] = top + middle + bottom
        b.top_soil_moisture[i] = b.top[i]
        b.soil_moisture[i] = b.top[i] + b.middle[i] + b.bottom[i]


@njit(**_OPTIONS)
def _route(b: Any, lanes: int) -> None:
    """Two equal linear reservoirs in a row."""
    for i in range(lanes):
        release = 2 / (2 + b.travel_days[i])
        passed = release * b.stream[i]
        b.stream[i] -= passed
        b.runoff[i] = release * (b.river[i] + passed)
        b.river[i] += passed - b.runoff[i]


@njit(**_OPTIONS)
def _advance(
    block: Any, rows: Floats, parameters: Floats, state: Floats, weather: Floats,
    first_day: Ints, cell: Ints, change: Floats, days: int, outputs: Ints, sums: Floats,
) -> None:  # fmt: skip
    b, runs, daily = block[0], len(cell), sums.shape[1] > 1
    for first in range(0, runs, LANES):
        used = min(LANES, runs - first)
        lanes = (used + _VECTOR - 1) // _VECTOR * _VECTOR
        for i in range(lanes):
            run = first + min(i, used - 1)  # spare lanes repeat the last run
            for row in range(_FIRST_STATE):
                rows[row, i] = parameters[row, run]
            for row in range(STATE_ROWS):
                rows[_FIRST_STATE + row, i] = state[row, run]
            b.falling[i] = b.temperature[i] = 1.0  # and get this weather
        for day in range(days):
            for i in range(used):
                own = np.uint64(first + i)  # unsigned, so that no index is tested for wrapping
                place, when = np.uint64(cell[own]), np.uint64(first_day[own] + day)
                b.falling[i] = weather[place, when, 0] * change[0, own] + change[3, own]
                b.temperature[i] = weather[place, when, 1] + change[1, own]
                b.demand[i] = weather[place, when, 2] * change[2, own]
            for i in range(used, lanes):
                b.demand[i] = 1.0
            _snow(b, lanes)
            _infiltrate(b, lanes)
            _drain(b, lanes)
            _evaporate(b, lanes)
            _route(b, lanes)
            for number, output in enumerate(outputs):
                into, values = sums[number, day * daily, first:], rows[_FIRST_OUTPUT + output]
                for i in range(used):
                    into[i] += values[i]
        for row in range(STATE_ROWS):
            for i in range(used):
                state[row, first + i] = rows[_FIRST_STATE + row, i]


def advance(
    parameters: Floats,
    state: Floats,
    weather: Floats,
    first_day: Ints,
    cell: Ints,
    days: int,
    outputs: tuple[str, ...] = (),
    *,
    change: Floats | None = None,
    daily: bool = True,
) -> Floats:
    """Move ``state`` on, in place. Gives outputs x days x runs, or one sum for all the days.

    ``parameters`` and ``state`` have a column for each run. ``weather`` is cells x days x
    (precipitation, temperature, potential evaporation), and each run reads its ``cell`` from its
    ``first_day``. The rows of ``change`` multiply precipitation, add to temperature, multiply
    potential evaporation and add to precipitation.
    """
    if first_day.min() < 0 or first_day.max() + days > weather.shape[1]:
        raise IndexError("a run reads past the weather")  # compiled code would not notice
    if change is None:
        change = np.repeat([[1.0], [0.0], [1.0], [0.0]], len(cell), axis=1)
    block = np.zeros(1, _BLOCK)
    sums = np.zeros((len(outputs), days if daily else 1, len(cell)))
    _advance(
        block,
        block.view(np.float64).reshape(-1, LANES),
        np.ascontiguousarray(parameters),
        state,
        weather,
        first_day,
        cell,
        change,
        days,
        np.array([OUTPUTS.index(name) for name in outputs], np.int64),
        sums,
    )
    return sums
