from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import headwater
from headwater.enso.analyser import Analyser, Part
from headwater.enso.simulation import simulate_enso
from headwater.enso.spec import AnalysisSpec
from headwater.errors import InputError
from headwater.packing import pack, unpack
from headwater.readers.objects import as_dataset
from tests.test_real_examples import example

SPEC = {"index": {"dataset": "sst"}, "response": {"dataset": "land"}, "replicates": 50, "starts": 3}
WORLD = simulate_enso(1, years=100, linear=3, quadratic=2)
WINTER = np.isin(WORLD.sst.time.dt.month, [11, 12, 1, 2, 3])
SERIES = pd.Series(WORLD.index, WORLD.sst.indexes["time"], name="nino")


def analyse(sst=WORLD.sst, land=WORLD.land, **changes):
    return headwater.analyse(SPEC | changes, {"sst": sst, "land": land})


planted = cache(analyse)


def test_a_planted_quadratic_is_recovered():
    found, x = planted(), WORLD.index[WINTER]
    summary = found.summary
    assert (summary.response.nonlinear, summary.polynomial.order) == (True, 2)
    assert summary.cross_validation.msess_gain.low > 0
    assert summary.without_strongest.nonlinear_pattern_correlation > 0.9
    assert np.corrcoef(found.maps["patterns"]["nonlinear"].value, WORLD.quadratic)[0, 1] > 0.95
    square = found.maps["polynomial"]["power_2"].value / (x**2).std()
    assert square @ WORLD.quadratic / (WORLD.quadratic @ WORLD.quadratic) == pytest.approx(
        1, abs=0.2
    )
    for index in (-1.5, 2):
        at = x.mean() + index * x.std()
        truth = WORLD.linear * (at - x.mean()) + WORLD.quadratic * (at**2 - (x**2).mean())
        error = found.scenario(index).table()["value"] - truth
        assert np.linalg.norm(error) < 0.25 * np.linalg.norm(truth)


def test_a_linear_response_is_seldom_called_nonlinear():
    called, marked = [], []
    for seed in range(60):
        world = simulate_enso(seed, quadratic=0)
        found = analyse(world.sst, world.land, strongest=0, starts=1)
        called.append(found.summary.response.nonlinear)
        marked.append(found.maps["patterns"]["nonlinear"].columns()["discovery"].any())
    assert np.mean(called) <= 0.1
    assert np.mean(marked) <= 0.1


def test_composites_one_sided_slopes_and_skill_match_plain_sums():
    found = analyse(SERIES, starts=1, strongest=0)
    cell = WORLD.land.tavg[WINTER, 6, 9].to_series()
    y = (cell - cell.groupby(cell.index.month).transform("mean")).to_numpy()
    index, place = found.table("index"), "43N_274E"
    x = index["index"].to_numpy()
    warm = index.groupby("winter")["index"].transform("mean") >= 1

    def value(table, name):
        return found.table(table, location=place).set_index("map")["value"][name]

    assert value("composites", "warm") == pytest.approx(y[warm].mean(), abs=1e-4)
    assert value("one_sided", "cold") == pytest.approx(
        np.polyfit(x[x < 0], y[x < 0], 1)[0], abs=1e-4
    )

    held_out = np.empty(len(y))
    for block in np.array_split(index["winter"].unique(), 5):
        test = index["winter"].isin(block).to_numpy()
        held_out[test] = np.polyval(np.polyfit(x[~test], y[~test], 2), x[test])
    skill = found.table("skill", location=place)["quadratic_correlation"].item()
    assert skill == pytest.approx(np.corrcoef(held_out, y)[0, 1], abs=0.02)


def test_warm_is_positive_and_any_form_of_the_index_agrees():
    ours = planted().table("index")["index"]
    assert np.corrcoef(ours, WORLD.index[WINTER])[0, 1] > 0.99
    mirrored = analyse(WORLD.sst.assign(sst=54 - WORLD.sst.sst))
    np.testing.assert_allclose(mirrored.table("index")["index"], -ours, atol=1e-4)
    for other in (analyse(SERIES), analyse(index={"dataset": "sst", "index": "nino34"})):
        assert np.corrcoef(other.table("index")["index"], ours)[0, 1] > 0.98


def test_an_index_that_is_negative_when_warm():
    plain = analyse(SERIES).scenario(1.5, index_units="physical")
    turned = analyse(-SERIES, index={"dataset": "sst", "warm_is_negative": True})
    theirs = turned.scenario(-1.5, index_units="physical")
    assert theirs.index == pytest.approx(plain.index)
    np.testing.assert_allclose(theirs.table()["value"], plain.table()["value"], atol=1e-3)


