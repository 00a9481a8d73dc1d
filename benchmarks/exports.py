"""Write a simulated hindcast in each format, beside the library that one would otherwise use."""

from datetime import date, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import fewsxml
import numpy as np
import pandas as pd
import pyogrio.raw
import shapely

from benchmarks._common import cpu_seconds, megabytes
from headwater.exports.formats import SUFFIXES
from headwater.exports.quantity import Quantity
from headwater.exports.table import Export
from headwater.exports.writing import ExportOptions, write

_FIGURES = ["mean", *(f"exceedance_{percent}" for percent in range(5, 100, 5))]


def _simulated(locations: int, cases: int = 200) -> Export:
    rng = np.random.default_rng(0)
    days = [date(2011, 1, 1) + timedelta(14 * case) for case in range(cases)]
    times = pd.DataFrame({"issue_date": days, "target_start": days, "target_end": days})
    places = pd.DataFrame(rng.uniform(30, 50, (locations, 2)), columns=["latitude", "longitude"])
    rows = times.assign(water_year=[day.year for day in days]).merge(
        places.assign(location=[f"S{i}" for i in range(locations)], name=""), "cross"
    )
    rows[_FIGURES] = rng.gamma(2, 20, (len(rows), len(_FIGURES)))
    return Export("hindcast", rows, Quantity("precip", "mm", "sum", False), {"simulated": True})


def _pandas(export: Export, path: Path) -> None:
    export.rows.to_csv(path, index=False)


def _xarray(export: Export, path: Path) -> None:
    rows = export.rows.astype({"issue_date": "M8[s]"}).set_index(["location", "issue_date"])
    rows[_FIGURES].to_xarray().to_netcdf(path)


def _gdal(export: Export, path: Path) -> None:
    rows, fields = export.rows, ["location", *_FIGURES]
    points = shapely.to_wkb(shapely.points(rows["longitude"], rows["latitude"]))
    columns = [rows[name].to_numpy() for name in fields]
    pyogrio.raw.write(path, points, columns, fields, geometry_type="Point", crs="EPSG:4326")


def _fewsxml(export: Export, path: Path) -> None:
    series = []
    for location, rows in export.rows.groupby("location"):
        days = rows["target_end"].astype(str).tolist()
        start, end = (fewsxml.PIDateTime(date=days[i], time="00:00:00") for i in (0, -1))
        for figure in _FIGURES:
            header = fewsxml.PIHeader(
                type="accumulative", locationId=location, parameterId=figure, startDate=start,
                endDate=end,
            )  # fmt: skip
            events = [
                fewsxml.PIEvent(date=day, time="00:00:00", value=value)
                for day, value in zip(days, rows[figure].tolist(), strict=True)
            ]
            series.append(fewsxml.PISeries(header=header, event=events))
    fewsxml.write(fewsxml.PITimeSeries(series=series), str(path))


def main() -> None:
    peers = {"csv": _pandas, "netcdf": _xarray, "geojson": _gdal, "fews": _fewsxml}
    usual, large = _simulated(50), _simulated(500)
    with TemporaryDirectory() as folder:
        for format, suffix in SUFFIXES.items():
            options = ExportOptions(format=format)
            write(_simulated(1), options)  # loads its libraries
            ours, at_scale = (cpu_seconds(partial(write, x, options)) for x in (usual, large))
            line = f"{format:8} 10,000 rows {ours:6.3f} s, 100,000 rows {at_scale:6.3f} s"
            if peer := peers.get(format):
                theirs = cpu_seconds(partial(peer, usual, Path(folder) / f"out{suffix}"))
                line += f"; {peer.__name__[1:]} {theirs:.3f} s, {theirs / ours:.1f}x"
            print(f"{line}; {megabytes(partial(write, usual, options))}", flush=True)
