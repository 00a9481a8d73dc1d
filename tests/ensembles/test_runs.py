"""Reading members: which run, which leads, which places and units."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from headwater.cases.view import View
from headwater.data.dataset import Dataset, Variable
from headwater.data.locations import Grid, Points
from headwater.data.periods import Leads, Periods
from headwater.ensembles.runs import open_models
from headwater.errors import InputError, UnavailableError
from headwater.spec.calendar import Span, month_span

STARTS = np.arange("2000-01", "2003-01", dtype="M8[M]").astype("M8[D]")
MONTHLY = Leads("month", [0, 1, 2, 3])
SITE = Points.of(["site"])
JULY, SUMMER = month_span(2001, 7), Span(date(2001, 6, 1), date(2001, 8, 31))


def runs(leads=MONTHLY, units="mm", places=SITE, **changes):
    """Each value is 100 x its run's month, plus its lead. The third member is padding."""
    month = STARTS.astype("M8[M]").astype(int) % 12 + 1
    values = (100.0 * month[:, None] + leads.offsets)[..., None, None] * np.ones((3, len(places)))
    values[:, :, 2] = np.nan
    variables = {"rain": Variable.of(values, units)}
    dataset = Dataset(Periods("day", STARTS), places, variables, 0, ("a", "b", "c"), leads)
    return replace(dataset, **changes)


def read(dataset, issue, span, reduce="sum", units="mm", places=SITE, as_of=date.max):
    view = View({"runs": dataset}, as_of)
    (model,) = open_models(view, "runs", None, places, units, reduce, "predictors.0")
    return model.members(view, date.fromisoformat(issue), [span])[:, 0]


@pytest.mark.parametrize(
    ("issue", "latency", "expected"),
    [
        ("2001-06-01", 0, 601),
        ("2001-06-08", 8, 502),
        ("2001-06-09", 8, 601),
        ("2001-07-31", 0, 700),
        ("2001-08-15", 0, 700),  # August's run does not cover July
    ],
)
def test_takes_the_newest_published_run_that_covers_the_span(issue, latency, expected):
    assert read(runs(latency_days=latency), issue, JULY).tolist() == [[expected]] * 2


def test_an_older_run_never_stands_in_for_one_that_is_late():
    with pytest.raises(UnavailableError, match="no run for 2001-07-01 .* by 2001-05-31"):
        read(runs(), "2001-06-01", JULY, as_of=date(2001, 5, 31))
    with pytest.raises(UnavailableError, match="Its runs start from 2000-01-01 to 2002-12-01"):
        read(runs(), "2003-01-01", month_span(2003, 2))


def test_models_of_one_dataset_may_start_on_different_days():
    values = np.array([5.0, np.nan]).reshape(2, 1, 1, 1)
    starts = Periods("day", np.array(["2001-07-01", "2001-07-05"], "M8[D]"))
    dataset = Dataset(
        starts, SITE, {"a": Variable.of(values, "mm")}, 0, ("1",), Leads("month", [0])
    )
    assert read(dataset, "2001-07-09", JULY).tolist() == [[5]]


@pytest.mark.parametrize(
    ("leads", "units", "span", "reduce", "expected"),
    [
        (MONTHLY, "mm", SUMMER, "sum", 1803),
        (MONTHLY, "inch", JULY, "sum", 601 * 25.4),
        (MONTHLY, "mm/day", SUMMER, "sum", 600 * 30 + 601 * 31 + 602 * 31),
        (MONTHLY, "mm", SUMMER, "mean", (600 * 30 + 601 * 31 + 602 * 31) / 92),
        (MONTHLY, "mm", Span(date(2001, 6, 21), JULY.end), "sum", 200 + 601),
        (Leads("day", list(range(70))), "mm/day", JULY, "sum", 31 * 645),
        (Leads("month", [0, 1, 2], 3), "mm", SUMMER, "sum", 600),
    ],
)
def test_adds_up_leads(leads, units, span, reduce, expected):
    assert read(runs(leads, units), "2001-06-01", span, reduce) == pytest.approx(expected)


def test_a_season_is_not_split_into_months():
    with pytest.raises(UnavailableError, match="3-month values"):
        read(runs(Leads("month", [0, 1, 2], 3)), "2001-06-01", JULY)


def test_interpolates_a_grid_and_skips_its_empty_cells():
    dataset = runs(places=Grid(np.array([10.0, 12]), np.array([350.0, 352])))
    values = dataset.variables["rain"].read(slice(None))
    values[:, :, 0], values[:, :, 1] = [0, 4, 8, 12], [np.nan, 4, 8, 12]
    places = Points.of(["x"], latitude=np.array([11.0]), longitude=np.array([-9.5]))
    assert read(dataset, "2001-06-01", JULY, places=places)[:, 0] == pytest.approx([5, 5 / 0.625])
    with pytest.raises(InputError, match="does not cover the locations x"):
        read(dataset, "2001-06-01", JULY, places=replace(places, latitude=np.array([20.0])))
    with pytest.raises(InputError, match="needs the latitude and longitude of site"):
        read(dataset, "2001-06-01", JULY)
