"""Take a version out again."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from app.chunks import store
from app.datasets import queries
from app.datasets.parameters import Version
from app.datasets.storage import open_dataset, read_manifest
from app.errors import NotFoundError
from app.http.context import Context, IdPath
from app.http.tables import TABLE_FORMATS
from app.netcdf_lock import NETCDF_LOCK
from headwater.data.dataset import Dataset
from headwater.products.downloads import csv_pieces, write_netcdf

router = APIRouter()
_GEOJSON = "application/geo+json"
_SEND_BYTES = 2**20


@router.get("/datasets/{name}/download", response_class=Response, responses=TABLE_FORMATS)
def download_dataset(
    name: IdPath,
    service: Context,
    format: Literal["netcdf", "csv"] = "netcdf",
    version: Version = None,
) -> Response:
    """All of a version's values, as CF NetCDF or as a long table."""
    with service.database.read() as session:
        row = queries.find_version(session, name, version)
    dataset = open_dataset(service.database, row.digest)
    return send_dataset(dataset, f"{name}-v{row.version}", format)


def send_dataset(dataset: Dataset, name: str, format: Literal["netcdf", "csv"]) -> Response:
    """``name`` becomes the file's name, so it must be made of checked names."""
    suffix = "csv" if format == "csv" else "nc"
    headers = {"Content-Disposition": f'attachment; filename="{name}.{suffix}"'}
    if format == "csv":
        return StreamingResponse(csv_pieces(dataset), headers=headers, media_type="text/csv")
    # HDF5 cannot be written front to back, so it goes through a file.
    folder = TemporaryDirectory(prefix="headwater-")
    write_netcdf(dataset, path := Path(folder.name) / "dataset.nc", NETCDF_LOCK)
    headers["Content-Length"] = str(path.stat().st_size)
    return StreamingResponse(
        _send_then_delete(path, folder), headers=headers, media_type="application/x-netcdf"
    )


def _send_then_delete(path: Path, folder: TemporaryDirectory[str]) -> Iterator[bytes]:
    with folder, path.open("rb") as file:
        while data := file.read(_SEND_BYTES):
            yield data


_OUTLINES: dict[int | str, dict[str, Any]] = {
    200: {"content": {_GEOJSON: {"schema": {"type": "object"}}}}
}


@router.get("/datasets/{name}/basins", response_class=Response, responses=_OUTLINES)
def get_basins(name: IdPath, service: Context, version: Version = None) -> Response:
    """The outlines of the dataset's locations, for maps. Each feature's `id` is a location's."""
    with service.database.read() as session:
        row = queries.find_version(session, name, version)
    if (outlines := read_manifest(service.database, row.digest).outlines) is None:
        raise NotFoundError(f"The dataset {name!r} has no outlines. PUT GeoJSON to this address.")
    return Response(store.get(service.database, outlines), media_type=_GEOJSON)
