"""Read files as a dataset, whatever their format."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from headwater.data.dataset import Dataset
from headwater.data.locations import Points
from headwater.errors import InputError, some
from headwater.readers.isolation import describe_apart, read_apart
from headwater.spec.base import parse
from headwater.spec.reading import ReadOptions

File = str | PathLike[str]


def read(files: File | Sequence[File], *, locations: File | None = None, **options: Any) -> Dataset:
    """Read one file, or several as one dataset.

    ``locations`` is a table of areas, names and coordinates. For ``options`` see `ReadOptions`.
    The result's ``origin`` says how the files were understood.
    """
    settings = parse(ReadOptions, options)
    dataset = read_apart(existing_paths(files), settings)
    return dataset if locations is None else with_locations(dataset, Path(locations))


def with_locations(dataset: Dataset, table_path: Path) -> Dataset:
    """The dataset, with the areas, names and coordinates that a table gives its locations."""
    if not isinstance(dataset.locations, Points):
        raise InputError("A grid takes no table of locations: its cells' areas are known.")
    locations, notes = describe_apart(dataset.locations, existing_paths(table_path)[0])
    origin = dataset.origin and replace(dataset.origin, notes=(*dataset.origin.notes, *notes))
    return replace(dataset, locations=locations, origin=origin)


def existing_paths(files: File | Sequence[File]) -> list[Path]:
    listed = [files] if isinstance(files, str | PathLike) else files
    paths = [Path(file).expanduser() for file in listed]
    if (absent := [path for path in paths if not path.is_file()]) or not paths:
        raise InputError(f"There is no file {some(absent)}." if paths else "No file was given.")
    return paths
