import numpy as np
import pandas as pd
import pytest
import xarray as xr

import headwater
from headwater.errors import InputError
from headwater.readers.cf import slabs
from headwater.readers.objects import as_dataset
from headwater.simulation import simulate_climate
from tests.readers.conftest import flat, parse_here, series, starts, values

DAYS = pd.date_range("2020-01-01", periods=40)


def counted(numbers, times, units, calendar="standard", **more):
    return series(numbers, times, time_attributes={"units": units, "calendar": calendar, **more})


def forecast(numbers, lead_name, leads, name="x", **about_leads):
    axes = {"init": DAYS[:1], lead_name: (lead_name, leads, about_leads)}
    return xr.Dataset({name: (("init", lead_name), [numbers], {"units": "mm"})}, axes)


@pytest.mark.parametrize(
    "calendar",
    ["standard", "proleptic_gregorian", "julian", "noleap", "all_leap", "360_day", "360"],
)
def test_months_in_every_calendar(load, calendar):
    dataset = load(counted([1, 2, 3], [15, 45, 75], "days since 2001-01-01", calendar))
    assert starts(dataset) == ["2001-01-01", "2001-02-01", "2001-03-01"]


def test_a_360_day_year_keeps_its_dates_and_invents_none(load):
    source = counted(np.arange(90), np.arange(90), "days since 2001-01-01", "360_day")
    by_date = dict(zip(starts(load(source)), flat(load(source)), strict=True))
    assert (by_date["2001-02-28"], by_date["2001-03-01"], len(by_date)) == (57, 60, 88)
    assert flat(load(source, step="month", aggregate="mean")) == [14.5, 44.5, 74.5]


def test_bounds_and_widths_decide_the_period(load):
    stamped_late = counted([1, 2], [31, 60], "days since 2020-01-01", bounds="b")
    dataset = load(stamped_late.assign(b=(("time", "two"), [[0, 31], [31, 60]])))
    assert starts(dataset) == ["2020-01-01", "2020-02-01"]
    winters = load(counted([1, 2], [0.5, 12.5], "months since 1960-01-01", "360", pointwidth=3.0))
    assert [str(day) for day in winters.periods.span] == ["1959-12-01", "1961-02-28"]


def test_what_cdo_and_ecmwf_write(load):
    absolute = counted([1, 2], [20200131.5, 20200201.5], "day as %Y%m%d.%f")
    assert starts(load(absolute)) == ["2020-01-31", "2020-02-01"]
    monthly = series([0.002, 0.001], DAYS[[0, 31]], "tp", units="m", GRIB_stepType="avgad")
    np.testing.assert_allclose(load(monthly).read("tp", slice(2), [0], "mm").ravel(), [62, 29])
    steps = pd.to_timedelta([24, 48], "h")
    axes = {"time": DAYS[0], "step": steps, "valid_time": ("step", DAYS[0] + steps)}
    one_run = load(xr.Dataset({"tp": ("step", [1.0, 3.0])}, axes))
    assert (starts(one_run), one_run.leads.offsets, flat(one_run)) == (
        ["2020-01-01"],
        [0, 1],
        [1, 2],
    )


def test_repeated_times_must_agree(load, refusal):
    assert flat(load(series([2, 1, 2], DAYS[[1, 0, 1]]))) == [1, 2]
    assert "different values" in str(refusal(series([2, 1, 3], DAYS[[1, 0, 1]])))


def test_unwritten_and_loosely_declared_gaps_are_missing(save):
    source = series([1, 9.969209968386869e36], DAYS[:2])
    assert flat(parse_here([save(source, encoding={"x": {"_FillValue": None}})])) == [1, None]
    source = series([1, 1e20], DAYS[:2]).astype("f4")
    source.x.attrs["missing_value"] = 1e20
    assert flat(parse_here([save(source, encoding={"x": {"_FillValue": None}})])) == [1, None]


def test_levels_become_variables_and_curvilinear_grids_are_refused(load, refusal):
    axes = {"time": DAYS[:2], "level": [850.0, 500.0], "lat": [1.0, 2.0], "lon": [3.0]}
    cube = xr.DataArray(np.arange(8.0).reshape(2, 2, 2, 1), axes, name="z")
    assert flat(load(cube), "z_500") == [2, 3, 6, 7]
    assert list(load(cube, variable="z").variables) == ["z_850", "z_500"]
    assert list(load(cube.isel(level=[0])).variables) == ["z"]
    plane = (("y", "x"), np.ones((2, 2)))
    curved = xr.Dataset({"z": (("time", "y", "x"), np.ones((2, 2, 2)))}, {"time": DAYS[:2]})
    assert "curvilinear" in str(refusal(curved.assign_coords(lat=plane, lon=plane)))


