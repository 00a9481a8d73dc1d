"""Score many cases in one call, by laying them end to end as if they were more locations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from itertools import groupby, islice
from typing import Any

import numpy as np

from headwater.arrays import Floats
from headwater.distribution import Distribution
from headwater.methods.base import Event

_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Trial:
    """A forecast and all that it is judged by. Every array starts with the location axis."""

    forecast: Distribution
    observed: Floats
    climatology: Distribution
    past_totals: Distribution  # which set the tercile edges
    event: Event | None
    baselines: dict[str, Distribution]


def batches(trials: Iterable[Trial], locations: int) -> Iterator[Trial]:
    for _, alike in groupby(trials, _form):
        while some := list(islice(alike, max(_ROWS_AT_ONCE // locations, 1))):
            yield _joined(some) if len(some) > 1 else some[0]


def _form(value: Any) -> Any:
    """Everything but the arrays' contents."""
    if is_dataclass(value):
        return type(value), _form(vars(value))
    if isinstance(value, dict):
        return {key: _form(each) for key, each in value.items()}
    return np.ndarray if isinstance(value, np.ndarray) else value


def _joined(values: Sequence[Any]) -> Any:
    first = values[0]
    if is_dataclass(first) and not isinstance(first, type):
        return type(first)(
            *(_joined([getattr(each, field.name) for each in values]) for field in fields(first))
        )
    if isinstance(first, dict):
        return {key: _joined([each[key] for each in values]) for key in first}
    if not isinstance(first, np.ndarray):
        return first
    if first.ndim == 1:
        return np.concatenate(values)
    # Cases may differ in their number of members, and a missing member is NaN.
    joined = np.full((len(values), len(first), max(each.shape[1] for each in values)), np.nan)
    for rows, each in zip(joined, values, strict=True):
        rows[:, : each.shape[1]] = each
    return joined.reshape(-1, joined.shape[2])
