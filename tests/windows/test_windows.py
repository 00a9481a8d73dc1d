from datetime import date
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.linear_model import LinearRegression

import headwater
from headwater.errors import InputError, UnavailableError
from headwater.methods.windows.adaptive import geometric_median
from headwater.methods.windows.rodeo import normalised_mean
from headwater.solvers import analogues
from headwater.spec.calendar import Span
from headwater.spec.timing import WindowTiming
from tests.windows.made_up import DATA, ENSEMBLE, OCEAN, RUNS, STATIONS, train, weeks

trained = cache(train)
DAILY = STATIONS.tmean.sel(station="s1").to_series()
WINDOWS = DAILY.rolling(14).mean().shift(-13)
BASE = WINDOWS["2003":"2015"]
NORMALS = BASE.groupby(BASE.index.strftime("%m-%d")).mean()
NORMALS["02-29"] = NORMALS["02-28"]
NORMAL = pd.Series(NORMALS[WINDOWS.index.strftime("%m-%d")].to_numpy(), WINDOWS.index)


def first_station(model, issue="2018-07-01"):
    return model.forecast(issue).locations[0]


def test_the_calendar_has_26_fortnights_from_its_first_day():
    timing = WindowTiming(kind="window", lead_days=14, first_issue="04-18")
    cases = [
        case
        for case in timing.cases(Span(date(2011, 1, 1), date(2013, 1, 1)))
        if timing.year_of(case) == 2011
    ]
    assert (len(cases), cases[0].start, cases[0].end, cases[-1].issue) == (
        26,
        date(2011, 5, 2),
        date(2011, 5, 15),
        date(2012, 4, 2),
    )


@pytest.mark.parametrize("issue", ["2016-02-15", "2018-07-01"])
def test_the_normal_is_the_month_day_mean_of_the_base_years_known_by_then(issue):
    place, start = (
        first_station(trained("climatology"), issue),
        pd.Timestamp(issue) + pd.Timedelta(days=14),
    )
    last = 2014 if issue < "2016-04" else 2015
    same_day = BASE[
        BASE.index.strftime("%m-%d") == start.strftime("%m-%d").replace("02-29", "02-28")
    ][: str(last)]
    assert (place.normal.last_year, place.mean, place.anomaly) == (
        last,
        pytest.approx(same_day.mean()),
        pytest.approx(0, abs=1e-9),
    )


def test_damped_persistence_matches_its_formula():
    anomaly = WINDOWS - NORMAL
    pairs = pd.DataFrame({"now": anomaly, "before": anomaly.shift(29)})[:"2018-06-16"].dropna()
    in_common_year = pd.to_datetime(
        "2001-" + pairs.index.strftime("%m-%d").str.replace("02-29", "02-28")
    )
    pairs = pairs[np.abs((in_common_year - pd.Timestamp("2001-07-15")).days) <= 56]
    damping = pairs["now"] @ pairs["before"] / (pairs["before"] @ pairs["before"])
    assert first_station(trained("damped_persistence")).anomaly == pytest.approx(
        damping * anomaly["2018-06-16"]
    )


def test_persistence_plus_is_least_squares_on_all_published_dates():
    x = pd.concat([WINDOWS.shift(29), WINDOWS.shift(58), NORMAL], axis=1).dropna()
    line = LinearRegression().fit(x[:"2018-06-16"].to_numpy(), WINDOWS[x.index][:"2018-06-16"])
    expected = line.predict(x.loc[["2018-07-15"]].to_numpy())[0]
    assert first_station(train("persistence_plus", predictors=[])).mean == pytest.approx(expected)


