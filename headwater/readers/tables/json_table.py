"""Tables in JSON."""

import json

import numpy as np
import pyarrow as pa

from headwater.errors import InputError
from headwater.limits import MAX_COLUMNS, MAX_TABLE_BYTES
from headwater.readers.context import Context
from headwater.readers.tables.cells import Cells, as_text, under_headings

_MOST_JSON_VALUES = 8_000_000


def json_table(text: str, context: Context) -> Cells:
    """Records, columns, pandas' `split`, GeoJSON features, or a series as Headwater gives it."""
    if text.count(",") > _MOST_JSON_VALUES:  # each takes a hundred bytes of memory
        raise InputError(f"JSON may hold {_MOST_JSON_VALUES:,} values. Use CSV or NetCDF.")
    try:
        lines = [line for line in map(str.strip, text.split("\n")) if line]
        by_line = len(lines) > 1 and all(
            line.startswith("{") and line.endswith("}") for line in lines[:2]
        )
        body = json.loads(f"[{','.join(lines)}]" if by_line else text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The JSON cannot be read: {str(error)[:120]}.") from None
    constants = {}
    if isinstance(body, dict):
        lists = {key: value for key, value in body.items() if isinstance(value, list) and value}
        records = [
            value
            for value in lists.values()
            if isinstance(value[0], dict) and "href" not in value[0]
        ]
        constants = {
            key: value
            for key in ("variable", "location", "units")
            if isinstance(value := body.get(key), str)
        }
        if lists.keys() >= {"columns", "data"}:
            body = [lists["columns"], *lists["data"]]
            if "index" in lists and all(isinstance(row, list) for row in body):
                body = [
                    [label, *row] for label, row in zip(["", *lists["index"]], body, strict=False)
                ]
        elif len(records) == 1:
            body = records[0]
        elif lists and len({len(value) for value in lists.values()}) == 1:
            body = [list(lists), *map(list, zip(*lists.values(), strict=True))]
        elif body and all(isinstance(value, dict) for value in body.values()):
            index = list(dict.fromkeys(label for column in body.values() for label in column))
            _check_size(len(index), len(body))
            body = [
                ["", *body],
                *([label, *(c.get(label) for c in body.values())] for label in index),
            ]
    if isinstance(body, list) and all(isinstance(row, dict) for row in body):
        found = [p if isinstance(p := row.get("properties"), dict) else row for row in body]
        header = list(dict.fromkeys(key for row in found for key in row))
        _check_size(len(found), len(header))
        body = [header, *([row.get(key) for key in header] for row in found)]
    if (
        not isinstance(body, list)
        or len(body) < 2
        or not all(isinstance(row, list) and len(row) == len(body[0]) for row in body)
    ):
        raise InputError(
            "The JSON holds no table. Expected a list of records, or equally long lists."
        )
    try:
        columns = [
            pa.array([as_text(value) for value in column], pa.string())
            for column in zip(*body[1:], strict=True)
        ]
        cells = Cells(
            under_headings([as_text(name).encode().decode() for name in body[0]], columns),
            np.arange(1, len(body)),
        )
        cells = cells.adding(
            **{key: value for key, value in constants.items() if not cells.column(key)}
        )
    except UnicodeError:
        raise InputError("The JSON holds text that is not valid Unicode.") from None
    return cells


def _check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_TABLE_BYTES / 8:
        raise InputError(
            f"The JSON would unfold to {rows:,} rows of {columns:,} cells, which is too many."
        )
