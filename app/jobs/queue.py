"""Every change of a job's state.

Each happens in one transaction that first locks the job's row. A part gives the same result
whoever runs it, so the first result to arrive is kept and any later one is ignored.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel
from sqlalchemy import case, delete, exists, func, insert, select, update
from sqlalchemy.orm import Session, aliased

from app.chunks import store
from app.database import now
from app.errors import BusyError, ConflictError, NotFoundError, Problem, plain_problem
from app.jobs.tables import ACTIVE, JobRow, PartRow
from app.webhooks.events import record_event

MAX_ATTEMPTS = 5

_earlier = aliased(JobRow)
_FIRST_OF_ITS_SUBJECT = ~exists().where(
    _earlier.subject == JobRow.subject, _earlier.status.in_(ACTIVE), _earlier.id < JobRow.id
)
# A job drops behind newer ones as it uses up these seconds of work, so a short job never waits out
# a long one. Within a level the oldest runs, so workers stay with the data that they have loaded.
_LEVEL = case(
    *((JobRow.seconds_spent < most, level) for level, most in enumerate((2, 120, 3600))), else_=3
)
READY_JOBS = (
    select(JobRow)
    .where(
        JobRow.status.in_(ACTIVE),
        exists().where(PartRow.job_id == JobRow.id, PartRow.status == "pending"),
        _FIRST_OF_ITS_SUBJECT,
    )
    .order_by(_LEVEL, JobRow.id)
)


@dataclass(frozen=True)
class Part:
    """A worker's copy of a part that it has leased."""

    job_id: str
    kind: str
    request: dict[str, Any]
    number: int
    stage: str
    payload: dict[str, Any]
    claimed_at: datetime
    spent_before: float  # seconds, on the job's other parts


def submit(
    session: Session, job_id: str, kind: str, subject: str, request: BaseModel, *, max_queued: int
) -> None:
    if (session.scalar(select(func.count()).where(JobRow.status.in_(ACTIVE))) or 0) >= max_queued:
        raise BusyError(f"{max_queued:,} jobs are already waiting, which is the limit. Try later.")
    session.add(
        JobRow(id=job_id, kind=kind, subject=subject, request=request.model_dump(mode="json"))
    )
    session.flush()
    session.add(PartRow(job_id=job_id, number=0, stage="plan"))


def find_job(session: Session, job_id: str, *, lock: bool = False) -> JobRow:
    if (job := session.get(JobRow, job_id, with_for_update=lock or None)) is None:
        raise NotFoundError(f"There is no job {job_id!r}.")
    return job


def claim(session: Session, worker: str, lease: timedelta) -> Part | None:
    while job := session.scalar(READY_JOBS.limit(1).with_for_update(of=JobRow)):
        pending = select(PartRow).where(PartRow.job_id == job.id, PartRow.status == "pending")
        # Another worker may have taken the last one while this waited for the lock.
        if part := session.scalar(pending.order_by(PartRow.number).limit(1)):
            part.status, part.worker, part.lease_until = "running", worker, now() + lease
            part.attempts += 1
            job.status, job.started_at = "running", job.started_at or now()
            return Part(
                job.id,
                job.kind,
                job.request,
                part.number,
                part.stage,
                part.payload,
                now(),
                job.seconds_spent,
            )
    return None


def renew(session: Session, part: Part, worker: str, lease: timedelta) -> bool:
    """Extend the lease. False when nobody wants the part's result any more."""
    this = (PartRow.job_id == part.job_id, PartRow.number == part.number)
    session.execute(
        update(PartRow).where(*this, PartRow.worker == worker).values(lease_until=now() + lease)
    )
    return bool(session.scalar(select(exists().where(*this, PartRow.status != "done"))))


def _take_unfinished(session: Session, part: Part) -> tuple[JobRow, PartRow] | None:
    job = find_job(session, part.job_id, lock=True)
    row = session.get(PartRow, (part.job_id, part.number))
    if row is None or row.status == "done":
        return None
    row.status, row.worker = "done", None
    job.parts_done += 1
    job.seconds_spent += (now() - part.claimed_at).total_seconds()
    return job, row


def complete_plan(session: Session, part: Part, payloads: Sequence[dict[str, Any]]) -> None:
    if taken := _take_unfinished(session, part):
        job, _ = taken
        job.parts_total = len(payloads) + 2
        rows = [
            {"job_id": job.id, "number": number, "stage": "work", "payload": payload}
            for number, payload in enumerate(payloads, 1)
        ]
        if rows:
            session.execute(insert(PartRow), rows)
        _finish_when_ready(session, job)


def complete_work(session: Session, part: Part, result: bytes) -> None:
    if taken := _take_unfinished(session, part):
        job, row = taken
        row.result = result
        _finish_when_ready(session, job)


def _finish_when_ready(session: Session, job: JobRow) -> None:
    if job.parts_done + 1 == job.parts_total:
        session.add(PartRow(job_id=job.id, number=job.parts_done, stage="finish"))


def work_results(session: Session, job_id: str) -> list[bytes]:
    results = select(PartRow.result).where(PartRow.job_id == job_id, PartRow.stage == "work")
    return [result or b"" for result in session.scalars(results.order_by(PartRow.number))]


def complete_job(session: Session, part: Part, save: Callable[[Session], str]) -> None:
    """``save`` stores what the job made and returns its address, in this same transaction."""
    if taken := _take_unfinished(session, part):
        job, _ = taken
        job.result = save(session)
        _end(session, job, "succeeded")


def fail(session: Session, job_id: str, problem: Problem) -> None:
    if (job := find_job(session, job_id, lock=True)).status in ACTIVE:
        job.error = problem.model_dump()
        _end(session, job, "failed")
        about = {"job": job.id, "kind": job.kind, "subject": job.subject, "error": problem.detail}
        record_event(session, "job.failed", about | {"address": f"/v1/jobs/{job.id}"})


def cancel(session: Session, job_id: str) -> JobRow:
    job = find_job(session, job_id, lock=True)
    if job.status in ACTIVE:
        _end(session, job, "cancelled")
    elif job.status != "cancelled":
        raise ConflictError(f"The job has already {job.status}, so it cannot be cancelled.")
    return job


def _end(session: Session, job: JobRow, status: str) -> None:
    job.status, job.finished_at = status, now()
    session.execute(delete(PartRow).where(PartRow.job_id == job.id))
    store.release(session, job.id)


def lapsed_parts() -> Any:
    return select(PartRow).where(PartRow.status == "running", PartRow.lease_until < now())


def requeue_lapsed(session: Session, job_id: str) -> None:
    """Offer again the job's parts whose workers have gone quiet."""
    find_job(session, job_id, lock=True)
    parts = session.scalars(lapsed_parts().where(PartRow.job_id == job_id)).all()
    if any(part.attempts >= MAX_ATTEMPTS for part in parts):
        reason = (
            f"A worker died on the same part of this job {MAX_ATTEMPTS} times. The job may need "
            "more memory than a worker has, or its file may crash the library that reads it."
        )
        return fail(session, job_id, plain_problem(500, reason))
    for part in parts:
        part.status, part.worker = "pending", None
    return None
