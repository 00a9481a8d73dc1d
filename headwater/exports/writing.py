"""Write an export in any format."""

from collections.abc import Callable
from datetime import date
from typing import Annotated

from pydantic import Field

from headwater.errors import InputError
from headwater.exports.cpt import write_cpt
from headwater.exports.fews import write_fews
from headwater.exports.formats import ExportFormat
from headwater.exports.netcdf import write_netcdf
from headwater.exports.rows import write_csv, write_geojson
from headwater.exports.table import Export
from headwater.spec.base import Label, OneOrMore, Spec

MAX_WORDY_VALUES = 5_000_000  # in GeoJSON or FEWS, which spend 40 to 100 bytes on each
_WRITERS: dict[ExportFormat, Callable[[Export], bytes]] = {
    "csv": write_csv,
    "netcdf": write_netcdf,
    "geojson": write_geojson,
    "fews": write_fews,
    "cpt": write_cpt,
}


class ExportOptions(Spec):
    format: ExportFormat = "csv"
    units: Label | None = None
    """Such as `inches`, `mm`, `degF`, `degC`, `kaf` or `m3`; or `us` or `metric`."""
    location: Annotated[list[Label], OneOrMore] = Field([], max_length=1000)
    """Only these."""
    figure: Annotated[list[Label], OneOrMore] = Field([], max_length=100)
    """Only these columns, or `terciles`. CPT holds one, which by default is `mean`."""


class HindcastOptions(ExportOptions):
    start: date | None = None
    """The first issue date to keep."""
    end: date | None = None
    """The last issue date to keep."""
    issue: Label | None = None
    """Only this day of issue, as MM-DD, where the model has several."""


def write(export: Export, options: ExportOptions) -> bytes:
    figures = options.figure or (["mean"] if options.format == "cpt" else [])
    cases = options.model_dump(include={"start", "end", "issue"})
    export = export.in_units(options.units).only(options.location, figures, **cases)
    count = len(export.rows) * len(export.figures)
    if options.format in ("geojson", "fews") and count > MAX_WORDY_VALUES:
        raise InputError(
            f"That is {count:,} values, and the limit in this format is {MAX_WORDY_VALUES:,}. "
            "Choose fewer with `figure`, `location`, `start` or `end`, or use NetCDF.",
            field="format",
        )
    return _WRITERS[options.format](export)
