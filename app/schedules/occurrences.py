"""Give each occurrence of a schedule one run."""

from datetime import date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.database import new_id, now
from app.schedules.cron import next_after, times_on
from app.schedules.tables import RunRow, ScheduleRow

_MOST_AT_ONCE = 1000


def local_date(schedule: ScheduleRow, moment: datetime) -> date:
    return moment.astimezone(ZoneInfo(schedule.spec["time_zone"])).date()


def add_run(
    session: Session, schedule: ScheduleRow, trigger: str, due_at: datetime, day: date
) -> RunRow:
    run = RunRow(
        id=new_id("run"),
        schedule=schedule.name,
        trigger=trigger,
        due_at=due_at,
        look_at=due_at,
        issue_date=day,
        spec=schedule.spec,
    )
    session.add(run)
    return run


def add_due_runs(session: Session, schedule: ScheduleRow) -> None:
    """Each run is added in the transaction that moves `next_at` past it, so there is just one."""
    for _ in range(_MOST_AT_ONCE):
        if (due_at := schedule.next_at) is None or due_at > now():
            break
        add_run(session, schedule, "cron", due_at, local_date(schedule, due_at))
        schedule.last_at = due_at
        schedule.next_at = next_after(*_timing(schedule.spec), due_at)


def change_spec(session: Session, schedule: ScheduleRow, spec: dict[str, Any]) -> None:
    """A date that both the old and the new times name neither loses its run nor gains a second."""
    add_due_runs(session, schedule)
    owed = schedule.next_at and local_date(schedule, schedule.next_at)
    before, schedule.spec = schedule.spec, spec
    if owed and _timing(before) == _timing(spec):
        return
    if (
        owed
        and _lacks_a_run(session, schedule, owed)
        and times_on(*_timing(spec), owed)[-1] <= now()
    ):
        schedule.last_at = add_run(session, schedule, "cron", now(), owed).due_at
    restart_clock(session, schedule)


def restart_clock(session: Session, schedule: ScheduleRow) -> None:
    """Count occurrences from now on, but none on a date that has had all its runs."""
    timing, after = _timing(schedule.spec), max(now(), schedule.last_at or now())
    moment = None if schedule.paused else next_after(*timing, after)
    while moment and not _lacks_a_run(session, schedule, day := local_date(schedule, moment)):
        moment = next_after(*timing, max([moment, *times_on(*timing, day)]))
    schedule.next_at = moment


def _lacks_a_run(session: Session, schedule: ScheduleRow, day: date) -> bool:
    """A change of time zone can bring back a date that has passed, and that lacks none."""
    since = select(RunRow.issue_date).where(
        RunRow.schedule == schedule.name,
        RunRow.trigger == "cron",
        RunRow.issue_date >= day,
        RunRow.spec["model"].as_string() == schedule.spec["model"],
    )
    dates = session.scalars(since).all()
    return set(dates) <= {day} and len(dates) < len(times_on(*_timing(schedule.spec), day))


def _timing(spec: dict[str, Any]) -> tuple[str, str]:
    return spec["cron"], spec["time_zone"]