def test_the_raw_forecast_is_the_newest_run_and_debiasing_beats_it():
    raw = train({"kind": "dynamical", "debias": False})
    run = RUNS.tmean.sel(station="s1").sel(init="2018-07-01", method="ffill")
    lead = (pd.Timestamp("2018-07-15") - pd.Timestamp(run.init.item())).days
    assert first_station(raw).mean == pytest.approx(
        run.sel(lead=slice(lead, lead + 13)).mean().item(), rel=1e-6
    )
    for kind in ("dynamical", "dynamical_plus", "abc"):
        assert trained(kind).skill.overall["rmse"].value < 0.7 * raw.skill.overall["rmse"].value


def test_the_geometric_median_has_the_least_total_distance():
    maps = np.random.default_rng(0).gamma(1, size=(40, 5))
    best = minimize(lambda point: np.linalg.norm(maps - point, axis=1).sum(), maps.mean(axis=0)).x
    np.testing.assert_allclose(geometric_median(maps), best, atol=1e-3)


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_the_ensembles_cosine_is_at_least_the_members_mean_in_size(seed, members):
    rng = np.random.default_rng(seed)
    maps, truth = rng.normal(size=(12, members)) * rng.lognormal(size=members), rng.normal(size=12)
    own = truth @ maps / np.linalg.norm(maps, axis=0) / np.linalg.norm(truth)
    blend = normalised_mean(maps)
    assert truth @ blend / np.linalg.norm(blend) / np.linalg.norm(truth) / own.mean() >= 1 - 1e-9


def test_cosines_by_date_season_and_year_stand_beside_their_baselines():
    skill, rows = trained("auto").skill, trained("auto").hindcast
    first = rows[rows["issue_date"] == date(2017, 4, 18)]
    seen, said = (first[name] - first["climatology_mean"] for name in ("observed", "mean"))
    assert skill.by_date[0].values["cosine"] == pytest.approx(
        seen @ said / np.linalg.norm(seen) / np.linalg.norm(said)
    )
    assert skill.overall["cosine"].value == pytest.approx(
        np.mean([day.values["cosine"] for day in skill.by_date])
    )
    assert [(year.year, year.n) for year in skill.by_year] == [(2017, 13), (2018, 13)]
    assert sum(
        season.n * season.overall["cosine"].value for season in skill.by_season
    ) / 26 == pytest.approx(skill.overall["cosine"].value)
    assert list(skill.cosine_baselines) == ["above_normal_everywhere", "climatological_median"]
    assert skill.overall["correlation"].value < 0.8, "the seasonal cycle alone would give 0.95"
    assert skill.verdict == "unproven", "two years prove nothing"


def test_rain_is_never_negative_and_its_median_flatters_the_cosine():
    model = train("auto", "precip", predictors=[])
    assert model.hindcast["exceedance_90"].min() >= 0
    assert 0.72 < model.skill.overall["coverage80"].value < 0.88
    assert model.skill.cosine_baselines["climatological_median"].value > 0.05


def test_selection_and_analogues_are_reported():
    model = trained("ensemble")
    forecast, (settings,) = model.forecast("2018-07-01"), model.settings
    assert len(forecast.details["analogue_dates"]) == 20
    assert max(forecast.details["analogue_dates"]) <= "2018-06-16"
    assert set(forecast.details["selected"]) <= set(settings["inclusion_frequency"])
    assert 0 < settings["amplitude"] < 1.5


def test_it_forecasts_beyond_the_record():
    forecast = train("pooled").forecast()
    assert (forecast.issue_date, forecast.target_start) == (date(2020, 1, 2), date(2020, 1, 16))
    assert all(place.mean is not None for place in forecast.locations)


def test_the_next_date_learns_only_the_new_days(monkeypatch):
    from headwater.methods.windows import rodeo

    model, learnt = trained("autoknn"), []
    model.forecast("2019-06-01")
    model.pipeline.record.frame = None  # as in a new process, which has only the stored fit

    def advance(state, days, anomaly, through, *options):
        learnt.append(through - state.through)
        return analogues.advance(state, days, anomaly, through, *options)

    monkeypatch.setattr(rodeo, "advance", advance)
    model.forecast("2019-06-08")
    model.forecast("2019-06-15")
    assert learnt[0] < 100
    assert learnt[1:] == [7]


