"""Runs of months and days of the year, as people write them."""

import calendar
import re
from datetime import date, timedelta
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

MONTH_NAMES = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
DAY = timedelta(days=1)


class Span(NamedTuple):
    """A run of days. Both ends are included, here and everywhere."""

    start: date
    end: date

    @property
    def days(self) -> int:
        return (self.end - self.start).days + 1

    def __str__(self) -> str:
        return f"{self.start} to {self.end}"


def water_year(day: date) -> int:
    """Water year 2027 runs from 2026-10-01 to 2027-09-30."""
    return day.year + (day.month >= 10)


def month_span(year: int, month: int) -> Span:
    """The days of a month. Months past 12 run into the following years."""
    year, month = year + (month - 1) // 12, (month - 1) % 12 + 1
    return Span(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))


def month_number(name: str) -> int | None:
    name = name.strip().rstrip(".").lower()
    for number, full in enumerate(MONTH_NAMES, 1):
        if len(name) >= 3 and full.lower().startswith(name):
            return number
    return None


def months_of(text: str) -> range:
    """The month numbers of 'Nov-Mar', 'NDJFM' or 'Oct'. They go past 12 after New Year."""
    ends = [month_number(name) for name in re.split(r"[-–]", text)]
    if len(ends) <= 2 and ends[0] and ends[-1]:
        return range(ends[0], ends[0] + (ends[-1] - ends[0]) % 12 + 1)
    first = ("JFMAMJJASOND" * 2).find(text.strip().upper()) + 1
    if first and 2 <= len(text.strip()) <= 12:
        return range(first, first + len(text.strip()))
    raise ValueError(f"expected consecutive months such as 'Nov-Mar' or 'Oct', found {text!r}")


def run_of_months(text: str, starting_in: int) -> Span:
    months = months_of(text)
    return Span(month_span(starting_in, months[0]).start, month_span(starting_in, months[-1]).end)


def last_on_or_before(month_day: str, day: date) -> date:
    this_year = date.fromisoformat(f"{day.year:04}-{month_day}")
    return this_year if this_year <= day else this_year.replace(year=day.year - 1)


def _tidy_months(text: str) -> str:
    months = months_of(text)
    ends = [months[0], months[-1]] if len(months) > 1 else [months[0]]
    return "-".join(MONTH_NAMES[(month - 1) % 12][:3] for month in ends)


def _tidy_month_day(text: str) -> str:
    try:
        month, day = map(int, text.split("-"))
        return f"{date(2001, month, day):%m-%d}"  # 2001 has no 29 February, like most years
    except ValueError:
        raise ValueError(
            f"expected a month and day that every year has, such as '11-15', found {text!r}"
        ) from None


Months = Annotated[str, Field(max_length=30, examples=["Nov-Mar"]), AfterValidator(_tidy_months)]
MonthDay = Annotated[str, Field(max_length=10, examples=["11-15"]), AfterValidator(_tidy_month_day)]
