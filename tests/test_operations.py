"""Readiness, adjustment and live scores in the library."""

from datetime import UTC, date, datetime
from types import SimpleNamespace

import numpy as np
import pytest

import headwater
from app.verification.queries import source_of
from headwater.errors import InputError
from headwater.operations.notebook import Operations
from headwater.simulation import simulate_climate
from tests.daily import made_up as daily
from tests.ensembles import test_outlooks as ensembles
from tests.hydrology import made_up as land
from tests.specs import datasets, winter

CLIMATE = simulate_climate(years=36, first_year=1985, degrees=10)
HEADER = "issue_date,location,exceedance_90,exceedance_50,exceedance_10"


@pytest.fixture(scope="module")
def model():
    return headwater.train(winter(target={"keep_locations": True}), datasets(CLIMATE))


def test_live_scores_of_replayed_dates_equal_the_hindcasts(model):
    operations = Operations(model)
    for year in model.hindcast["water_year"].unique():
        operations.issue(f"{year - 1}-11-15")
    operations.issue("2020-11-15")  # its winter is not over
    scores = operations.scores()
    for column in ("observed", "crps", "climatology_crps", "covered80"):
        np.testing.assert_allclose(scores[column], model.hindcast[column], rtol=1e-9)
    (record,) = operations.verification()
    assert (record.n, record.verdict) == (model.skill.n, model.skill.verdict)
    assert dict(record.overall["crpss"]) == pytest.approx(dict(model.skill.overall["crpss"]))


@pytest.mark.parametrize(
    ("train", "inputs"),
    [
        (lambda: ensembles.trained("multimodel"), ["runs"]),
        (lambda: daily.train("prognosis"), ["forecasts"]),
        (
            lambda: headwater.train(land.summer("land_ensemble"), land.datasets()),
            ["basins", "runs"],
        ),
        (lambda: headwater.train(land.summer(issue="07-01"), land.datasets()), ["basins", "land"]),
    ],
    ids=["multimodel", "daily rain", "land ensemble", "esp in season"],
)
def test_every_family_is_checked_adjusted_and_scored(train, inputs):
    operations = Operations(model := train())
    day = model.hindcast["issue_date"].iloc[-1]
    found = operations.readiness(day)
    assert (found.problems, [each.dataset for each in found.inputs]) == ([], inputs)
    assert not operations.readiness(day.replace(year=day.year + 3)).ready
    raw = operations.issue(day)
    replayed = model.hindcast[model.hindcast["issue_date"] == day]
    for column in ("observed", "crps", "climatology_crps"):
        np.testing.assert_allclose(operations.scores()[column], replayed[column], rtol=1e-6)
    before, after = (each.locations[0].event for each in (raw, operations.adjust(raw, shift=30)))
    assert (after.chance > before.chance) == (before.side == "above")
    assert after.chance != before.chance


def test_readiness_names_what_is_stale_missing_or_unusual(model):
    operations, sst = Operations(model), CLIMATE.sst
    assert operations.readiness("2019-11-15").ready
    operations.update({"sst": sst.sel(time=slice("2019-09"))})
    late = operations.readiness("2019-11-15")
    assert (late.ready, late.possible) == (False, False)
    assert late.problems[0] == "'sst' is needed through 2019-10-31, and ends on 2019-09-30."

    operations.update({"sst": sst.where(sst.time != np.datetime64("2019-08-01"))})
    (problem,) = operations.readiness("2019-11-15").problems
    assert "nino34" in problem

    warm = sst.copy(deep=True)
    warm["sst"].loc[{"time": slice("2019-07", "2019-10")}] += 5
    operations.update({"sst": warm})
    unusual = operations.readiness("2019-11-15")
    assert (unusual.ready, len(unusual.outside_training_range)) == (True, 1)


def test_an_adjustment_keeps_rain_possible_and_is_scored_beside_the_raw_forecast(model):
    operations = Operations(model)
    raw = operations.issue("2018-11-15")
    dry = operations.adjust(raw, shift=-raw.locations[0].median)
    place = dry.locations[0]
    assert (place.exceedance["90"], place.percent_of_median) == (0, pytest.approx(0, abs=1e-9))
    assert place.mean > 0
    assert place.terciles.below > 0.99
    operations.adjust(dry, shift=1000)
    published, unadjusted = operations.verification()
    assert unadjusted.comparison.pinball_skill.value < 0
    assert unadjusted.overall["crps"].value < published.overall["crps"].value


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\n2018-11-15,north,100,200,1300.5",
        "date,basin,90% (cm),50% (cm),10% (cm)\n2018-11-15,north,10,20,130.05",
        f"{HEADER}\n,,cm,cm,cm\n2018-11-15,north,10,20,130.05",
        f"{HEADER},units\n2018-11-15,north,10,20,130.05,cm",
        f"Units: cm\n{HEADER}\n2018-11-15,north,10,20,130.05",
        "Official outlooks\n\nIssue Date;Basin;10%;50%;90%\n15.11.2018;NORTH;1300,5;200;100\n\n",
        f'{HEADER},target_end\n11/15/2018,north,100,200,"1,300.5",3/31/2019\n11/15/2018,south,,,,3/31/2019',
    ],
)
def test_outside_forecasts_as_people_save_them(model, tmp_path, text):
    (path := tmp_path / "official.csv").write_text(text)
    (operations := Operations(model)).read_outside("nrcs", path)
    ((_, row),) = operations.scores().iterrows()
    rain = float(CLIMATE.rain["precip"].sel(basin="north", time=slice("2018-11", "2019-03")).sum())
    assert 100 < rain < 1300
    assert row[["pinball10", "pinball50", "pinball90", "covered80"]].tolist() == pytest.approx(
        [0.1 * (rain - 100), 0.5 * abs(rain - 200), 0.1 * (1300.5 - rain), 1]
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}\n2018-11-15,north,300,200,100", "the dry end"),
        (f"{HEADER}\n2018-11-15,north,100,,300", "is missing"),
        (f"{HEADER}\n2018-11-15,north,-999,-999,-999", "below zero"),
        (f"{HEADER}\n2018,north,1,2,3", "names no day"),
        (f"{HEADER}\n2018-11-15,east,1,2,3", "none of the model's locations"),
        (f"{HEADER}\n2018-11-15,north,1,2,3\n2018-11-15,north,1,2,4", "repeats north"),
        (f"{HEADER},target_start\n2018-11-15,north,1,2,3,2018-12-01", "not the start"),
        ("date,location,low,high\n2018-11-15,north,1,2", "exceedance_90"),
    ],
)
def test_an_outside_table_that_would_score_wrongly_is_refused(model, tmp_path, text, cause):
    (path := tmp_path / "official.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        Operations(model).read_outside("nrcs", path)


@pytest.mark.parametrize(
    ("published", "ended", "source"),
    [
        ("01-01", None, "published"),
        ("01-01", "03-01", "replaced"),
        ("01-01", "07-15", "published"),  # withdrawing a miss does not erase it
        ("07-15", None, "late"),
    ],
)
def test_hindsight_cannot_improve_the_record(published, ended, source):
    start, end = (
        day and datetime.fromisoformat(f"2027-{day}").replace(tzinfo=UTC)
        for day in (published, ended)
    )
    forecast = SimpleNamespace(
        scheduled_date=date(2027, 1, 1),
        target_start=date(2027, 4, 1),
        target_end=date(2027, 7, 31),
        published_at=start,
        ended_at=end,
    )
    assert source_of(forecast) == source
