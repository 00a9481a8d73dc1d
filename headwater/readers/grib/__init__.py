"""GRIB: `messages` indexes a file, and `fields` makes a dataset of them."""
