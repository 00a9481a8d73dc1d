"""When forecasts are issued, and for what period."""

from dataclasses import dataclass
from datetime import date
from itertools import count, pairwise
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from headwater.packing import stored
from headwater.spec.base import OneOrMore, Spec
from headwater.spec.calendar import (
    DAY,
    MonthDay,
    Months,
    Span,
    last_on_or_before,
    months_of,
    run_of_months,
    water_year,
)

_NINE_MONTHS = 272


@stored("case")
@dataclass(frozen=True, order=True)
class Case:
    """One forecast occasion: its scheduled issue date and the period that it is about."""

    issue: date
    start: date
    end: date

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def year(self) -> int:
        """The water year in which the period ends."""
        return water_year(self.end)


class SeasonTiming(Spec):
    """One season a year."""

    kind: Literal["season"] = "season"
    months: Months
    """The season, as consecutive months."""
    issue: Annotated[list[MonthDay] | MonthDay, OneOrMore, Field(min_length=1, max_length=24)]
    """The day of issue, or several. Each is the last such day on or before the season's end."""
    years_ahead: Literal[0, 1] | None = None
    """1 issues a year before that. It must be given for a day in the season's tenth
    month or later."""

    @model_validator(mode="after")
    def _says_which_season(self) -> Self:
        for case in self.cases(Span(date(2001, 1, 1), date(2001, 1, 1))):
            if self.years_ahead is None and (case.issue - case.start).days > _NINE_MONTHS:
                raise ValueError(
                    f"on {case.issue:%m-%d}, {self.months} is nearly over. Set years_ahead to 1 "
                    "for the coming season, or to 0 for the one that is ending"
                )
        return self

    def cases(self, within: Span) -> list[Case]:
        """Every case whose season starts from the year before ``within`` to the year after."""
        ahead = self.years_ahead or 0
        years = range(within.start.year - 1, within.end.year + 2 + ahead)
        seasons = [run_of_months(self.months, year) for year in years]
        return sorted(
            {
                Case(issue.replace(year=issue.year - ahead), *season)
                for season in seasons
                for issue in (last_on_or_before(day, season.end) for day in self.issue)
            }
        )

    def case_on(self, day: date) -> Case:
        """The case of a forecast made on ``day``: the last issued that has not ended,
        or the next."""
        ahead = [case for case in self.cases(Span(day, day)) if case.end >= day]
        return max((case for case in ahead if case.issue <= day), default=ahead[0])

    def year_of(self, case: Case) -> int:
        """The year that a case is scored in."""
        return case.year

    def group(self, case: Case) -> str:
        """Cases are fitted on others of their group: here, those issued on the same day."""
        return f"{case.issue:%m-%d}"


ANY_DAY = "any"  # the one group of daily timing
_FORTNIGHT = 14


class BaseDailyTiming(Spec):
    """Cases on any day of the year, all fitted together."""

    months: Months | None = None
    """Keep only the cases whose target starts in these months, such as a monsoon's."""

    def in_season(self, case: Case) -> bool:
        return self.months is None or any(
            (month - case.start.month) % 12 == 0 for month in months_of(self.months)
        )

    def group(self, case: Case) -> str:
        return ANY_DAY


class WindowTiming(BaseDailyTiming):
    """A run of days, forecast on any date. The calendar below only chooses the hindcast's dates."""

    kind: Literal["window"]
    lead_days: int = Field(ge=0, le=180)
    """From the issue date to the window's first day: 14 for weeks 3-4, and 28 for weeks 5-6."""
    length_days: int = Field(_FORTNIGHT, ge=1, le=92)
    first_issue: MonthDay | None = None
    """Each hindcast year starts on this day, and is named after the calendar year that it starts
    in. Left out, 01-01, or the day that forecasts the start of `months`."""
    every_days: int | None = Field(None, ge=1, le=31)
    """Left out, `length_days`, but at most 14."""

    def cases(self, within: Span) -> list[Case]:
        starts = [
            last_on_or_before(self._first_issue, date(year, 12, 31))
            for year in range(within.start.year - 2, within.end.year + 3)
        ]
        step = self.every_days or min(self.length_days, _FORTNIGHT)
        cases = (
            self.case_on(start + offset * DAY)
            for start, following in pairwise(starts)
            for offset in range(0, (following - start).days + 1 - step, step)
        )
        return list(filter(self.in_season, cases))

    @property
    def _first_issue(self) -> str:
        if self.first_issue or not self.months:
            return self.first_issue or "01-01"
        return f"{run_of_months(self.months, 2002).start - self.lead_days * DAY:%m-%d}"

    def case_on(self, day: date) -> Case:
        start = day + self.lead_days * DAY
        return Case(day, start, start + (self.length_days - 1) * DAY)

    def last_case_by(self, day: date) -> Case:
        """The last that is in season and issued on or before ``day``."""
        return next(filter(self.in_season, (self.case_on(day - back * DAY) for back in count())))

    def year_start(self, case: Case) -> date:
        return last_on_or_before(self._first_issue, case.issue)

    def year_of(self, case: Case) -> int:
        return self.year_start(case).year


class ConcurrentTiming(BaseDailyTiming):
    """Each day from that same day's predictors, such as reanalysis or observed forcing.

    This is simulation, scored by water year. It bounds a forecast's skill, and issues none.
    """

    kind: Literal["concurrent"]
    lead_days: ClassVar[int] = 0
    length_days: ClassVar[int] = 1

    def cases(self, within: Span) -> list[Case]:
        days = (within.start + offset * DAY for offset in range(within.days))
        return list(filter(self.in_season, map(self.case_on, days)))

    def case_on(self, day: date) -> Case:
        return Case(day, day, day)

    def year_start(self, case: Case) -> date:
        return last_on_or_before("10-01", case.issue)

    def year_of(self, case: Case) -> int:
        return case.year


DailyTiming = WindowTiming | ConcurrentTiming


def _season_unless_said(timing: Any) -> Any:
    return (
        {"kind": "window" if "lead_days" in timing else "season"} | timing
        if isinstance(timing, dict)
        else timing
    )


Timing = Annotated[
    SeasonTiming | DailyTiming, Field(discriminator="kind"), BeforeValidator(_season_unless_said)
]
