"""The land model's parameters, with the range over which calibration searches each."""

from typing import NamedTuple

import numpy as np

from headwater.arrays import Floats


class Parameter(NamedTuple):
    default: float
    low: float
    high: float
    units: str | None
    meaning: str


PARAMETERS = {
    "catch_factor": Parameter(1, 0.7, 1.5, None, "Multiplies the water that falls"),
    "relief": Parameter(500, 0, 3000, "m", "Range of elevation that the snow bands span"),
    "snow_threshold": Parameter(1, -2, 4, "degC", "Half falls as snow at this temperature"),
    "melt_threshold": Parameter(0, -3, 3, "degC", "Snow melts above this temperature"),
    "melt_factor": Parameter(2, 0.2, 8, None, "Melt in mm a degree-day, with no sun"),
    "melt_by_sun": Parameter(0.4, 0, 2, None, "Added to it by each mm of potential evaporation"),
    "pack_memory": Parameter(0.5, 0, 0.98, None, "Share of the pack's cold that lasts a day"),
    "full_cover": Parameter(50, 5, 1000, "mm", "Snow water that covers half a band"),
    "infiltration": Parameter(0.2, 0.005, 3, None, "Shape of the infiltration curve (b_infilt)"),
    "middle_capacity": Parameter(200, 20, 1000, "mm", "Water that the middle layer can hold"),
    "bottom_capacity": Parameter(400, 30, 1500, "mm", "Water that the bottom layer can hold"),
    "conductivity": Parameter(200, 2, 20000, "mm/day", "Drainage when saturated (Ksat)"),
    "baseflow_max": Parameter(10, 0.5, 100, "mm/day", "Baseflow when saturated (Dsmax)"),
    "baseflow_share": Parameter(0.05, 0.001, 1, None, "Its share at the bend (Ds), over Ws"),
    "baseflow_bend": Parameter(0.7, 0.1, 0.95, None, "Wetness where it steepens (Ws)"),
    "demand_factor": Parameter(1, 0.5, 2, None, "Multiplies potential evaporation"),
    "stress_point": Parameter(0.6, 0.2, 1, None, "Wetness below which evaporation is limited"),
    "deep_roots": Parameter(0.2, 0, 0.7, None, "Share of the roots in the bottom layer"),
    "travel_days": Parameter(1, 0.05, 12, None, "Mean days from the hillside to the gauge"),
}
DEFAULTS = np.array([each.default for each in PARAMETERS.values()], float)
_LOW, _HIGH = np.array([(each.low, each.high) for each in PARAMETERS.values()]).T[..., None]
_BY_RATIO = _LOW > 0


def within_ranges(shares: Floats) -> Floats:
    """Points of the unit cube, parameters x sets, as values. Positive ones are spaced by ratio."""
    by_ratio = _LOW * (_HIGH / np.where(_BY_RATIO, _LOW, 1)) ** shares
    return np.where(_BY_RATIO, by_ratio, _LOW + (_HIGH - _LOW) * shares)


def out_of_range(name: str, values: Floats) -> str | None:
    """Why ``values`` cannot be used, if any cannot."""
    low, high = PARAMETERS[name].low, PARAMETERS[name].high
    wrong = (values < low * (1 - 1e-6 * np.sign(low))) | (values > high * (1 + 1e-6))
    return (
        f"{name} must lie from {low} to {high}, not {values[wrong][0]:g}" if wrong.any() else None
    )
