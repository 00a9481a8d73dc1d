"""Which workers and schedulers are alive."""

import socket
from datetime import timedelta
from typing import Literal

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from app.database import now
from app.jobs.tables import PartRow, ProcessRow

ProcessRole = Literal["worker", "scheduler"]


def beat(session: Session, process_id: str, role: ProcessRole, lease: timedelta) -> None:
    session.merge(
        ProcessRow(id=process_id, role=role, host=socket.gethostname(), alive_until=now() + lease)
    )


def leave(session: Session, process_id: str) -> None:
    session.execute(delete(ProcessRow).where(ProcessRow.id == process_id))


def count_alive(session: Session, role: ProcessRole, *, on_this_host: bool = False) -> int:
    query = select(func.count()).where(ProcessRow.role == role, ProcessRow.alive_until > now())
    if on_this_host:
        query = query.where(ProcessRow.host == socket.gethostname())
    return session.scalar(query) or 0


def count_idle_workers(session: Session) -> int:
    busy = session.scalar(select(func.count()).where(PartRow.status == "running")) or 0
    return max(count_alive(session, "worker") - busy, 0)
