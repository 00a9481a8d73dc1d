"""`netcdf` opens a file safely, and `conventions` makes a dataset of any xarray object."""
