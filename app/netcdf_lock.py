"""The NetCDF and HDF5 libraries are not safe to call from two threads at once."""

from threading import Lock

NETCDF_LOCK = Lock()
