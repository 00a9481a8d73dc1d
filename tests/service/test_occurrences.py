"""Changing a schedule's times neither loses a date's run nor adds a second."""

from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from app.database import Database
from app.schedules import occurrences
from app.schedules.tables import RunRow, ScheduleRow
from app.schema import migrate


def spec(times):
    cron, _, zone = times.partition(" in ")
    return {"model": "runoff", "cron": cron, "time_zone": zone or "UTC"}


@pytest.mark.parametrize(
    ("before", "hour", "after", "days"),
    [
        ("0 6 * * *", 12, "0 18 * * *", [1, 2, 3]),
        ("0 18 * * *", 12, "0 6 * * *", [1, 2, 3]),
        ("0 18 2 * *", 12, "0 6 2 * *", [2]),
        ("0 18 2 * *", 12, "0 6 3 * *", [3]),  # another date is what was asked for
        ("0 6 2 * *", 8, "0 6 2 * * in America/Denver", [2]),
        ("0 6 2 * * in America/Denver", 8, "0 6 2 * *", [2]),
        ("0 6 3 * *", 20, "0 6 3 * * in Pacific/Auckland", [3]),
        ("0 1 2 * *", 2, "0 23 * * * in America/Denver", [2, 3]),
        ("0 6 * * *", 12, "0 6,18 * * *", [1, 2, 2, 3, 3]),
        ("0 6,18 * * *", 12, "0 20 * * *", [1, 1, 2, 3]),
        ("0 6 * * *", 12, "0 6 * * *", [1, 2, 3]),
    ],
)
def test_each_date_gets_its_runs(before, hour, after, days, tmp_path, monkeypatch):
    """The change comes at ``hour`` on 2 March, in UTC."""
    migrate(database := Database(f"sqlite:///{tmp_path}/store.db"))
    moment = start = datetime(2027, 3, 1, tzinfo=UTC)
    monkeypatch.setattr(occurrences, "now", lambda: moment)
    with database.write() as session:
        session.add(schedule := ScheduleRow(name="daily", spec=spec(before), paused=False))
        occurrences.change_spec(session, schedule, spec(before))
        moment = start + timedelta(days=1, hours=hour)
        occurrences.change_spec(session, schedule, spec(after))
        moment = start + timedelta(days=5)
        occurrences.add_due_runs(session, schedule)
        runs = session.scalars(select(RunRow).order_by(RunRow.due_at)).all()
    assert [run.issue_date.day for run in runs if run.issue_date.day <= 3] == days
