"""Small made-up datasets and polygons."""

import numpy as np

from headwater.data.dataset import Dataset, Variable
from headwater.data.locations import Grid, Points
from headwater.data.periods import Periods


def months(first, count):
    return Periods("month", (np.datetime64(first, "M") + np.arange(count)).astype("M8[D]"))


def stations(values, ids="a", first="2020-01", name="snow", units="mm", **more):
    values = np.array(values, float)
    values = values.reshape(len(values), -1) if values.ndim < 3 else values
    places = Points.of(ids.split())
    return Dataset(months(first, len(values)), places, {name: Variable.of(values, units)}, **more)


def field(values, latitudes, longitudes, first="2020-01"):
    grid = Grid(np.array(latitudes, float), np.array(longitudes, float))
    values = np.array(values, float).reshape(-1, len(grid))
    return Dataset(months(first, len(values)), grid, {"snow": Variable.of(values, "mm")})


def values_of(dataset, name=None):
    return dataset.variables[dataset.variable_name(name)].read(slice(None))


def ring(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def polygons(**rings):
    features = [
        {
            "type": "Feature",
            "properties": {"id": label, "name": label.title()},
            "geometry": {"type": "Polygon", "coordinates": [each]},
        }
        for label, each in rings.items()
    ]
    return {"type": "FeatureCollection", "features": features}