def test_gaps_and_predictors_that_stop_or_start_late_are_reported():
    gappy = STATIONS.copy(deep=True)
    gappy.tmean.loc[{"station": "s2", "time": slice("2018-06-20", "2018-06-22")}] = np.nan
    data = {
        "stations": gappy,
        "ocean": OCEAN.sel(time=slice("2018-02")),
        "runs": RUNS.sel(init=slice("2017", None)),
    }
    forecast = train("multillr", data=data).forecast("2018-07-01")
    assert [place.mean is None for place in forecast.locations].count(False) >= 5
    assert "ocean sst component 1" in forecast.warnings[0]
    assert "runs tmean" in forecast.warnings[0]
    assert all(
        place.mean is not None
        for place in train("auto", data=data).forecast("2018-07-01").locations
    )


def test_window_models_enter_selections():
    spec = {key: value for key, value in weeks("auto").items() if key not in ("method", "normals")}
    candidates = [{"method": {"kind": kind}} for kind in ("climatology", "dynamical")]
    board = headwater.select(spec | {"candidates": candidates}, DATA).leaderboard
    assert (board.best, board.n, board.entries[1].overall["crpss"].value) == ("dynamical", 26, 0)


@pytest.mark.parametrize("name", ["anomaly", "terciles", "hindcast"])
def test_maps_are_drawn(name, tmp_path):
    trained("auto").plot(name, path := tmp_path / "map.svg")
    assert "SIMULATED" in path.read_text()


@pytest.mark.parametrize(
    ("method", "changes", "cause"),
    [
        ("auto", {"data": {"stations": STATIONS.resample(time="MS").mean()}}, "needs daily data"),
        ("auto", {"train_from": 2012}, "Too few years"),
        ("auto", {"validation": {"kind": "kfold"}}, "expanding or holdout"),
        ("gtv", {}, "for season timing"),
        ("abc", {"predictors": []}, "needs an `ensemble` predictor"),
        (
            "multillr",
            {"target": {"dataset": "stations", "variable": "tmean", "locations": ["s1"]}},
            "at least 3",
        ),
        ("dynamical", {"timing": {"lead_days": 40}}, "short of the window"),
        ("dynamical", {"data": {"runs": RUNS.isel(station=[0, 1])}}, "does not cover"),
        (
            "dynamical",
            {"data": {"runs": RUNS.sel(init=slice("2018-06", None))}},
            "Too short a record",
        ),
        (
            "dynamical",
            {"predictors": [ENSEMBLE | {"dataset": "stations", "variable": "tmean"}]},
            "not a dynamical forecast",
        ),
        (
            "auto",
            {"predictors": [{"kind": "field", "dataset": "ocean", "months": "Jul"}]},
            "`last` published",
        ),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(method, changes, cause):
    with pytest.raises(InputError, match=cause):
        train(method, **changes)


def test_a_stopped_record_gives_no_forecast():
    late = DAILY.index[-1] + pd.Timedelta(days=60)
    with pytest.raises(UnavailableError, match="Bring it up to date"):
        trained("pooled").forecast(late.date())


def test_training_from_after_the_record_is_refused():
    with pytest.raises(InputError, match="record ends on"):
        train("pooled", train_from=2026)


def test_a_whole_hindcast_in_other_units_is_refused():
    runs = RUNS.assign(tmean=(RUNS.tmean + 25).assign_attrs(RUNS.tmean.attrs))
    with pytest.raises(InputError, match="runs tmean averages .* labelled wrongly"):
        train("dynamical", data={"runs": runs})


def test_forecast_from_is_not_passed_over_in_silence():
    predictor = {"kind": "field", "dataset": "ocean", "forecast_from": "runs"}
    with pytest.raises(InputError, match="takes no forecast_from"):
        train("multillr", predictors=[predictor])
