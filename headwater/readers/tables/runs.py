"""The forecast runs, leads and members of a table."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from headwater.arrays import Days, Ints
from headwater.data.periods import Leads, period_starts
from headwater.errors import InputError, some
from headwater.readers.context import Context, matches
from headwater.readers.runs import leads_between
from headwater.readers.tables.cells import DATE_HEADINGS, Cells
from headwater.readers.tables.dates import parse_column, row_dates
from headwater.readers.tables.numbers import numbers

MEMBER_HEADINGS = ("member", "memberid", "ensemblemember", "realization", "ensemble")
_START_HEADINGS = (
    "init", "initdate", "inittime", "issuedate", "issued", "issuetime", "rundate", "referencetime",
    "forecastreferencetime",
)  # fmt: skip
_LEAD_HEADINGS = ("lead", "leadtime", "leadday", "leaddays", "leadmonth", "leadmonths")
_OBSERVED = re.compile(r"(.*[\W_])?r?obs(erved|ervations?)?([\W_].*)?", re.I)


@dataclass(frozen=True)
class Runs:
    starts: Days
    of_row: Ints
    leads: Leads
    lead_of_row: Ints
    headings: list[str]


def row_runs(cells: Cells, context: Context) -> Runs | None:
    """The runs of a table with a column of starts, and one of leads or of valid dates."""
    start, lead = cells.column(*_START_HEADINGS), cells.column(*_LEAD_HEADINGS)
    valid = context.options.date_column or cells.column(*DATE_HEADINGS)
    if lead and not start:
        raise InputError(
            f"With the column {lead!r}, it is unclear whether a date is a run's start or what it "
            "forecasts. Call the column of starts `init`."
        )
    if not start or not (lead or valid) or valid == start:
        return None
    issued = parse_column(cells, start, context)
    starts = issued.stamps[issued.of_row].astype("M8[D]")
    if valid:
        dates = row_dates(cells.without([start]), context)
        days = dates.stamps[dates.of_row].astype("M8[D]")
        step = context.options.step or dates.step or "day"
        if (
            not (context.options.step or dates.step)
            and (days == period_starts(days, "month")).all()
        ):
            raise InputError(
                "The forecasts may be for days or for months. Set `step`.", field="step"
            )
        leads, lead_of_row = leads_between(starts, days, step, context)
        used = dates.headings
    else:
        assert lead
        leads, lead_of_row, used = *_counted_leads(cells, lead, context), []
    distinct, of_row = np.unique(starts, return_inverse=True)
    return Runs(distinct, of_row, leads, lead_of_row, [start, *filter(None, [lead]), *used])


def _counted_leads(cells: Cells, heading: str, context: Context) -> tuple[Leads, Ints]:
    said = re.search("day|month", context.options.lead_unit or heading.lower())
    if not said:
        raise InputError(
            f"Set `lead_unit` to day or month, for the column {heading!r}.", field="lead_unit"
        )
    values = numbers(cells, heading, "point", context)
    if values is None or not ((values >= 0) & (values < 10_000) & (values % 1 == 0)).all():
        raise InputError(f"The column {heading!r} must hold whole numbers from 0.")
    offsets, of_row = np.unique(values.astype(int), return_inverse=True)
    leads = Leads("day", offsets.tolist(), context.options.lead_length or 1)
    return (leads if said[0] == "day" else replace(leads, unit="month")), of_row


def member_columns(headings: list[str], forecast: bool, context: Context) -> tuple[str, list[str]]:
    """The name of an ensemble that lies in columns, and those columns; none if there is none."""
    options = context.options
    if options.members:
        if not forecast:
            raise InputError(
                "An ensemble needs `lead_days`, to know when it was issued.", field="lead_days"
            )
        for pattern in options.members:
            if not any(matches(heading, [pattern]) for heading in headings):
                raise InputError(
                    f"No column is called {pattern!r}. The columns are: {some(headings)}.",
                    field="members",
                )
        return "value", [heading for heading in headings if matches(heading, options.members)]
    if not forecast:
        return "", []
    families = defaultdict(dict)  # type: ignore[var-annotated]
    for heading in headings:
        if found := re.fullmatch(r"(.*?)[\W_]*(\d{1,3})", heading):
            families[found[1]][int(found[2])] = heading
    counted = {stem: each for stem, each in families.items() if each.keys() >= {1, 2, 3}}
    if len(counted) > 1:
        raise InputError(
            f"The columns {some(counted)} are all numbered. Set `members`.", field="members"
        )
    for stem, each in counted.items():
        context.note(
            f"The columns {some(each.values(), 3)} were taken as members. `members` changes that."
        )
        return stem or "value", list(each.values())
    if observed := [heading for heading in headings if _OBSERVED.fullmatch(heading)]:
        raise InputError(
            f"As part of a forecast, the observations in {some(observed)} would be known before "
            "they happened. Name every column of observations in `drop`.",
            field="drop",
        )
    return "", []
