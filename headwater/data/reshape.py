"""Cut a dataset to a region, and average a grid over larger areas."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from headwater.arrays import Floats
from headwater.data.dataset import Dataset
from headwater.data.frame import relocate
from headwater.data.locations import Grid, Locations
from headwater.errors import InputError, some
from headwater.spec.base import parse
from headwater.spec.entry import Shape
from headwater.spec.region import Region

_ROUNDING = 1e-6


def cut(dataset: Dataset, region: Region | dict[str, float]) -> Dataset:
    """The locations inside ``region``. A grid stays a grid."""
    region, places = parse(Region, region), dataset.locations
    if (unplaced := np.isnan(places.latitude + places.longitude)).any():
        raise InputError(
            "Cutting to a region needs every location's coordinates, and these have none: "
            f"{some(places.ids[unplaced])}. Send a table of locations."
        )
    inside = region.holds(places.latitude, places.longitude)
    if not inside.any():
        raise InputError(f"No location lies in the region: {region}.", field="south")
    if inside.all():
        return dataset
    (columns,) = np.nonzero(inside)
    kept: Locations
    if isinstance(places, Grid):
        cells = inside.reshape(len(places.latitudes), -1)
        kept = Grid(places.latitudes[cells.any(axis=1)], places.longitudes[cells.any(axis=0)])
    else:
        kept = places.take(columns)
    return relocate(dataset, kept, lambda values: values.take(columns, axis=-1))


def require_grid(dataset: Dataset, field: str) -> Grid:
    if not isinstance(dataset.locations, Grid):
        raise InputError(f"`{field}` needs a grid, and this is a list of locations.", field=field)
    return dataset.locations


def cell_edges(grid: Grid) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
    """The south and north edge of each row, and the west and east edge of each column."""
    heights, widths = grid.spacing
    south, north = (np.clip(grid.latitudes + side * heights / 2, -90, 90) for side in (-1, 1))
    return (south, north), (grid.longitudes - widths / 2, grid.longitudes + widths / 2)


def coarsen(dataset: Dataset, degrees: float, min_coverage: float = 0.5) -> Dataset:
    """Area means over boxes whose edges are multiples of ``degrees``.

    A cell counts in a box by the area that they share. Boxes that lie mostly beyond an edge of the
    grid are left out.
    """
    parse(Shape, {"coarsen_degrees": degrees, "min_coverage": min_coverage})
    grid = require_grid(dataset, "coarsen_degrees")
    if degrees < max(np.median(sizes) for sizes in grid.spacing) * (1 - 1e-3):
        raise InputError(f"{degrees:g}° is finer than {grid}.", field="coarsen_degrees")
    rows, (west, east) = cell_edges(grid)
    reach = int(np.ceil(90 / degrees - _ROUNDING))
    parallels = np.clip(np.arange(-reach, reach + 1) * degrees, -90, 90)
    meridians = np.arange(round(360 / degrees) + 1) * degrees
    latitudes, by_row = _boxes(
        parallels, [rows], lambda latitude: np.asarray(np.sin(np.radians(latitude)))
    )
    longitudes, by_column = _boxes(
        meridians, [(west + turn, east + turn) for turn in (-360, 0, 360)], np.radians
    )
    weights = sparse.kron(by_row, by_column, "csr")
    return area_means(
        dataset, Grid(latitudes, longitudes), weights, min_coverage * weights.sum(axis=1)
    )


def _boxes(
    edges: Floats, cells: list[tuple[Floats, Floats]], measure: Callable[[Floats], Floats]
) -> tuple[Floats, Any]:
    """Along one axis: the centres of the boxes kept, and what each shares with each cell."""
    low, high = edges[:-1, None], edges[1:, None]
    shared = sum(
        measure(np.clip(end, low, high)) - measure(np.clip(start, low, high))
        for start, end in cells
    )
    kept = np.sum(shared, axis=1) >= (0.5 - _ROUNDING) * np.diff(measure(edges))
    if not kept.any():
        raise InputError("The grid fills less than half of a box.", field="coarsen_degrees")
    return np.round((low + high)[kept, 0] / 2, 4), sparse.csr_array(np.asarray(shared)[kept])


def area_means(dataset: Dataset, areas: Locations, weights: Any, needed: Floats) -> Dataset:
    """Means by a sparse matrix of areas x cells. One with under ``needed`` weight is missing."""
    used = np.unique(weights.indices)
    weights = weights[:, used]

    def move(values: Floats) -> Floats:
        cells = values.reshape(-1, values.shape[-1]).T[used]
        present = ~np.isnan(cells)
        covered = (weights @ present).T
        means = (weights @ np.where(present, cells, 0)).T / np.where(
            covered >= needed * (1 - _ROUNDING), covered, np.nan
        )
        return np.asarray(means.reshape(*values.shape[:-1], -1), values.dtype)

    return relocate(dataset, areas, move)
