"""Read a variable period by period, unpacking each chunk once however the file is laid out."""

import tempfile
import weakref
from itertools import product
from math import prod
from typing import IO

import numpy as np
import xarray as xr

from headwater.arrays import Floats, Ints
from headwater.errors import InputError

_SLAB_VALUES = 2**24  # the most that is kept in memory between reads
_TILE_VALUES = 2**22
_LONG_RUN = 1024  # values in a row on disk, past which seeking costs little


class SlabCache:
    """The slab that was last read. One serves all of a file's variables, to bound memory."""

    owner: object = None
    first = 0
    values: Floats = np.empty(0)

    def clear(self) -> None:
        self.owner, self.values = None, np.empty(0)


class TimeMajor:
    """The values of ``variable`` with its dimensions in the order of ``layout``, time first."""

    def __init__(
        self, name: str, variable: xr.Variable, layout: list[str], cache: SlabCache
    ) -> None:
        self._name, self._variable, self._layout, self._cache = name, variable, layout, cache
        self._shape = [variable.sizes[dimension] for dimension in layout]
        self._dtype = np.result_type(variable.dtype, np.float32).newbyteorder("=")
        self._chunks = self._chunk_shape()
        self._copy: IO[bytes] | None = None
        self._tiles: list[tuple[tuple[slice, ...], int]] = []

    def fetch(self, positions: Ints) -> Floats:
        ordered = np.unique(positions)
        runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
        parts = [self._rows(int(run[0]), int(run[-1]) + 1) for run in runs]
        values = parts[0] if len(parts) == 1 else np.concatenate(parts)
        in_order = np.array_equal(ordered, positions)
        return values if in_order else values[np.searchsorted(ordered, positions)]

    def _chunk_shape(self) -> list[int]:
        variable, time = self._variable, self._layout[0]
        if chunks := variable.encoding.get("preferred_chunks"):
            return [min(chunks.get(name, 1), variable.sizes[name]) for name in self._layout]
        # Without chunks, a file with time last is in effect chunked by location.
        position = variable.dims.index(time)
        scattered = prod(variable.shape[:position]) > 1 and "source" in variable.encoding
        if scattered and prod(variable.shape[position + 1 :]) < _LONG_RUN:
            whole = variable.dims[position:]
            return [variable.sizes[name] if name in whole else 1 for name in self._layout]
        return [1] * len(self._layout)

    def _rows(self, first: int, stop: int) -> Floats:
        depth, cache = self._chunks[0], self._cache
        if depth == 1:
            return self._load((slice(first, stop),))
        if depth * prod(self._shape[1:]) > _SLAB_VALUES:
            return self._from_copy(first, stop)
        parts = []
        for top in range(first - first % depth, stop, depth):
            if cache.owner is not self or cache.first != top:
                cache.clear()  # free the last before the next
                cache.values, cache.first = self._load((slice(top, top + depth),)), top
                cache.owner = self
            parts.append(cache.values[max(first - top, 0) : stop - top])
        return np.concatenate(parts)

    def _load(self, where: tuple[slice, ...]) -> Floats:
        try:
            part = self._variable.isel(dict(zip(self._layout, where, strict=False))).compute()
            return np.asarray(part.transpose(*self._layout).to_numpy(), self._dtype)
        except (OSError, RuntimeError, ValueError, TypeError) as error:
            raise InputError(f"The file is damaged: {self._name} cannot be read.") from error

    def _from_copy(self, first: int, stop: int) -> Floats:
        """Chunks that are long in time are copied once, tile by tile, to a scratch file."""
        self._copy = copy = self._copy or self._make_copy()
        values = np.empty((stop - first, *self._shape[1:]), self._dtype)
        for (rows, *others), offset in self._tiles:
            top, bottom = max(first, rows.start), min(stop, rows.stop)
            if top < bottom:
                target = values[(slice(top - first, bottom - first), *others)]
                copy.seek(offset + (top - rows.start) * target[0].nbytes)
                target[...] = np.frombuffer(copy.read(target.nbytes), self._dtype).reshape(
                    target.shape
                )
        return values

    def _make_copy(self) -> IO[bytes]:
        tile = list(self._chunks)
        for name in reversed(self._variable.dims):
            axis = self._layout.index(str(name))
            tile[axis] = min(tile[axis] * max(_TILE_VALUES // prod(tile), 1), self._shape[axis])
        cuts = [
            [slice(first, min(first + length, size)) for first in range(0, size, length)]
            for size, length in zip(self._shape, tile, strict=True)
        ]
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as this object)
        weakref.finalize(self, copy.close)
        self._tiles = []
        for where in product(*cuts):
            self._tiles.append((where, copy.tell()))
            copy.write(np.ascontiguousarray(self._load(where)).data)
        return copy
