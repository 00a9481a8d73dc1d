"""The formats' names. The command line reads these, so nothing heavy is imported."""

from pathlib import Path
from typing import Literal

from headwater.errors import InputError

ExportFormat = Literal["csv", "netcdf", "geojson", "fews", "cpt"]

SUFFIXES: dict[ExportFormat, str] = {
    "csv": ".csv", "netcdf": ".nc", "geojson": ".geojson", "fews": ".xml", "cpt": ".tsv",
}  # fmt: skip
MEDIA_TYPES: dict[ExportFormat, str] = {
    "csv": "text/csv",
    "netcdf": "application/x-netcdf",
    "geojson": "application/geo+json",
    "fews": "application/xml",
    "cpt": "text/tab-separated-values",
}


def format_of(path: Path) -> ExportFormat:
    for format, suffix in SUFFIXES.items():
        if path.suffix.lower() == suffix:
            return format
    endings = ", ".join(SUFFIXES.values())
    raise InputError(f"Name a format, or end the file's name in one of {endings}.", field="format")
