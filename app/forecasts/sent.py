"""Predictor values that come with a request."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from threading import BoundedSemaphore
from typing import Any

import numpy as np
import xarray as xr

from app.forecasts.schemas import ForecastQuery, SentField
from headwater.data.dataset import Dataset
from headwater.data.merge import join
from headwater.errors import InputError
from headwater.issuing import expected_of, predictor_dataset
from headwater.pipeline import Pipeline
from headwater.readers.isolation import read_apart
from headwater.readers.objects import as_dataset
from headwater.spec.base import parse
from headwater.spec.reading import ReadOptions

MAX_SENT_VALUES = 30_000_000
_PARSING = BoundedSemaphore(2)  # each file that is being parsed has a process of its own


def from_fields(pipeline: Pipeline, fields: Sequence[SentField]) -> dict[str, Dataset]:
    parts = defaultdict(list)
    for number, field in enumerate(fields):
        name = predictor_dataset(pipeline, field.dataset)
        parts[name].append(
            as_dataset(_as_array(field, f"fields.{number}"), *expected_of(pipeline, name))
        )
    return {name: _in_memory(join(each)) for name, each in parts.items()}


def from_file(pipeline: Pipeline, path: Path, query: ForecastQuery) -> dict[str, Dataset]:
    name = predictor_dataset(pipeline, query.dataset)
    step, anomaly = expected_of(pipeline, name)
    options = parse(
        ReadOptions,
        query.model_dump(include={"units", "variable", "missing"}) | {"anomaly": anomaly},
    )
    with _PARSING:
        # A lone time stamp cannot show its step, so the stored dataset's is assumed.
        return {name: _in_memory(read_apart([path], options, step, MAX_SENT_VALUES))}


def _as_array(field: SentField, path: str) -> xr.DataArray:
    axes: dict[str, Any] = {"time": np.array(field.time, "M8[s]")}
    if field.latitude and field.longitude and not field.locations:
        axes |= {"latitude": field.latitude, "longitude": field.longitude}
    elif field.latitude or field.longitude:
        raise InputError("Give latitude and longitude, or else locations.", field=path)
    elif field.locations:
        axes["location"] = field.locations
    shape = tuple(len(axis) for axis in axes.values())
    try:
        values = np.array(field.values, float)
    except ValueError:
        raise InputError("The rows of values differ in length.", field=f"{path}.values") from None
    if values.shape != shape:
        raise InputError(
            f"values must have the shape of {' x '.join(axes)}, {shape}, and has {values.shape}.",
            field=f"{path}.values",
            expected=str(shape),
            found=str(values.shape),
        )
    return xr.DataArray(values, axes, tuple(axes), field.variable, {"units": field.units or ""})


def _in_memory(dataset: Dataset) -> Dataset:
    if (size := dataset.size) > MAX_SENT_VALUES:
        raise InputError(
            f"A request may carry {MAX_SENT_VALUES:,} values, and this has {size:,}. Send only the "
            "months needed, or upload the file as a dataset."
        )
    return dataset.in_memory()
