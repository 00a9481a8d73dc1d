"""Refuse JSON that would be costly to parse, by counting its punctuation."""

import numpy as np

from headwater.errors import InputError

MAX_JSON_DEPTH = 32
MAX_JSON_FIELDS = 50_000
MAX_JSON_LISTS = 100_000
MAX_OUTLINE_POINTS = 1_000_000  # GeoJSON spends a list on each
MAX_JSON_VALUES = 5_000_000
_NOT_PUNCTUATION = bytes(set(range(256)) - set(b'"[]{},:'))
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"[{")], _STEPS[list(b"]}")] = 1, -1


def require_modest_json(body: bytes, most_lists: int = MAX_JSON_LISTS) -> None:
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_PUNCTUATION), np.uint8)
    marks = marks[~np.logical_xor.accumulate(marks == ord('"'))]  # those outside strings
    steps = _STEPS[marks]
    for found, most, what in (
        # A byte is enough, since a depth passes the limit long before it overflows.
        (np.cumsum(steps, dtype=np.int8).max(initial=0), MAX_JSON_DEPTH, "levels of nesting"),
        (np.count_nonzero(marks == ord(":")), MAX_JSON_FIELDS, "named fields"),
        (np.count_nonzero(steps == 1), most_lists, "lists and objects"),
        (np.count_nonzero(marks == ord(",")) + 1, MAX_JSON_VALUES, "values"),
    ):
        if found > most:
            raise InputError(f"The JSON passes the limit of {most:,} {what}.", field="body")
