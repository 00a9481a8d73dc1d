import time

import anyio
from fastapi import APIRouter, Response
from sqlalchemy import delete, select
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.audit import log
from app.audit.log import Author, Signed
from app.database import now, upsert
from app.errors import ConflictError
from app.http.access import FORECASTER
from app.http.context import Context, IdPath
from app.http.paging import Page, Paging
from app.http.problems import documented
from app.http.repeats import Repeat
from app.jobs import queue
from app.jobs.tables import ACTIVE
from app.jobs.waiting import Jobs
from app.schedules import occurrences, queries
from app.schedules.schemas import Run, RunRequest, RunStatus, Schedule, ScheduleSpec
from app.schedules.steps import end
from app.schedules.tables import UNFINISHED, RunRow, ScheduleRow
from app.service import Service
from headwater.errors import InputError
from headwater.spec.base import Name

router = APIRouter(tags=["schedules"], dependencies=[FORECASTER])
_POLL_SECONDS = 0.1


@router.put("/schedules/{name}")
def set_schedule(name: IdPath, body: ScheduleSpec, service: Context, author: Signed) -> Schedule:
    """Make a schedule, or change one. Runs that are already due keep the settings they had."""
    spec = body.model_dump(mode="json")
    with service.database.write() as session:
        queries.check_model(session, body)
        queries.check_fallback(session, body)
        new = {"name": name, "spec": spec}
        session.execute(upsert(session, ScheduleRow).on_conflict_do_nothing(), [new])
        row = queries.find_schedule(session, name, lock=True)
        occurrences.change_spec(session, row, spec)
        log.record(session, author, "schedule.set", body.model, name, spec=spec)
        return queries.show(session, row)


@router.get("/schedules")
def list_schedules(service: Context, paging: Paging, model: Name | None = None) -> Page[Schedule]:
    query = select(ScheduleRow).order_by(ScheduleRow.name)
    if model:
        query = query.where(ScheduleRow.spec["model"].as_string() == model)
    with service.database.read() as session:
        return paging.of_rows(session, query, lambda row: queries.show(session, row))


@router.get("/schedules/{name}")
def get_schedule(name: IdPath, service: Context) -> Schedule:
    with service.database.read() as session:
        return queries.show(session, queries.find_schedule(session, name))


@router.delete("/schedules/{name}", status_code=204)
def delete_schedule(name: IdPath, service: Context, author: Signed) -> None:
    """Its runs go too. Its forecasts stay."""
    with service.database.write() as session:
        row = queries.find_schedule(session, name, lock=True)
        for run in session.scalars(queries.runs_of(name).filter_by(status="running")).all():
            _cancel_jobs(session, run)
        session.execute(delete(RunRow).filter_by(schedule=name))
        session.delete(row)
        log.record(session, author, "schedule.deleted", row.spec["model"], name)


@router.post("/schedules/{name}/pause")
def pause_schedule(name: IdPath, service: Context, author: Signed) -> Schedule:
    """Occurrences during a pause get no run. Runs that were already due are held until it ends."""
    return _set_paused(service, author, name, paused=True)


@router.post("/schedules/{name}/resume")
def resume_schedule(name: IdPath, service: Context, author: Signed) -> Schedule:
    return _set_paused(service, author, name, paused=False)


def _set_paused(service: Service, author: Author, name: str, *, paused: bool) -> Schedule:
    with service.database.write() as session:
        if (row := queries.find_schedule(session, name, lock=True)).paused != paused:
            occurrences.add_due_runs(session, row)
            row.paused = paused
            occurrences.restart_clock(session, row)
            action: log.Action = "schedule.paused" if paused else "schedule.resumed"
            log.record(session, author, action, row.spec["model"], name)
        return queries.show(session, row)


@router.post("/schedules/{name}/runs", status_code=202)
async def run_schedule(
    name: IdPath,
    service: Context,
    author: Signed,
    repeat: Repeat,
    jobs: Jobs,
    response: Response,
    body: RunRequest | None = None,
) -> Run:
    """Run now, also when paused. `Prefer: wait` holds the answer until it ends or awaits data."""
    asked = body or RunRequest()

    def add() -> str:
        with service.database.write() as session:
            schedule = queries.find_schedule(session, name, lock=True)
            if earlier := repeat.earlier(session, asked):
                return earlier
            today = occurrences.local_date(schedule, now())
            if (day := asked.issue_date or today) > today:
                raise InputError(f"The issue date {day} is in the future.", field="issue_date")
            run = occurrences.add_run(session, schedule, "manual", now(), day)
            repeat.claim(session, asked, run.id)
            log.record(session, author, "schedule.run", run.spec["model"], name, run=run.id)
            return run.id

    run_id = await run_in_threadpool(add)
    response.headers["Location"] = f"/v1/schedules/{name}/runs/{run_id}"
    return await get_run(name, run_id, service, jobs)


@router.get("/schedules/{name}/runs")
def list_runs(
    name: IdPath, service: Context, paging: Paging, status: RunStatus | None = None
) -> Page[Run]:
    """The latest first."""
    with service.database.read() as session:
        runs = queries.runs_of(queries.find_schedule(session, name).name)
        return paging.of_rows(
            session, runs.filter_by(status=status) if status else runs, Run.model_validate
        )


@router.get("/schedules/{name}/runs/{id}")
async def get_run(name: IdPath, id: IdPath, service: Context, jobs: Jobs) -> Run:
    def read() -> Run:
        with service.database.read() as session:
            return Run.model_validate(queries.find_run(session, name, id))

    until = time.monotonic() + (jobs.wait or 0)
    while (run := await run_in_threadpool(read)).status in ACTIVE and time.monotonic() < until:
        await anyio.sleep(_POLL_SECONDS)
    return run


@router.post("/schedules/{name}/runs/{id}/cancel", responses=documented(409))
def cancel_run(name: IdPath, id: IdPath, service: Context, author: Signed) -> Run:
    """Give up an occurrence, such as one that waits for data."""
    with service.database.write() as session:
        queries.find_schedule(session, name, lock=True)
        run = queries.find_run(session, name, id)
        if run.status in UNFINISHED and _cancel_jobs(session, run):
            end(run, "cancelled", f"Cancelled by {author.name}.")
        elif run.status != "cancelled":
            ending = "issued its forecast" if run.status == "running" else run.status
            raise ConflictError(f"The run has already {ending}, so it cannot be cancelled.")
        return Run.model_validate(run)


def _cancel_jobs(session: Session, run: RunRow) -> bool:
    """False if that comes too late to stop the forecast."""
    for job_id in run.jobs if run.step != "refresh" else []:  # others may wait for that data too
        if (job := queue.find_job(session, job_id, lock=True)).status in ACTIVE:
            queue.cancel(session, job_id)
        elif job.status == "succeeded" and run.step == "issue":
            return False
    return True
