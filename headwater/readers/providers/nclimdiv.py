"""NOAA's nClimDiv files: a line for each place, element and year, with twelve values."""

import re

import numpy as np
import pyarrow as pa

from headwater.errors import InputError
from headwater.readers.context import Context
from headwater.readers.providers.fixed_width import FixedWidth
from headwater.readers.tables.cells import Cells
from headwater.readers.tables.dates import from_parts

_TEMPERATURE = ("degF", (-99.9, -99.99))
_INDEX = ("", (-99.99,))
# Each element has its own codes for a missing value, since -9.99 is a possible temperature.
_ELEMENTS: dict[int, tuple[str, str, tuple[float, ...]]] = {
    1: ("precip", "inches", (-9.99,)),
    2: ("tavg", *_TEMPERATURE), 27: ("tmax", *_TEMPERATURE), 28: ("tmin", *_TEMPERATURE),
    5: ("pdsi", *_INDEX), 6: ("phdi", *_INDEX), 7: ("zndx", *_INDEX), 8: ("pmdi", *_INDEX),
    25: ("hdd", "", (-9999,)), 26: ("cdd", "", (-9999,)),
    **{71 + n: (f"spi{months}", *_INDEX) for n, months in enumerate((1, 2, 3, 6, 9, 12, 24))},
}  # fmt: skip


def nclimdiv(text: str, context: Context) -> Cells:
    key = re.search(r"(?m)^\d{10,11}", text)
    end = len(key[0]) if key else 10  # a county's id has five digits, and a division's four
    table = FixedWidth(text, end + 84, "nClimDiv", trimmed=0)
    codes, element = np.unique(table.whole(end - 6, end - 4, 0, 99), return_inverse=True)
    if strange := set(codes.tolist()) - _ELEMENTS.keys():
        raise InputError(f"nClimDiv has no element {min(strange):02}.")
    values = np.column_stack([table.numbers(first, first + 7) for first in range(end, end + 84, 7)])
    names, units, missing = zip(*(_ELEMENTS[code] for code in codes.tolist()), strict=True)
    for number, its_codes in enumerate(missing):
        values[(element == number)[:, None] & np.isin(values, its_codes)] = np.nan
    # Months that are still to come are no part of the record.
    rows, months = np.nonzero(~np.isnan(values))
    columns = {
        "location": table.texts(0, end - 6).take(rows),
        "date": pa.array(from_parts(table.whole(end - 4, end, 1000, 3000)[rows], months + 1)),
        "variable": pa.array(names).take(element[rows]),
        "value": pa.array(values[rows, months]),
    }
    return Cells(
        columns, table.lines[rows], units=dict(zip(names, units, strict=True)), step="month"
    )
