"""All data here is simulated."""

from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from benchmarks._plain_rodeo import PlainAutoKNN
from headwater.packing import pack, unpack
from headwater.solvers.analogues import advance, autoknn

DAYS = np.arange(np.datetime64("1999-01-01"), np.datetime64("2005-07-01"))
TEMPERATURE, PRECIPITATION = (20, False), (1, True)
both = pytest.mark.parametrize("model", [TEMPERATURE, PRECIPITATION])


def row(day):
    return int(np.searchsorted(DAYS, np.datetime64(day)))


def simulate(kind):
    rng = np.random.default_rng(0)
    anomaly = lfilter([1], [1, -0.9], rng.normal(size=(len(DAYS), 7)), axis=0)
    if kind == "gaps":
        for start in rng.integers(1400, size=12):
            anomaly[start : start + 20, rng.integers(5)] = np.nan
        anomaly[:1900, 0] = np.nan  # starts too late
        anomaly[1700:, 1] = np.nan  # stops
        anomaly[1500:1505] = np.nan  # an outage everywhere
        anomaly[700:703] = 0.0
        anomaly[800, :4] = anomaly[900, 4:] = np.nan  # maps with no location in common
    if kind == "ties":  # repeats, so that dates tie and columns are collinear
        anomaly = anomaly[np.arange(len(DAYS)) % 29]
    return anomaly


@cache
def plain(kind, delta):
    oracle = PlainAutoKNN(DAYS, simulate(kind), delta)
    oracle.search(range(len(DAYS)))
    return oracle


def forecast(anomaly, target, delta, model, state=None):
    state = advance(state, DAYS, anomaly, target - delta, delta, *model)
    return autoknn(state, DAYS, anomaly, target, delta, *model)


@both
@pytest.mark.parametrize(("kind", "delta"), [("complete", 29), ("gaps", 43), ("ties", 29)])
def test_matches_the_plain_loop(kind, delta, model):
    anomaly, oracle = simulate(kind), plain(kind, delta)
    for day in ("2004-02-29", "2004-03-29", "2004-04-12", "2005-02-28", "2005-03-01", "2005-06-30"):
        target = row(day)
        values, nearest = forecast(anomaly, target, delta, model)
        rows = oracle.training_rows(target, model[1])
        expected = [oracle.forecast(at, rows, target, model[0]) for at in range(7)]
        np.testing.assert_array_equal(nearest, oracle.nearest[target])
        np.testing.assert_allclose(values, expected, rtol=1e-8, atol=1e-10)
    assert np.flatnonzero(np.isnan(values)).tolist() == ([0, 1] if kind == "gaps" else [])
    state = advance(None, DAYS, anomaly, len(DAYS) - 1, delta, *model)
    np.testing.assert_array_equal(state.nearest[: len(DAYS)], oracle.nearest)


def test_finds_a_planted_analogue_across_a_leap_day():
    anomaly, target, twin = simulate("complete"), row("2005-02-20"), row("2002-07-10")
    ours, theirs = row("2004-02-20") + 1, row("2001-07-10") + 1
    anomaly[ours - 60 : ours] = 3 * anomaly[theirs - 60 : theirs]
    assert forecast(anomaly, target, 29, TEMPERATURE)[1][0] == twin


@both
def test_many_steps_through_storage_equal_one(model):
    anomaly, target, state = simulate("gaps"), row("2005-06-01"), None
    for through in (0, 0, 10, 336, 337, 500, *range(1500, target - 29, 97)):
        before = pack(state)
        after = advance(state, DAYS[: through + 1], anomaly[: through + 1], through, 29, *model)
        np.testing.assert_equal(state and vars(state), state and vars(unpack(before)))
        state = unpack(pack(after))
    stepped, at_once = (forecast(anomaly, target, 29, model, start) for start in (state, None))
    np.testing.assert_array_equal(stepped[1], at_once[1])
    np.testing.assert_allclose(stepped[0], at_once[0], rtol=1e-9)
    assert np.isfinite(stepped[0][3:]).all()


@both
@pytest.mark.parametrize("day", ["2004-02-29", "2005-06-01"])
def test_nothing_after_the_last_observable_row_has_any_effect(day, model):
    anomaly, target = simulate("complete"), row(day)
    expected = forecast(anomaly, target, 29, model)
    for later in (np.nan, np.random.default_rng(1).normal(0, 1e3, anomaly[target - 28 :].shape)):
        anomaly[target - 28 :] = later
        np.testing.assert_equal(forecast(anomaly, target, 29, model), expected)
    anomaly[target - 29] += 1
    assert (forecast(anomaly, target, 29, model)[0] != expected[0]).all()


@both
def test_no_forecast_without_twenty_neighbours(model):
    values, nearest = forecast(simulate("complete"), 460, 29, model)
    assert np.isnan(values).all() and len(nearest) == 0


def test_refuses_a_state_that_does_not_fit():
    anomaly = simulate("complete")
    state = advance(None, DAYS, anomaly, 900, 29, *TEMPERATURE)
    with pytest.raises(ValueError, match="through row 899, not row 900"):
        autoknn(state, DAYS, anomaly, 928, 29, *TEMPERATURE)
    with pytest.raises(ValueError, match="after row 899"):
        advance(state, DAYS, anomaly, 899, 29, *TEMPERATURE)
    with pytest.raises(ValueError, match="built for another"):
        advance(state, DAYS[1:], anomaly[1:], 950, 29, *TEMPERATURE)
    with pytest.raises(ValueError, match="built for another"):
        autoknn(state, DAYS, anomaly, 929, 29, *PRECIPITATION)
