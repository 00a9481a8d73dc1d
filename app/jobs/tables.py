from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Table, now

ACTIVE = ("queued", "running")


class JobRow(Table):
    __tablename__ = "jobs"

    id: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    # What the job makes, such as "datasets/sst". Jobs with one subject run in the order sent.
    subject: Mapped[str] = mapped_column(index=True)
    request: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    status: Mapped[str] = mapped_column(default="queued", index=True)
    parts_done: Mapped[int] = mapped_column(default=0)
    parts_total: Mapped[int | None]
    result: Mapped[str | None]
    error: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime] = mapped_column(default=now)
    started_at: Mapped[datetime | None]
    seconds_spent: Mapped[float] = mapped_column(default=0)  # by workers, on its finished parts
    finished_at: Mapped[datetime | None]


class PartRow(Table):
    """A piece of an active job. Stage `plan` makes the `work` parts, and `finish` follows them."""

    __tablename__ = "job_parts"
    __table_args__ = (Index(None, "status", "job_id", "number"),)

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id"), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    stage: Mapped[str]
    payload: Mapped[dict[str, Any]] = mapped_column(default=dict)
    status: Mapped[str] = mapped_column(default="pending")  # then "running", then "done"
    attempts: Mapped[int] = mapped_column(default=0)
    worker: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    result: Mapped[bytes | None] = mapped_column(deferred=True)


class ProcessRow(Table):
    """The last sign of life of a worker or a scheduler."""

    __tablename__ = "processes"

    id: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    host: Mapped[str]
    alive_until: Mapped[datetime]
