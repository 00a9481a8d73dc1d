"""Move stranded work, and clear away leftovers."""

from datetime import timedelta

from sqlalchemy import delete, select

from app.chunks import store
from app.chunks.tables import HoldRow
from app.database import now
from app.jobs import processes, queue
from app.jobs.tables import ACTIVE, JobRow, ProcessRow
from app.keys.tables import RepeatRow
from app.service import Service

_LEFTOVER_AGE = timedelta(days=1)


def sweep(service: Service) -> None:
    with service.database.read() as session:
        stranded = {part.job_id for part in session.scalars(queue.lapsed_parts())}
    for job_id in stranded:
        with service.database.write() as session:
            queue.requeue_lapsed(session, job_id)
    with service.database.read() as session:
        ready, idle = (
            session.scalar(queue.READY_JOBS.limit(1)),
            processes.count_idle_workers(session),
        )
    if ready:
        service.broker.wake(ready.id, idle)


def tidy(service: Service) -> None:
    long_ago = now() - _LEFTOVER_AGE
    with service.database.write() as session:
        session.execute(delete(RepeatRow).where(RepeatRow.created_at < long_ago))
        session.execute(delete(ProcessRow).where(ProcessRow.alive_until < long_ago))
        # Chunks of an upload that was cut off before it became a job, or written after one ended.
        abandoned = select(HoldRow.owner).where(
            HoldRow.owner.between("job_0", "job_g"),
            HoldRow.created_at < long_ago,
            HoldRow.owner.not_in(select(JobRow.id).where(JobRow.status.in_(ACTIVE))),
        )
        for owner in session.scalars(abandoned.distinct()).all():
            store.release(session, owner)
    service.broker.prune()