def test_scenarios_in_either_units_and_beyond_the_record():
    found, index = planted(), planted().summary.index
    plain = found.scenario(1.5).table()
    physical = found.scenario(1.5 * index.sd, index_units="physical", units="standardised")
    np.testing.assert_allclose(physical.table()["value"] * found.sd, plain["value"], atol=1e-9)
    assert ((plain["low"] < plain["value"]) & (plain["value"] < plain["high"])).all()
    assert (found.scenario(1.5, level=0.5).table()["high"] < plain["high"]).all()
    assert not found.scenario(index.highest).outside_range
    beyond = found.scenario(index.lowest - 0.01)
    assert beyond.outside_range
    assert "outside the observed" in beyond.warnings[0]
    assert unpack(pack(found)).scenario(2) == found.scenario(2)


def test_a_replicate_is_the_same_in_any_part():
    data = {"sst": as_dataset(WORLD.sst), "land": as_dataset(WORLD.land)}
    analyser = Analyser(AnalysisSpec(**SPEC), data)
    whole, tail = analyser.run(Part(True, 0, 50)), analyser.run(Part(True, 43, 50))
    np.testing.assert_array_equal(whole.weights[43:], tail.weights)


def test_gaps_are_estimated_or_left_out_and_reported():
    land = WORLD.land.copy(deep=True)
    values = land.tavg.data
    values[np.random.default_rng(0).random(values.shape) < 0.03] = np.nan
    values[:400, 0, 0], values[:, 0, 1], values[:, 0, 2], values[12] = np.nan, 5, np.nan, np.nan
    found = analyse(land=land)
    assert (found.summary.locations, found.summary.n) == (117, 499)
    said = " ".join(found.summary.warnings)
    assert all(words in said for words in ("1961-01", "31N_238E, 31N_242E.", "estimated"))
    ours, whole = found.scenario(2).table(), planted().scenario(2).table()[3:]
    np.testing.assert_allclose(ours["value"], whole["value"], atol=0.3)


def test_area_weights_decide_the_components():
    rng, time = np.random.default_rng(0), WORLD.sst.time
    heights = xr.DataArray(
        5500 + rng.normal(size=(len(time), 2, 1)) * np.array([[30], [60]]) * np.ones(3),
        {"time": time, "lat": [0.0, 30], "lon": [0.0, 10, 20]},
        name="hgt",
        attrs={"units": "m"},
    ).assign_coords(lat=[20.0, 88])
    heights = xr.concat([heights, heights[:, :1].assign_coords(lat=[80.0]) * np.nan], "lat")
    for weighted, leader in ((True, 20), (False, 88)):
        first = analyse(land=heights, area_weighted=weighted).table("components").head(6)
        assert first["latitude"][first["value"].abs().idxmax()] == leader


def test_one_daily_station_is_a_field_too():
    daily = WORLD.land.tavg[:360, 6, 9].to_series()
    daily = daily.reindex(pd.date_range("1960", "1989-12-31", name="time"), method="ffill")
    found = analyse(land=daily)
    assert (found.summary.locations, found.summary.components) == (1, 1)
    monthly = analyse(land=WORLD.land.tavg[:360, 6, 9].to_series())
    ours, theirs = (each.scenario(2).locations[0].value for each in (found, monthly))
    assert ours == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"sst": SERIES * 0 + 27}, "index is constant"),
        ({"sst": SERIES * 0 + SERIES.index.month}, "index is constant"),
        ({"sst": WORLD.sst * 0}, "index is constant"),
        ({"sst": np.sign(SERIES)}, "not categories"),
        ({"land": WORLD.land * 0}, "response is constant"),
        ({"last_year": 1968}, "Too few winters.* share 10,"),
        ({"sst": SERIES.where(SERIES.index.year < 1968)}, "Too few winters.* that have values"),
        ({"sst": SERIES[:240], "land": WORLD.land.isel(time=slice(300, None))}, "do not overlap"),
        ({"first_year": 2500}, "do not overlap"),
        ({"response": {"dataset": "land", "units": "mm"}}, "mm"),
        ({"response": {"dataset": "snow"}}, "no dataset 'snow'"),
        ({"index": {"dataset": "land"}}, "region is empty"),
        ({"sst": SERIES, "index": {"dataset": "sst", "region": {"north": 5}}}, "one series"),
    ],
)
def test_refusals_give_the_reason(changes, reason):
    with pytest.raises(InputError, match=reason):
        analyse(**changes)


