"""Records as they really come: late, stopped, blank in places, or revised."""

from datetime import date

import numpy as np
import pytest

from headwater.errors import InputError, UnavailableError
from headwater.pipeline import Pipeline
from headwater.readers.objects import as_dataset
from headwater.spec.model import ModelSpec
from tests.windows.made_up import DATA, OCEAN, PREDICTORS, RUNS, STATIONS, train, weeks


def pipeline(method="pooled", data=None, **changes):
    datasets = {name: as_dataset(each) for name, each in (DATA | (data or {})).items()}
    return Pipeline.of(ModelSpec(**weeks(method, **changes)), datasets)


def stations(first=None, last=None, **where):
    """With no temperature from ``first`` to ``last``."""
    changed = STATIONS.copy(deep=True)
    changed.tmean.loc[{"time": slice(first, last), **where}] = np.nan
    return {"stations": changed}


def test_a_station_that_has_stopped_is_named():
    outlook = train("pooled", data=stations("2019-06-01", station="s1")).forecast()
    assert any("the last 14 days at s1" in each for each in outlook.warnings)


def test_a_target_that_stops_before_the_scored_years_says_so():
    with pytest.raises(InputError, match="stop before 2009-01"):
        train("pooled", data=stations("2009-01-01"))


def test_a_blank_calibration_period_is_refused():
    each = pipeline("auto", stations("2008-01-01", "2017-12-31"))
    with pytest.raises(UnavailableError, match="Too short a record"):
        each.fit(next(iter(each.splits.values())))


def test_a_field_whose_first_month_is_blank_is_still_read():
    blank = OCEAN.where(OCEAN.time > OCEAN.time[0])
    whole, late = (pipeline(data={"ocean": each}).record.features[0] for each in (OCEAN, blank))
    assert np.isfinite(late.values[200:-400]).all()
    np.testing.assert_allclose(late.values[200:], whole.values[200:])


def test_a_partial_first_year_does_not_count_toward_a_base_period():
    data = {"stations": STATIONS.sel(time=slice("2003-09-01", None))}
    model = train("damped_persistence", data=data, normals={"first_year": 2003, "last_year": 2012})
    assert model.forecast("2018-03-01").locations[0].mean is not None


def test_a_stored_fit_is_dropped_when_anything_that_it_read_is_revised():
    def fingerprint(**data):
        each = pipeline("abc", data)
        return each.fingerprint(each.split_for(each.spec.timing.case_on(date(2018, 6, 1))))

    in_a_gap = stations("2010-01-05", "2010-01-05")["stations"]
    in_a_gap.tmean.loc[{"time": "2010-01-08"}] = np.nan
    revised = in_a_gap.copy(deep=True)
    revised.tmean.loc[{"time": "2010-01-06"}] += 5
    assert fingerprint(stations=in_a_gap) != fingerprint(stations=revised)
    lead = next(name for name in RUNS.dims if "lead" in name)
    assert fingerprint(runs=RUNS.where(RUNS[lead] != RUNS[lead][2], 0)) != fingerprint()
    assert fingerprint(**stations("2019-01-01")) == fingerprint()


def test_two_predictors_of_one_variable_keep_distinct_names():
    twice = [PREDICTORS[2], PREDICTORS[2] | {"last": 3}]
    assert len({each.name for each in pipeline(predictors=twice).record.features}) == 4


def test_a_model_of_one_season_scores_and_forecasts_only_that():
    timing = {"kind": "window", "lead_days": 14, "months": "Dec-Feb"}
    model = train("damped_persistence", timing=timing)
    assert {day.month for day in model.hindcast["target_start"]} == {12, 1, 2}
    with pytest.raises(UnavailableError, match="is for Dec-Feb"):
        model.forecast("2018-07-01")
