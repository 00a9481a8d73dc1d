from datetime import date

import pytest

from headwater.spec.calendar import Span, months_of
from headwater.spec.timing import Case, SeasonTiming
from headwater.spec.validation import Expanding, Holdout, KFold, LeaveYearOut
from headwater.validation.splits import Splitter

WINTER = SeasonTiming(months="Nov-Mar", issue="11-15")


@pytest.mark.parametrize("text", ["Nov-Mar", "november - MARCH", "NDJFM", "Nov–Mar"])
def test_spellings_of_a_season(text):
    assert list(months_of(text)) == [11, 12, 13, 14, 15]


@pytest.mark.parametrize(
    ("months", "issue"),
    [("Nov-Mar-May", "11-15"), ("NDF", "11-15"), ("Nov-Mar", "02-29"), ("Nov-Mar", "15-11")],
)
def test_impossible_timings_are_refused(months, issue):
    with pytest.raises(ValueError, match="expected"):
        SeasonTiming(months=months, issue=issue)


@pytest.mark.parametrize("day", [date(2026, 6, 1), date(2026, 11, 15), date(2027, 3, 31)])
def test_a_winter_crosses_new_year(day):
    case = WINTER.case_on(day)
    assert (case, case.year) == (
        Case(date(2026, 11, 15), date(2026, 11, 1), date(2027, 3, 31)),
        2027,
    )


def test_leap_years():
    assert SeasonTiming(months="Dec-Feb", issue="11-01").case_on(date(2023, 11, 1)).end == date(
        2024, 2, 29
    )
    spring = SeasonTiming(months="Apr-Jul", issue=["02-01", "03-01"])
    assert spring.case_on(date(2024, 2, 29)).issue == date(2024, 2, 1)
    assert spring.case_on(date(2024, 3, 1)).issue == date(2024, 3, 1)


def years_of(scheme, fits_once=False, delay=0):
    cases = WINTER.cases(Span(date(1981, 1, 1), date(1998, 1, 1)))  # water years 1981 to 2000
    splitter = Splitter(
        cases, scheme, fits_once, lambda case: case.end.replace(year=case.end.year + delay)
    )
    return [
        ([c.year for c in split.training], [c.year for c in split.test])
        for split in splitter.splits()
    ]


def test_expanding_trains_only_on_what_is_published():
    assert years_of(Expanding(first_year=2000)) == [(list(range(1981, 2000)), [2000])]
    assert years_of(Expanding(first_year=2000), delay=1) == [(list(range(1981, 1999)), [2000])]
    assert [test for _, test in years_of(Expanding())] == [[year] for year in range(1991, 2001)]


def test_holdout_fits_once():
    assert years_of(Holdout(first_year=1998), fits_once=True) == [
        (list(range(1981, 1998)), [1998, 1999, 2000])
    ]


def test_leaving_years_out_leaves_their_neighbours_out_too():
    training, test = years_of(LeaveYearOut())[9]
    assert (set(range(1981, 2001)) - set(training), test) == ({1989, 1990, 1991}, [1990])
    training, test = years_of(KFold())[1]
    assert (set(range(1981, 2001)) - set(training), test) == (
        set(range(1984, 1990)),
        [1985, 1986, 1987, 1988],
    )
