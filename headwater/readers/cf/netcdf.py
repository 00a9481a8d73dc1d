"""NetCDF 3 and 4 files."""

from math import prod
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from headwater.data.dataset import Dataset
from headwater.errors import InputError
from headwater.limits import MAX_CHUNK_BYTES, MAX_LOCATIONS
from headwater.readers.cf.conventions import from_xarray
from headwater.readers.cf.netcdf_classic import declared_size
from headwater.readers.cf.slabs import SlabCache
from headwater.readers.context import Context, check_unpacked

# What the C libraries, and xarray above them, raise for a damaged file.
_DAMAGE = (OSError, RuntimeError, ValueError, TypeError, LookupError, AttributeError)
# A process reads one dataset at a time, so its files share what they hold in memory.
_slabs = SlabCache()
_open: list[xr.Dataset] = []


def close_all() -> None:
    _slabs.clear()
    while _open:
        _open.pop().close()


def read_netcdf(path: Path, context: Context) -> Dataset:
    # The NetCDF library reads the lost end of a classic file as zeros, without complaint.
    expected, found = declared_size(path), path.stat().st_size
    if expected is not None and found < expected:
        raise InputError(f"The NetCDF file is truncated: it has {found:,} of {expected:,} bytes.")
    try:
        if expected is None:
            _vet_hdf5(path)
        netCDF4.set_chunk_cache(2**20)  # `slabs` reads whole chunks, so a cache only holds memory
        raw = xr.open_dataset(path, engine="netcdf4", decode_cf=False, cache=False)
        _open.append(raw)
        for variable in raw.variables.values():
            _declare_fill(variable)
        source = xr.decode_cf(raw, decode_times=False, decode_timedelta=False)
        return from_xarray(source, context, _slabs)
    except InputError:
        raise
    except _DAMAGE as error:
        reason = str(getattr(error, "strerror", None) or error).replace(str(path), "it")[:200]
        raise InputError(f"The NetCDF file is truncated or damaged ({reason}).") from error


def _vet_hdf5(path: Path) -> None:
    """Refuse what the NetCDF library would follow or unpack without asking."""
    import h5py

    with h5py.File(path, "r") as file:
        links: dict[str, object] = {}
        file.visititems_links(links.__setitem__)
        hard = [name for name, link in links.items() if isinstance(link, h5py.HardLink)]
        arrays = [file[name] for name in hard if isinstance(file[name], h5py.Dataset)]
        if any(isinstance(link, h5py.ExternalLink) for link in links.values()) or any(
            array.external or array.is_virtual for array in arrays
        ):
            raise InputError("The file refers to other files. Save it with its own values.")
        groups = [file.id, *(file[name].id for name in hard if isinstance(file[name], h5py.Group))]
        if len(hard) < len(links) or len(set(groups)) < len(groups):  # it would follow a loop
            raise InputError("The file has HDF5 links, which NetCDF does not allow.")
        declared = sum(prod(array.shape or ()) * array.dtype.itemsize for array in arrays)
        check_unpacked(declared, path.stat().st_size)
        for array in arrays:
            if max(array.shape or (0,)) > MAX_LOCATIONS:
                raise InputError(f"{array.name} has an axis of over {MAX_LOCATIONS:,} entries.")
            if prod(array.chunks or ()) * array.dtype.itemsize > MAX_CHUNK_BYTES:
                raise InputError(
                    f"{array.name} is stored in chunks of over {MAX_CHUNK_BYTES // 2**20} MB. "
                    "Save it with smaller chunks, as `nccopy -c` does."
                )


def _declare_fill(variable: xr.Variable) -> None:
    """Make the codes for a missing value match the values, as xarray compares them exactly."""
    attributes, kind = variable.attrs, variable.dtype.kind
    if kind == "f" and "missing_value" in attributes:
        attributes["missing_value"] = np.asarray(attributes["missing_value"], variable.dtype)[()]
    elif "_FillValue" not in attributes and (kind == "f" or "scale_factor" in attributes):
        # What was never written holds the format's default.
        default = netCDF4.default_fillvals[variable.dtype.str[1:]]
        if variable.dtype.itemsize > 1 and "missing_value" not in attributes:
            attributes["_FillValue"] = variable.dtype.type(default)
