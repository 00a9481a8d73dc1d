import time
from collections.abc import AsyncIterator

from fastapi import APIRouter, Depends
from fastapi.responses import StreamingResponse
from sqlalchemy import ColumnElement, select, true

from app.errors import NotFoundError
from app.forecasts.visibility import Viewer, Viewing
from app.http.access import FORECASTER
from app.http.context import Context, IdPath
from app.http.paging import Page, Paging
from app.http.problems import documented
from app.jobs import queue
from app.jobs.schemas import Job, Status
from app.jobs.tables import JobRow
from app.jobs.waiting import MAX_WAIT_SECONDS, Jobs, watch

router = APIRouter(tags=["jobs"])
_KEEP_ALIVE_SECONDS = 15
_EVENT = {
    "type": "object",
    "properties": {"data": {"type": "string", "description": "The job, as JSON."}},
}


class EventStream(StreamingResponse):
    media_type = "text/event-stream"


def _visible_to(viewer: Viewer) -> ColumnElement[bool]:
    """A job that works on forecasts would tell a reader of drafts."""
    return true() if viewer == "forecaster" else ~JobRow.subject.startswith("forecasts/")


def _require_visible(id: IdPath, service: Context, viewer: Viewing) -> None:
    with service.database.read() as session:
        if not session.scalar(select(JobRow.id).where(JobRow.id == id, _visible_to(viewer))):
            raise NotFoundError(f"There is no job {id!r}.")


@router.get("/jobs")
def list_jobs(
    service: Context, paging: Paging, viewer: Viewing, status: Status | None = None
) -> Page[Job]:
    """Newest first."""
    query = select(JobRow).order_by(JobRow.id.desc()).where(_visible_to(viewer))
    with service.database.read() as session:
        return paging.of_rows(session, query.filter_by(status=status) if status else query, Job.of)


@router.get("/jobs/{id}", dependencies=[Depends(_require_visible)])
async def get_job(id: IdPath, jobs: Jobs) -> Job:
    return await jobs.answer(id)


@router.get(
    "/jobs/{id}/events",
    response_class=EventStream,
    responses={200: {"content": {EventStream.media_type: {"schema": _EVENT}}}},
    dependencies=[Depends(_require_visible)],
)
def watch_job(id: IdPath, service: Context) -> EventStream:
    """Server-sent events: the job each time it changes, until it ends."""

    async def events() -> AsyncIterator[str]:
        shown, shown_at = None, 0.0
        async for job in watch(service, id, MAX_WAIT_SECONDS):
            if job != shown or time.monotonic() - shown_at > _KEEP_ALIVE_SECONDS:
                yield f"data: {job.model_dump_json()}\n\n" if job != shown else ": waiting\n\n"
                shown, shown_at = job, time.monotonic()

    return EventStream(events(), headers={"Cache-Control": "no-store"})


@router.post("/jobs/{id}/cancel", dependencies=[FORECASTER], responses=documented(409))
def cancel_job(id: IdPath, service: Context) -> Job:
    """Stop a job and discard what it has done. Cancelling twice is harmless."""
    with service.database.write() as session:
        return Job.of(queue.cancel(session, id))
