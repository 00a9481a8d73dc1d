"""Send files, and start the job that makes a version of them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, BinaryIO

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import contextmanager_in_threadpool
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from app.chunks.store import FileWriter, StoredFile, put_file
from app.datasets import queries
from app.datasets.schemas import BasinOptions, Ingest, Pin, Preview, UploadOptions
from app.datasets.tables import PreviewRow
from app.errors import NotFoundError
from app.http.access import FORECASTER
from app.http.bodies import BINARY, body_in_pieces
from app.http.context import Context, IdPath
from app.http.problems import documented
from app.jobs.schemas import Job
from app.jobs.waiting import Jobs
from app.service import Service
from headwater.errors import InputError, some
from headwater.spec.entry import MAX_FILES

router = APIRouter()

_Files = Mapping[str, Sequence[BinaryIO]]
_FILE = {"type": "string", "format": "binary"}
_FORM = {
    "type": "object",
    "title": "DatasetFiles",
    "required": ["file"],
    "properties": {"file": {"type": "array", "items": _FILE}, "locations": _FILE, "basins": _FILE},
}


@router.put(
    "/datasets/{name}",
    status_code=202,
    dependencies=[FORECASTER],
    responses=documented(413, 429),
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {**BINARY, "multipart/form-data": {"schema": _FORM}},
        }
    },
)
async def upload_dataset(
    name: IdPath,
    options: Annotated[UploadOptions, Query()],
    request: Request,
    service: Context,
    jobs: Jobs,
) -> Job:
    """Make a new version from the file in the body.

    A multipart form sends several `file` parts as one dataset, and with them a `locations` table or
    `basins` in GeoJSON.
    """
    ingest = Ingest(name=name, options=options)
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        return await _ingest_body(service, jobs, ingest, "file", request)
    async with request.form(max_files=MAX_FILES + 2) as form:
        job_id = await run_in_threadpool(_ingest_form, service, jobs, ingest, _files(form))
    return await jobs.answer(job_id)


@router.put(
    "/datasets/{name}/locations",
    status_code=202,
    dependencies=[FORECASTER],
    responses=documented(413, 429),
    openapi_extra={"requestBody": {"required": True, "content": BINARY}},
)
async def upload_locations(name: IdPath, request: Request, service: Context, jobs: Jobs) -> Job:
    """Make a new version whose locations have the areas, names and coordinates of a table."""
    await run_in_threadpool(_pin, service, name)
    return await _ingest_body(service, jobs, Ingest(name=name), "locations", request)


@router.put(
    "/datasets/{name}/basins",
    status_code=202,
    dependencies=[FORECASTER],
    responses=documented(413, 429),
    openapi_extra={"requestBody": {"required": True, "content": BINARY}},
)
async def upload_basins(
    name: IdPath,
    options: Annotated[BasinOptions, Query()],
    request: Request,
    service: Context,
    jobs: Jobs,
) -> Job:
    """Make a new version from GeoJSON polygons: a stored grid's means over them, or the dataset as
    it is with their outlines and areas."""
    pin = await run_in_threadpool(_pin, service, options.of or name)
    ingest = Ingest(
        name=name,
        datasets={options.of: pin} if options.of else {},
        options=UploadOptions(**options.model_dump(exclude={"of"})),
    )
    return await _ingest_body(service, jobs, ingest, "basins", request)


@router.get("/previews/{id}")
def get_preview(id: IdPath, service: Context) -> Preview:
    """The result of a dry run, by its job's id."""
    with service.database.read() as session:
        if (row := session.get(PreviewRow, id)) is None:
            raise NotFoundError(f"There is no preview {id!r}. One is kept for a day.")
        return Preview.model_validate(row.document)


def _pin(service: Service, name: str) -> Pin:
    with service.database.read() as session:
        return Pin.model_validate(queries.find_version(session, name), from_attributes=True)


def _files(form: FormData) -> _Files:
    files = {
        kind: [part.file for part in form.getlist(kind) if isinstance(part, UploadFile)]
        for kind in _FORM["properties"]
    }
    complete = files["file"] and sum(map(len, files.values())) == len(form.multi_items())
    if not complete or max(len(files["locations"]), len(files["basins"])) > 1:
        raise InputError(
            "The form must hold files named `file`, and at most one each named `locations` and "
            f"`basins`. Options go in the query. Found: {some(form)}.",
            field="body",
        )
    return files


async def _ingest_body(
    service: Service, jobs: Jobs, ingest: Ingest, kind: str, request: Request
) -> Job:
    async with contextmanager_in_threadpool(jobs.draft()) as job_id:
        writer = FileWriter(service.database, job_id)
        async for piece in body_in_pieces(request):
            await run_in_threadpool(writer.write, piece)
        await run_in_threadpool(_start, jobs, job_id, ingest, {kind: [writer.stored()]})
    return await jobs.answer(job_id)


def _ingest_form(service: Service, jobs: Jobs, ingest: Ingest, files: _Files) -> str:
    with jobs.draft() as job_id:
        stored = {
            kind: [put_file(service.database, job_id, file) for file in each]
            for kind, each in files.items()
        }
        return _start(jobs, job_id, ingest, stored)


def _start(jobs: Jobs, job_id: str, ingest: Ingest, stored: dict[str, list[StoredFile]]) -> str:
    ingest.files = stored.get("file", [])
    ingest.locations = next(iter(stored.get("locations", [])), None)
    ingest.basins = next(iter(stored.get("basins", [])), None)
    return jobs.start(job_id, "ingest", f"datasets/{ingest.name}", ingest)
