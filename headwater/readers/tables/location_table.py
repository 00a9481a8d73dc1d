"""Tables that give locations their areas, names and coordinates."""

from collections.abc import Mapping

import numpy as np

from headwater.arrays import Ints
from headwater.data.locations import Points
from headwater.errors import InputError, some
from headwater.readers.context import Context
from headwater.readers.tables.cells import ID_HEADINGS, Cells
from headwater.readers.tables.headings import attribute_columns, metric_factor
from headwater.readers.tables.numbers import decimal_mark, numbers


def read_attributes(
    cells: Cells, columns: Mapping[str, str], decimal: str, context: Context
) -> dict[str, np.ndarray]:
    """What ``columns``, by role, say in each row."""
    known: dict[str, np.ndarray] = {}
    for role, heading in columns.items():
        if role == "name":
            codes, names = cells.labels(heading)
            known[role] = np.array([name[:200] for name in names], object)[codes]
        elif (values := numbers(cells, heading, decimal, context)) is None:
            raise InputError(f"The column {heading!r} must hold numbers.", field="locations")
        else:
            known[role] = values * metric_factor(role, heading)
    return known


def described(locations: Points, cells: Cells, context: Context) -> Points:
    """``locations``, with what a table knows of them."""
    columns = attribute_columns(cells)
    if not columns:
        raise InputError(
            "A table of locations needs a column called area, name, lat, lon or elevation. Its "
            f"headings are: {some(cells.columns)}.",
            field="locations",
        )
    numeric = [heading for role, heading in columns.items() if role != "name"]
    known = read_attributes(cells, columns, decimal_mark(cells, numeric, context), context)
    named = cells.column(*ID_HEADINGS)
    heading = named or next(iter(cells.columns))
    codes, ids = cells.labels(heading)
    if named or (heading not in numeric and len(ids) > len(cells) / 2):
        rows = _first_rows(cells, heading, codes, known)
        table = Points.of(ids, **{role: values[rows] for role, values in known.items()})
        if (locations.positions_in(table) < 0).all():
            raise InputError(
                f"The table of locations has the ids {some(table.ids, 4)}, and none of them is "
                f"among the dataset's: {some(locations.ids, 4)}.",
                field="locations",
            )
        return locations.described_by(table)
    if len(cells) != len(locations):
        raise InputError(
            f"The table of locations has no column of ids, so it needs one row for each of the "
            f"dataset's {len(locations):,} locations, in order. It has {len(cells):,}.",
            field="locations",
        )
    context.note("The table of locations has no ids, so its rows were matched by position.")
    return locations.described_by(Points.of(locations.ids, **known))


def _first_rows(cells: Cells, heading: str, codes: Ints, known: dict[str, np.ndarray]) -> Ints:
    """The first row of each id. An id may repeat only with the same values."""
    rows = np.unique(codes, return_index=True)[1]
    for values in known.values():
        first = values[rows][codes]
        if (differ := (first != values) & (values == values)).any():
            raise cells.fault(heading, int(differ.argmax()), "repeats an id, with other values.")
    return rows
