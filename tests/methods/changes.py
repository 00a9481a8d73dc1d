"""Ways to change a world's datasets, none of which knows which world it is."""

from dataclasses import replace

import numpy as np
import pandas as pd

# Each unit's stand-in, with the factor and the offset that lead to it.
OTHER_UNITS = {
    "mm": ("inches", 1 / 25.4, 0),
    "m": ("mm", 1000, 0),
    "mm/day": ("inches/day", 1 / 25.4, 0),
    "degC": ("degF", 1.8, 32),
    "K": ("degC", 1, -273.15),
    "Pa": ("hPa", 0.01, 0),
    "%": ("%", 1, 0),
}
_PLACES = ("lat", "lon", "station", "basin")


def published(dataset):
    """The day on which each run or period comes out, worked out here and not by the product."""
    latency = pd.Timedelta(days=dataset.attrs.get("latency_days", 0))
    if "init" in dataset.dims:
        return dataset["init"] + latency
    time = dataset.indexes["time"]
    step = pd.offsets.MonthBegin() if (time.day == 1).all() else pd.offsets.Day()
    return dataset["time"].copy(data=time + step + latency)


def redrawn(values, late, rng, holes):
    """Where ``late``, values from any time and place. Land and dry days get some too."""
    drawn = rng.choice(values.data[np.isfinite(values.data)], values.shape)
    drawn[rng.random(values.shape) < holes] = np.nan
    return values.where(~late, drawn)


def in_other_units_and_order(dataset):
    def converted(values):
        units, factor, offset = OTHER_UNITS[values.attrs["units"]]
        return (values.astype(float) * factor + offset).assign_attrs(units=units)

    other = dataset.assign({name: converted(each) for name, each in dataset.data_vars.items()})
    if "lon" in other.dims:  # from 0..360 to -180..180, or back
        turn = 360 if (other.lon < 0).any() else -360 * (other.lon > 180)
        other = other.assign_coords(lon=other.lon + turn).sortby("lon")
    backwards = {axis: slice(None, None, -1) for axis in _PLACES if axis in other.dims}
    return other.isel(backwards).transpose(*reversed(list(other.dims)))


def shuffled(dataset, name, seed):
    """One of the product's own datasets, in which each date's values change years, at each place
    apart. Only the annual cycle is left to foresee."""
    rng, variable = np.random.default_rng(seed), dataset.variables[name]
    values = variable.read(slice(None)).copy()
    dates = pd.Series(pd.DatetimeIndex(dataset.periods.start).strftime("%m-%d"))
    for rows in dates.groupby(dates).indices.values():
        rows = rows[np.isfinite(values[rows]).any(axis=1)]
        values[rows] = rng.permuted(values[rows], axis=0)
    mixed = replace(variable, read=values.__getitem__)
    return replace(dataset, variables={**dataset.variables, name: mixed})