@pytest.mark.parametrize("chunks", [None, (1, 6, 8), (7, 4, 3), (40, 2, 2)])
@pytest.mark.parametrize("order", [("time", "lat", "lon"), ("lon", "lat", "time")])
def test_any_layout_is_read_once(save, monkeypatch, chunks, order):
    monkeypatch.setattr(slabs, "_SLAB_VALUES", 400)
    monkeypatch.setattr(slabs, "_TILE_VALUES", 200)
    monkeypatch.setattr("headwater.data.dataset._BLOCK_VALUES", 150)
    loads, original = [], slabs.TimeMajor._load
    monkeypatch.setattr(
        slabs.TimeMajor, "_load", lambda *both: loads.append(part := original(*both)) or part
    )
    numbers = np.random.default_rng(0).normal(size=(40, 6, 8))
    cube = xr.DataArray(numbers, {"time": DAYS, "lat": range(6), "lon": range(8)}, name="z")
    sizes = chunks and [chunks[cube.dims.index(name)] for name in order]
    path = save(cube.transpose(*order), encoding={"z": {"chunksizes": sizes} if sizes else {}})
    np.testing.assert_array_equal(values(parse_here([path])), numbers.reshape(40, -1))
    assert sum(part.size for part in loads) == numbers.size
    assert max(part.size for part in loads) <= 400


@pytest.mark.parametrize(
    ("name", "leads", "about", "expected"),
    [
        ("L", [1.5, 2.5], {"units": "months", "pointwidth": 3.0}, ("month", [0, 1], 3)),
        ("forecastMonth", [1, 2], {}, ("month", [0, 1], 1)),
        ("step", [24, 48], {"units": "hours"}, ("day", [0, 1], 1)),
        ("lead_day", [1, 2], {}, ("day", [1, 2], 1)),
    ],
)
def test_each_convention_for_leads(load, name, leads, about, expected):
    dataset = load(forecast([1.0, 2.0], name, leads, **about))
    assert (tuple(vars(dataset.leads).values()), flat(dataset)) == (expected, [1, 2])


def test_accumulations_become_daily_totals_once(load, refusal):
    hours = [0, 12, 24, 36, 48, 60]
    assert flat(load(forecast([0.0, 1, 3, 3, 7, 9], "step", hours, "tp").pipe(in_hours))) == [3, 4]
    daily = forecast([3.0, 0, 4, 1], "step", [24, 48, 72, 96], "tp").pipe(in_hours)
    assert flat(load(daily)) == [3, 0, 4, 1]
    assert refusal(forecast([1.0] * 6, "step", hours).pipe(in_hours)).field == "aggregate"
    assert refusal(forecast([1.0, 2.0], "lead", [1, 2])).field == "lead_unit"


def in_hours(source):
    source.step.attrs["units"] = "hours"
    return source


@pytest.mark.parametrize(("stated", "days"), [("10", 10), (2.5, 3), ("7 days", 7)])
def test_latency_attributes(load, refusal, stated, days):
    source = series([1, 2], DAYS[:2])
    assert load(source.assign_attrs(latency_days=stated)).latency_days == days
    assert refusal(source.assign_attrs(latency_days="soon")).field == "latency_days"


def test_an_assumed_step_never_overrules_the_stamps():
    assert as_dataset(series([1, 2], DAYS[30:32]), "month").periods.step == "day"
    assert as_dataset(series([1], DAYS[:1]), "month").periods.step == "month"
    with pytest.raises(InputError, match="unclear"):
        as_dataset(series([1], DAYS[6:7]), "month")


@pytest.mark.parametrize(
    ("data", "step", "first"),
    [
        (xr.DataArray([1.0, 2.0], {"year": [1990, 1991]}), "year", "1990-01-01"),
        (xr.DataArray([1.0, 2.0], {"water_year": [1990, 1991]}), "water_year", "1989-10-01"),
        (pd.Series([1.0, 2.0], [1990, 1991]), "year", "1990-01-01"),
        (pd.Series([1.0, 2.0], DAYS[:2].tz_localize("Asia/Tokyo")), "day", "2020-01-01"),
        (pd.Series([1, 2], pd.period_range("1990-03", periods=2, freq="M")), "month", "1990-03-01"),
        (pd.DataFrame({"Year": [1990, 1991], "q": [1, 2]}), "year", "1990-01-01"),
    ],
)
def test_objects_in_memory(data, step, first):
    dataset = as_dataset(data)
    assert (dataset.periods.step, starts(dataset)[0], flat(dataset)) == (step, first, [1, 2])


def test_a_flipped_shifted_or_converted_field_gives_the_same_forecast(save):
    climate = simulate_climate(years=30, first_year=1990, degrees=10)
    sst = climate.sst.astype(float)
    spec = {
        "timing": {"kind": "season", "months": "Nov-Mar", "issue": "11-15"},
        "target": {"dataset": "rain", "variable": "precip", "locations": ["north"]},
        "predictors": [{"kind": "index", "dataset": "sst", "index": "nino34", "months": "Oct"}],
        "method": {"kind": "linear"},
    }

    def outlook(field):
        model = headwater.train(spec, {"sst": headwater.read(save(field)), "rain": climate.rain})
        return model.hindcast.select_dtypes("float").to_numpy()

    in_kelvin = sst.copy(deep=True)
    in_kelvin["sst"] = (sst.sst + 273.15).assign_attrs(units="K")
    shifted = sst.assign_coords(lon=(sst.lon + 180) % 360 - 180).sortby("lon")
    expected = outlook(sst)
    assert np.ptp(expected, axis=0).max() > 10
    for field in (sst.isel(lat=slice(None, None, -1)), shifted.transpose("lon", ...), in_kelvin):
        np.testing.assert_allclose(outlook(field), expected, rtol=1e-6)
