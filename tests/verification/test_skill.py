from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import r2_score, root_mean_squared_error

from headwater.distribution import Members
from headwater.verification.assessment import assess


def hindcast(years, locations=1, seed=0, advantage=0.0):
    rng, size = np.random.default_rng(seed), years * locations
    year = np.repeat(np.arange(1950, 1950 + years), locations)
    observed = rng.normal(1000, 5, size)
    return pd.DataFrame(
        {
            "issue_date": [date(each, 1, 1) for each in year],
            "target_start": date(2000, 1, 1),
            "target_end": date(2000, 3, 31),
            "below": 0.3,
            "above": 0.3,
            "lower_edge": 998.0,
            "upper_edge": 1002.0,
            "year": year,
            "issue": "01-01",
            "location": np.tile(np.arange(locations).astype(str), years),
            "observed": observed,
            "mean": observed + rng.normal(0, 3, size),
            "climatology_mean": 1001.0,
            "climatology_size": 30.0,
            "crps": rng.gamma(4, size=size) * (1 - advantage),
            "climatology_crps": rng.gamma(4, size=size),
            "rps": 0.3,
            "climatology_rps": 0.4,
            "covered80": (rng.random(size) < 0.8).astype(float),
        }
    )


def skill_of(rows):
    return assess(rows, scheme="expanding", past_only=True, units="mm", simulated=True)


def test_values_match_plain_formulas():
    rows = hindcast(30)
    value = {name: each.value for name, each in skill_of(rows).overall.items()}
    observed, mean = rows["observed"], rows["mean"]
    assert value["rmse"] == pytest.approx(root_mean_squared_error(observed, mean))
    assert value["r2"] == pytest.approx(r2_score(observed, mean))
    assert value["correlation"] == pytest.approx(observed.corr(mean))
    assert value["msess"] == pytest.approx(
        1 - ((observed - mean) ** 2).sum() / ((observed - 1001) ** 2).sum()
    )
    assert value["rpss"] == pytest.approx(0.25)


def test_the_overall_score_is_the_mean_of_locations_with_their_own_gaps():
    rows = hindcast(20, 3).drop(index=[0, 3, 4])
    skill = skill_of(rows)
    own = rows.groupby("location")[["crps", "climatology_crps"]].sum()
    assert skill.overall["crpss"].value == pytest.approx(
        (1 - own["crps"] / own["climatology_crps"]).mean()
    )
    assert {place.location: place.n for place in skill.by_location} == {"0": 18, "1": 19, "2": 20}
    assert skill.n == 20


def test_copies_of_a_location_are_no_more_evidence():
    one = hindcast(25)
    many = pd.concat([one.assign(location=name) for name in "abcdef"], ignore_index=True)
    assert skill_of(many).overall["crpss"].low == pytest.approx(skill_of(one).overall["crpss"].low)


def test_under_ten_years_the_interval_is_a_t_interval_on_differences():
    rows = hindcast(7)
    low, high = stats.ttest_rel(rows["climatology_crps"], rows["crps"]).confidence_interval(0.9)
    skill, scale = skill_of(rows), rows["climatology_crps"].mean()
    assert skill.interval_method == "t_interval"
    assert (skill.overall["crpss"].low, skill.overall["crpss"].high) == pytest.approx(
        (low / scale, high / scale)
    )


@pytest.mark.parametrize(
    ("years", "advantage", "verdict"),
    [
        (4, 0.99, "unproven"),
        (6, 0.99, "skilful"),
        (30, 0.5, "skilful"),
        (30, -1, "worse_than_climatology"),
    ],
)
def test_verdicts(years, advantage, verdict):
    assert skill_of(hindcast(years, advantage=advantage)).verdict == verdict


@pytest.mark.parametrize("years", [5, 12, 30])
def test_equal_forecasts_are_seldom_called_skilful(years):
    places = skill_of(hindcast(years, 600)).by_location
    assert 0.02 < np.mean([place.verdict == "skilful" for place in places]) < 0.1


def test_an_undefined_score_is_null():
    skill = skill_of(hindcast(12).assign(mean=1000.0))
    assert skill.overall["correlation"].model_dump() == {"value": None, "low": None, "high": None}


@pytest.mark.parametrize("years", [7, 25])
def test_a_desert_with_one_wet_year_leaves_the_intervals_sensible(years):
    rows = hindcast(years, 50)
    desert = rows["location"] == "0"
    rain = np.r_[30, np.random.default_rng(1).uniform(0, 1e-3, years - 1)]
    rows.loc[desert, ["observed", "climatology_crps"]] = np.c_[rain, rain]
    rows.loc[desert, "mean"] = np.linspace(2, 1, years)
    rows.loc[desert, "climatology_mean"] = 0.0
    skill = assess(
        rows, scheme="holdout", past_only=True, concurrent=True, units="", simulated=True
    )
    for name in ("r2", "msess", "crpss", "nse", "kge"):
        found = skill.overall[name]
        own = [place.overall[name].value for place in skill.by_location]
        assert found.value == pytest.approx(np.mean(own))
        assert found.value - 0.4 < found.low < found.value < found.high < found.value + 0.4
    assert min(each.values["msess"] for each in skill.by_year) > -1


def test_the_interval_of_many_locations_is_as_wide_as_chance_makes_the_score():
    found = [skill_of(hindcast(20, 30, seed)).overall["r2"] for seed in range(60)]
    usual = np.mean([each.value for each in found])
    assert 0.8 <= np.mean([each.low < usual < each.high for each in found]) < 1


@pytest.mark.parametrize(("loss", "verdict"), [(1, "unproven"), (1.05, "worse_than_climatology")])
def test_a_forecast_is_not_condemned_for_the_fair_score_alone(loss, verdict):
    """Its 30 training years, issued as they are, lose 1/30 to their own fair score."""
    rows = hindcast(25, 200)
    rng = np.random.default_rng(2)
    past, outcome = rng.normal(size=(len(rows), 30)), rng.normal(size=len(rows))
    climatology = Members(past, np.full(len(rows), -np.inf))
    rows["crps"] = loss * climatology.table.crps(outcome)
    skill = skill_of(rows.assign(climatology_crps=climatology.crps(outcome)))
    assert skill.overall["crpss"].value < -0.02
    assert skill.verdict == verdict
    if loss == 1:
        assert np.mean([place.verdict != "unproven" for place in skill.by_location]) < 0.1
