"""When a schedule is due."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

_FIELDS = "minute, hour, day of month, month and day of week"


def checked_cron(expression: str) -> str:
    if len(fields := expression.split()) != 5:
        raise ValueError(
            f"a cron expression has five fields ({_FIELDS}), and this has {len(fields)}"
        )
    try:
        first = next_after(expression, "UTC", datetime.now(UTC))
    except (CronSimError, ValueError) as error:
        raise ValueError(f"{str(error).lower()} in the cron expression {expression!r}") from None
    if first is None:
        raise ValueError(f"the cron expression {expression!r} never comes due")
    return " ".join(fields)


@cache
def _zones() -> dict[str, str]:
    # A machine's own "localtime" would mean something else on the next machine.
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}


def checked_zone(name: str) -> str:
    if zone := _zones().get(name.casefold()):
        return zone
    raise ValueError(f"there is no time zone {name!r}. Use an IANA name, such as America/Denver")


def next_after(expression: str, zone: str, moment: datetime) -> datetime | None:
    """A fixed time that the clocks skip comes right after, and one that they repeat comes once."""
    times = (
        each.astimezone(UTC) for each in CronSim(expression, moment.astimezone(ZoneInfo(zone)))
    )
    # In the repeated hour, a time that is still ahead on the wall clock may already have come.
    return next((each for each in times if each > moment), None)


def times_on(expression: str, zone: str, day: date) -> list[datetime]:
    """The occurrences of one local date."""
    return list(_times_between(expression, zone, day, day))


def comes_between(expression: str, zone: str, first: date, last: date) -> bool:
    return any(_times_between(expression, zone, first, last))


def _times_between(expression: str, zone: str, first: date, last: date) -> Iterator[datetime]:
    start, end = (
        datetime.combine(day, time(), ZoneInfo(zone)).astimezone(UTC)
        for day in (first, last + timedelta(days=1))
    )
    moment = next_after(expression, zone, start - timedelta(seconds=1))
    while moment and moment < end:
        yield moment
        moment = next_after(expression, zone, moment)
