"""Values that wait on disk, so that a dataset outlives its files without filling memory."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from headwater.arrays import Floats
from headwater.data.dataset import Dataset, Variable

_BLOCK_VALUES = 2**21
_FILE = "values"
Places = dict[str, tuple[int, str]]  # where each variable starts in the file, and its type


class Scratch:
    """A temporary folder that lasts as long as anything refers to it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="headwater-"))
        self.remove = weakref.finalize(self, _remove, self.path, os.getpid())


def _remove(path: Path, owner: int) -> None:
    if owner == os.getpid():  # and not a fork of it
        shutil.rmtree(path, ignore_errors=True)


def write_values(
    dataset: Dataset, folder: Path, progress: Callable[[], None] = lambda: None
) -> Places:
    count, length = len(dataset.periods), max(_BLOCK_VALUES // dataset.row_size, 1)
    places = {}
    with (folder / _FILE).open("ab") as file:
        for name, variable in dataset.variables.items():
            offset, kind = file.tell(), ""
            for first in range(0, count, length):
                values = variable.read(slice(first, min(first + length, count)))
                kind = kind or values.dtype.str
                file.write(np.ascontiguousarray(values, kind).data)
                progress()
            places[name] = offset, kind
    return places


def read_from(scratch: Scratch, places: Places, dataset: Dataset) -> Dataset:
    """``dataset``, reading what `write_values` put in the scratch folder."""
    row_shape, count = dataset.row_shape, len(dataset.periods)

    def moved(variable: Variable, offset: int, kind: str) -> Variable:
        row = np.dtype((kind, row_shape))

        def read(rows: slice) -> Floats:
            first, stop, _ = rows.indices(count)
            start = offset + int(first) * row.itemsize
            # Naming the scratch here keeps it for as long as the values can be read.
            return np.fromfile(scratch.path / _FILE, row, max(stop - first, 0), offset=start)

        return replace(variable, read=read)

    variables = {name: moved(each, *places[name]) for name, each in dataset.variables.items()}
    return replace(dataset, variables=variables)
