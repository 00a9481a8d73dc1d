from datetime import date

import numpy as np

from headwater.cases.view import last_published
from headwater.data.dataset import Dataset, Variable
from headwater.data.locations import Points
from headwater.data.periods import Leads, Periods
from headwater.spec.calendar import Span

RUNNING = Periods("3_months", np.arange("2019-10", "2020-03", dtype="M8[M]").astype("M8[D]"))


def dataset(periods, values, units=None, **more):
    return Dataset(periods, Points.of(["a"]), {"x": Variable.of(values, units)}, **more)


def test_a_season_is_read_whole_and_only_after_it_ends():
    assert RUNNING.end[2] == np.datetime64("2020-02-29")
    assert RUNNING.rows(Span(date(2019, 12, 1), date(2020, 2, 29))) == slice(2, 3)
    assert RUNNING.rows(Span(date(2020, 1, 1), date(2020, 1, 31))) is None
    assert RUNNING.rows(Span(date(2019, 10, 1), date(2020, 3, 31))) is None
    day = date(2020, 2, 15)
    assert RUNNING.end_before(day) == date(2020, 1, 31)
    assert RUNNING.start_of(date(2020, 1, 31)) == date(2019, 11, 1)
    assert last_published(dataset(RUNNING, np.ones((5, 1))), day) < day


def test_rates_add_up_over_seasons_and_leads():
    first = np.array([0])
    seasons = dataset(RUNNING, np.ones((5, 1)), "mm/month")
    np.testing.assert_allclose(seasons.read("x", slice(2, 3), first, "mm"), 3)
    runs = Periods("day", np.array(["2020-01-15"], "M8[D]"))
    leads = Leads("month", [0, 1])
    forecast = dataset(runs, np.ones((1, 2, 1, 1)), "mm/day", members=("1",), leads=leads)
    np.testing.assert_allclose(forecast.read("x", slice(None), first, "mm").ravel(), [31, 29])
    assert forecast.published(date(2020, 1, 15)) == date(2020, 1, 15)