@pytest.fixture(scope="module")
def real(real_data):
    return example("enso-response", real_data)


@pytest.mark.parametrize(
    ("name", "kept", "share"), [("temperature", 0.95, 0.55), ("precipitation", 0.84, 0.20)]
)
def test_independent_figures_of_the_real_record(real, name, kept, share):
    study, data = real
    spec = study["analyses"][f"{name}-response"] | {"area_weighted": False, "replicates": 50}
    summary = headwater.analyse(spec, data).summary
    assert (summary.n, summary.locations) == (265, 344)
    assert summary.index.nino34_correlation == pytest.approx(0.976, abs=0.0005)
    assert summary.variance_kept == pytest.approx(kept, abs=0.005)
    assert summary.polynomial.quadratic_share == pytest.approx(share, abs=0.005)


def test_a_running_mean_stands_for_its_middle_month(real, real_data):
    oni = headwater.read(real_data / "indices/oni.ascii.txt")
    assert oni.periods.step == "3_months"
    spec = real[0]["analyses"]["temperature-response"] | {"replicates": 50, "months": "Jan-Dec"}
    ours = headwater.analyse(spec | {"index": {"dataset": "nino34"}}, real[1]).table("index")[
        "index"
    ]
    spec["index"] = {"dataset": "oni", "variable": "anom"}
    theirs = headwater.analyse(spec, real[1] | {"oni": oni}).table("index")["index"]
    assert ours.corr(theirs) > max(ours.corr(theirs.shift(lag)) for lag in (-1, 1))


@pytest.mark.parametrize("name", ["response", "patterns", "components", "skill", "index"])
def test_figures_say_that_the_data_is_simulated(name, tmp_path):
    planted().plot(name, tmp_path / "figure.svg")
    assert "SIMULATED DATA" in (tmp_path / "figure.svg").read_text()


def test_a_response_that_saturates_on_both_sides_is_nonlinear():
    world = simulate_enso(3, years=100, linear=0, quadratic=0)
    step = np.multiply.outer(np.tanh(2 * world.index), WORLD.quadratic.reshape(10, 12))
    land = world.land + 2 * step
    found = analyse(world.sst, land, strongest=0, starts=1)
    assert found.summary.response.p_value < 0.01
    assert found.summary.polynomial.quadratic_share < 0.05, "the square alone would miss it"
    marked = found.table("patterns").query("map == 'nonlinear'")["discovery"].to_numpy()
    assert marked[WORLD.quadratic.argmax()]


def test_gaps_in_the_index_are_reported():
    sst = WORLD.sst.copy(deep=True)
    sst.sst.data[:3, 4, 9], sst.sst.data[:400, 0, 0] = np.nan, np.nan
    said = " ".join(analyse(sst, starts=1, strongest=0).summary.warnings)
    assert "3 missing values of the index are estimated, at 0N_215E." in said
    assert "1 locations of the index are constant or lack" in said


def gauges(slope, lost):
    """Sixty unrelated gauges, of which the first twenty lack the ``lost`` warmest winters."""
    winter = (np.arange(len(SERIES)) + 6) // 12
    values = slope * WORLD.index[:, None] * (np.arange(60) < 20)
    values = values + np.random.default_rng(0).normal(0, 2, values.shape)
    values[np.isin(winter, np.argsort(-np.bincount(winter, WORLD.index * WINTER))[:lost]), :20] = (
        np.nan
    )
    axes = {"time": SERIES.index, "lat": [0.0], "lon": np.arange(60.0)}
    land = xr.DataArray(values[:, None], axes, name="t", attrs={"units": "degC"})
    return analyse(SERIES, land, starts=1, strongest=0)


def test_gauges_lost_in_strong_events_keep_their_response_with_more_doubt():
    whole, gappy = (gauges(1, lost).scenario(2).table() for lost in (0, 8))
    truth = 2 * WORLD.index[WINTER].std()
    assert gappy["value"][:20].mean() == pytest.approx(truth, rel=0.15)
    assert ((gappy["low"] < truth) & (truth < gappy["high"]))[:20].mean() >= 0.85
    wider = (gappy["high"] - gappy["low"]) / (whole["high"] - whole["low"])
    assert wider[:20].min() > 1.3 > wider[20:].max()


def test_estimated_values_earn_no_skill_and_no_verdict():
    found = gauges(0, 8)
    assert found.table("skill")["quadratic_msess"][:20].mean() < 0
    assert not found.summary.response.nonlinear


def test_the_index_is_linear_in_itself():
    assert analyse(SERIES, SERIES, starts=1).summary.response.p_value == 1
