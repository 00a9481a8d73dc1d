"""Daily models as users bring them: with gaps, dry stations, odd runs and mistakes."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest

import headwater
from headwater.errors import InputError, UnavailableError
from headwater.pipeline import Pipeline
from headwater.readers.objects import as_dataset
from headwater.spec.model import ModelSpec
from tests.daily.made_up import DATA, FIELDS, QUICK, TOMORROW, spec, train

CONCURRENT = {"kind": "concurrent", "months": "Dec-Feb"}
GAUGES, FORECASTS, ENSEMBLE = DATA["gauges"], DATA["forecasts"], DATA["ensemble"]


def opened(way="prognosis", data=None, **changes):
    datasets = {name: as_dataset(each) for name, each in (DATA | (data or {})).items()}
    return Pipeline.of(ModelSpec.model_validate(spec(way, **changes)), datasets)


def changed(dataset, change):
    dataset = dataset.copy(deep=True)
    for values in dataset.data_vars.values():
        change(values.data)
    return dataset


def test_the_default_on_reanalysis_is_a_calibrated_upper_bound(tmp_path):
    model = train(timing=CONCURRENT, predictors=[FIELDS], method={"kind": "auto"})
    scores = {name: each.value for name, each in model.skill.overall.items()}
    assert (model.skill.kind, model.skill.n) == ("simulation", 180)
    assert scores["crpss"] > 0.4 and scores["hss"] > 0.4 and scores["cqvss95"] > 0.4
    assert 0.75 < scores["coverage80"] < 0.87 and 0.02 < scores["passed95"] < 0.08
    assert set(model.settings[0]) > {"pca", "lasso", "pca_lasso", "chance_for_alert"}
    trials = model.diagnostic("reduction")
    assert trials.loc[trials.groupby("reduction")["loss"].idxmin(), "chosen"].all()

    slopes = model.diagnostic("coefficients", location="coast")
    steepest = slopes.loc[slopes["coefficient"].idxmin()]
    assert (steepest["variable"], steepest["predictor_location"]) == ("psl", "37.5N_237.5E")
    assert len(model.diagnostic("quantile_fan")) == 180
    model.plot("quantile_fan", tmp_path / "fan.svg")
    assert "SIMULATED" in (tmp_path / "fan.svg").read_text()


def test_perfect_prognosis_removes_the_forecast_models_bias():
    """Members that are the observations, biased, give what the observations give."""
    fields = DATA["fields"]
    copies = (0.5 * fields + 7).expand_dims(lead_day=[0], member=[0, 1]).rename(time="init")
    same_day = TOMORROW | {"lead_days": 0}
    from_members = train(data={"forecasts": copies}, timing=same_day).hindcast
    from_fields = train(timing=CONCURRENT, validation={"kind": "holdout", "first_year": 2016})
    np.testing.assert_allclose(from_members["mean"], from_fields.hindcast["mean"], 0.01, 0.01)


def test_forecasts_may_name_their_fields_otherwise_and_a_new_variable_changes_nothing():
    named = FIELDS | {"forecast_from": "forecasts", "forecast_variables": ["prmsl", "r_*"]}
    data = {"forecasts": FORECASTS.rename(psl="prmsl", humidity="r_850")}
    model = train(data=data, predictors=[named])
    assert model.forecast() == train().forecast()
    data["fields"] = DATA["fields"].assign(extra=DATA["fields"].psl ** 2)
    later = opened(data=data, **model.pipeline.settled_spec().model_dump())
    split = later.final_splits["any"]
    assert later.fingerprint(split) == model.pipeline.fingerprint(split)


def test_a_longer_lead_has_less_skill_and_more_spread():
    near, far = (train(timing=TOMORROW | {"lead_days": lead}) for lead in (0, 3))
    assert near.skill.overall["crpss"].value > far.skill.overall["crpss"].value > 0.1
    spreads = [
        np.mean([model.forecast(day).locations[0].figures["spread_of_members"] for day in days])
        for model in (near, far)
        for days in [[date(2016, 1, day) for day in range(1, 30)]]
    ]
    assert spreads[1] > 2 * spreads[0] > 0


def test_statistics_beat_the_ensemble_that_they_read():
    model = train("statistics")
    assert set(model.skill.baselines) == {
        "climatology", "linear", "raw_ensemble", "corrected_ensemble",
    }  # fmt: skip
    assert model.skill.baselines["raw_ensemble"].model_against_it["crpss"].value > 0.2
    raw = train("statistics", method={"kind": "raw_members"}).hindcast
    np.testing.assert_allclose(raw["crps"], model.hindcast["crps_of_raw_ensemble"])
    run = ENSEMBLE.precip.sel(init="2015-11-30", lead_day=1, station="coast")
    assert raw["mean"][0] == pytest.approx(1000 * run.mean())


def test_a_window_of_days_adds_up_the_leads_of_the_newest_run_that_was_published():
    late = {"ensemble": ENSEMBLE.assign_attrs(latency_days=1)}
    model = train(
        "statistics", late, timing=TOMORROW | {"length_days": 2}, method={"kind": "raw_members"}
    )
    forecast = model.forecast("2016-01-10")
    run = ENSEMBLE.precip.sel(init="2016-01-09", lead_day=[2, 3], station="coast")
    assert forecast.locations[0].mean == pytest.approx(1000 * run.sum("lead_day").mean())
    assert forecast.details == {"runs": ["ensemble 2016-01-09"]}


def test_totals_of_several_days_give_the_mean_day():
    pairs = ENSEMBLE.sel(lead_day=[1, 2]).sum("lead_day", skipna=False, keep_attrs=True)
    totals = as_dataset(pairs.expand_dims(lead_day=[1], axis=1))
    totals = replace(totals, leads=replace(totals.leads, length=2))
    options = {
        "timing": TOMORROW | {"length_days": 2},
        "target": {"dataset": "gauges", "reduce": "mean"},
        "method": {"kind": "raw_members"},
    }
    by_day, by_pair = (
        train("statistics", {"ensemble": each}, **options).hindcast for each in (ENSEMBLE, totals)
    )
    np.testing.assert_allclose(by_pair["mean"], by_day["mean"], rtol=1e-5)


@pytest.mark.parametrize(("name", "units"), [("v850", "m s-1"), ("gh", "m"), ("pc1", None)])
def test_a_lone_variable_that_is_not_rain_keeps_its_sign_and_is_no_baseline(name, units):
    signed = (np.sqrt(ENSEMBLE.precip) * 1e4 - 2000).drop_attrs().to_dataset(name=name)
    signed[name].attrs = {"units": units} if units else {}
    assert (signed[name] < 0).sum() > 0.9 * signed[name].count()
    skill = train("statistics", {"ensemble": signed}).skill
    assert skill.overall["crpss"].value > 0.5
    assert not units or set(skill.baselines) == {"climatology", "linear"}


def test_metres_are_not_scored_as_millimetres_where_units_are_unstated():
    bare = {"gauges": GAUGES.assign(precip=GAUGES.precip.drop_attrs())}
    model = train("statistics", bare)
    assert set(model.skill.baselines) == {"climatology", "linear"}
    assert "Check the `units` of both: ensemble" in model.warnings[0]
    np.testing.assert_allclose(model.hindcast["mean"], train("statistics").hindcast["mean"], 1e-3)
    with pytest.raises(InputError, match="Check the `units` of both"):
        train("statistics", bare, method={"kind": "raw_members"})
    alike = bare | {"ensemble": (1000 * ENSEMBLE).drop_attrs()}
    assert "raw_ensemble" in train("statistics", alike).skill.baselines


@pytest.mark.parametrize("kind", ["ensemble", "series"])
def test_observations_left_in_a_table_of_predictors_are_refused(kind):
    table = DATA["fields"].isel(lat=2, lon=2, drop=True)
    table["root"] = np.sqrt(GAUGES.precip.sel(station="coast", drop=True)).drop_attrs()
    if kind == "ensemble":
        table = table.expand_dims(lead_day=[0], member=[0]).rename(time="init")
    options = {
        "data": {"table": table.expand_dims(station=["coast"])},
        "timing": CONCURRENT,
        "target": {"dataset": "gauges", "locations": ["coast"]},
    }
    predictor = {"kind": kind, "dataset": "table"}
    with pytest.raises(InputError, match="what fell and not a forecast of it: [a-z ]*root"):
        train(predictors=[predictor], **options)
    named = train(predictors=[predictor | {"variables": ["psl", "humidity"]}], **options)
    assert 0.3 < named.skill.overall["crpss"].value < 0.8


def test_missing_members_and_runs():
    def lose(values):
        values[-20:, :, 0] = np.nan
        values[-10] = np.nan

    model = train(data={"forecasts": changed(FORECASTS, lose).drop_sel(init="2016-01-10")})
    assert model.forecast().locations[0].figures["members"] == 3
    with pytest.raises(UnavailableError, match="started 2 days before it.*these leads: 1"):
        model.forecast("2016-01-10")
    with pytest.raises(UnavailableError, match="missing values of: psl"):
        model.forecast(FORECASTS.indexes["init"][-10].date())
    with pytest.raises(UnavailableError, match="not in 'forecasts'"):
        model.forecast("2016-12-05")


@pytest.mark.parametrize("stray", ["2016-06-01", "2116-01-25"])
def test_a_run_out_of_season_or_misdated_leaves_the_latest_forecast_as_it_was(stray):
    runs = ENSEMBLE.sel(init=slice("2016-01-25"))
    runs = runs.assign_coords(init=[*runs.indexes["init"][:-1], pd.Timestamp(stray)])
    assert train("statistics", {"ensemble": runs}).forecast().issue_date == date(2016, 1, 24)


def test_a_gap_in_every_member_is_named_or_estimated():
    gappy = FORECASTS.copy(deep=True)
    for member in range(4):
        gappy.psl.loc["2016-01-10", 1, member, 35, -120 - 2.5 * member] = np.nan
    with pytest.raises(UnavailableError, match="missing values of: psl 35N_232.5E"):
        train(data={"forecasts": gappy}).forecast("2016-01-10")
    filling = [spec()["predictors"][0] | {"when_missing": "estimate"}]
    forecast = train(data={"forecasts": gappy}, predictors=filling).forecast("2016-01-10")
    assert len(forecast.estimated_predictors) == forecast.locations[0].figures["members"] == 4


def test_runs_that_start_every_third_day_serve_the_days_between():
    model = train(data={"forecasts": FORECASTS.isel(init=slice(None, None, 3))})
    assert model.skill.n >= 88 and model.skill.overall["crpss"].value > 0.1


def test_dry_and_empty_stations_and_collinear_predictors():
    def spoil(values):
        values[:, 0] = 0
        values[np.arange(len(values)) % 150 != 7, 1] = 0
        values[:400, 2] = np.nan

    model = train(
        data={"gauges": changed(GAUGES, spoil)},
        target={"dataset": "gauges"},
        predictors=2 * spec()["predictors"],
        method={"kind": "auto"},
    )
    dry, rare, empty = model.forecast().locations
    assert (dry.mean, dry.figures["chance_dry"], dry.event.alert) == (0, 1, False)
    assert rare.figures["quantile_95"] == 0 and rare.figures["chance_dry"] > 0.95
    assert empty.mean is None
    assert any("ignore them: coast, ridge" in each for each in model.warnings)
    assert any("training days: valley" in each for each in model.warnings)


@pytest.mark.parametrize("kind", ["kfold", "leave_year_out", "expanding"])
def test_no_scheme_trains_on_a_day_that_it_scores(kind):
    validation = {"kind": kind} | ({} if kind == "expanding" else {"gap_years": 0})
    timing = TOMORROW | {"length_days": 2, "first_issue": "01-15", "every_days": 1}
    splits = [
        each for each in opened(timing=timing, validation=validation).splits.values() if each.test
    ]
    assert len(splits) >= 4
    for split in splits:
        trained, scored = (
            {day for case in cases for day in case.span} for cases in (split.training, split.test)
        )
        assert not trained & scored


def test_a_fit_waits_for_a_late_reanalysis():
    pipeline = opened(data={"fields": DATA["fields"].assign_attrs(latency_days=300)})
    assert pipeline.final_splits["any"].training[-1].end == date(2015, 2, 2)


def test_a_year_round_gauge_alone_gives_its_seasons_and_persistence():
    days = pd.date_range("2018-01-01", "2021-01-20")
    noise = np.random.default_rng(0).normal(size=len(days) + 1)
    root = 1.5 * np.cos(2 * np.pi * days.day_of_year.to_numpy() / 365) + noise[1:] + noise[:-1]
    model = headwater.train(
        {
            "timing": {"lead_days": 0, "length_days": 1, "every_days": 3},
            "target": {"dataset": "gauge"},
            "validation": {"kind": "holdout", "first_year": 2020},
        },
        {"gauge": pd.DataFrame({"rain": root.clip(0) ** 2}, days)},
    )
    assert model.skill.overall["crpss"].value > 0.03
    assert model.forecast().issue_date == date(2021, 1, 21)
    summer, winter = (model.forecast(day).locations[0] for day in ("2021-07-01", "2021-12-31"))
    assert summer.normal.median == summer.terciles.lower_edge == 0 < summer.normal.average
    assert summer.figures["chance_dry"] > 0.6 > 0.3 > winter.figures["chance_dry"]
    assert summer.event.base_rate == 0 and winter.event.base_rate > 0.1


def test_a_downpour_among_the_predictors_is_not_squared():
    def flood(values):
        values[-2] = 2 * values.max()

    gauges = changed(GAUGES, flood)
    local = [{"kind": "local", "dataset": "gauges"}]
    model = train(data={"gauges": gauges}, timing=TOMORROW | {"lead_days": 0}, predictors=local)
    assert 0 < model.forecast("2016-02-28").locations[0].median < gauges.precip.max() / 2


def test_a_median_that_is_only_a_trace_gives_no_percentage():
    place = train("statistics").forecast("2016-01-10").locations[0]
    trace = GAUGES.assign(precip=GAUGES.precip.clip(0.1))
    damp = train("statistics", {"gauges": trace}).forecast("2016-01-10").locations[0]
    assert 0 < damp.normal.median < 0.25 * damp.normal.average
    assert place.percent_of_median is damp.percent_of_median is None
    assert damp.percent_of_average == pytest.approx(100 * damp.median / damp.normal.average)


@pytest.mark.parametrize("name", ["precip", "RR"])
def test_a_selection_ranks_methods_on_the_same_days(name):
    shared = spec("statistics", target={"dataset": "gauges", "reduce": "mean"})
    del shared["method"]
    data = DATA | {"gauges": GAUGES.rename(precip=name)}
    candidates = [{"method": {"kind": "raw_members"}}, {"method": QUICK}]
    board = headwater.select(shared | {"candidates": candidates}, data).leaderboard
    assert (board.best, board.n) == ("censored_quantile", 90)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"timing": {"months": "Dec-Feb", "issue": "11-15"}}, "window or concurrent"),
        ({"timing": TOMORROW | {"lead_days": 4}}, "from day 4 of a run"),
        (
            {"timing": CONCURRENT, "predictors": [{"kind": "local", "dataset": "gauges"}]},
            "very day",
        ),
        ({"predictors": [FIELDS | {"forecast_from": "gauges"}]}, "load it with `lead_days`"),
        ({"predictors": [FIELDS | {"components": 3}]}, "to the method"),
        ({"predictors": [FIELDS | {"months": "Dec"}]}, "`last` days"),
        ({"method": {"kind": "raw_members"}}, "forecasts rain"),
        ({"method": QUICK | {"variance": 0.9}}, "not both"),
        ({"method": QUICK | {"quantiles": [95]}}, "0.999"),
        ({"validation": {"kind": "holdout", "first_year": 2011}}, "Too few days"),
        ({"validation": {"kind": "holdout", "first_year": 2030}}, "No year from 2030"),
        ({"validation": {"kind": "expanding", "first_year": 2010}, "refit": "each_case"}, "limit"),
        ({"target": {"dataset": "gauges", "nonnegative": False}}, "cannot be negative"),
    ],
)
def test_mistakes_are_refused_with_their_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        train(**changes)


def test_least_squares_refuses_a_transform_that_it_would_ignore():
    with pytest.raises(InputError, match="fits the amount itself"):
        train(method={"kind": "least_squares"}, target={"dataset": "gauges", "transform": "sqrt"})
