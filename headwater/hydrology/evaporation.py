"""Potential evaporation from temperature and latitude."""

import numpy as np

from headwater.arrays import Days, Floats

_SOLAR_CONSTANT = 118.08  # MJ/m² a day
_LATENT_HEAT = 2.45  # MJ/kg
_LEAST_WARMTH = 1.0  # degrees: keeps a ratio of two frozen months near 1


def oudin(days: Days, temperature: Floats, latitude: Floats) -> Floats:
    """Oudin's formula in mm a day, with the sunlight above the air. ``temperature`` is days x
    places, in degC."""
    turn = 2 * np.pi * np.arange(1, 367)[:, None] / 365
    north, sun = np.radians(latitude), 0.409 * np.sin(turn - 1.39)
    sunset = np.arccos(np.clip(-np.tan(north) * np.tan(sun), -1, 1))
    height = sunset * np.sin(north) * np.sin(sun) + np.cos(north) * np.cos(sun) * np.sin(sunset)
    sunlight = _SOLAR_CONSTANT / np.pi * (1 + 0.033 * np.cos(turn)) * height
    by_degree = (sunlight / _LATENT_HEAT / 100).astype(temperature.dtype)
    demand = _warmth(temperature)
    demand *= by_degree[(days - days.astype("M8[Y]")).astype(int)]
    return demand


def ratio_for_warming(before: Floats, after: Floats) -> Floats:
    """How the same formula changes a month's evaporation when its temperature changes."""
    return (_warmth(after) + _LEAST_WARMTH) / (_warmth(before) + _LEAST_WARMTH)


def _warmth(temperature: Floats) -> Floats:
    return np.maximum(temperature + 5, 0)
