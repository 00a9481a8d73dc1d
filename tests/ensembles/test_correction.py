"""Corrections, on simulated members."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headwater.ensembles.correction import fit_correction
from headwater.packing import pack, unpack

KINDS = ["quantile_map", "bayesian", "shift"]


def simulated(correlation, years=30, members=20, places=200, seed=0):
    rng = np.random.default_rng(seed)
    signal = rng.normal(size=(years, places))
    observed = correlation * signal + np.sqrt(1 - correlation**2) * rng.normal(size=signal.shape)
    forecasts = signal[:, None] + 0.3 * rng.normal(size=(years, members, places))
    return 5 + 2 * forecasts, 100 + 10 * observed


def test_quantile_mapping_matches_a_plain_interpolation():
    forecasts, observed = simulated(0.5, places=5)
    ragged = [each[: 10 + year % 7] for year, each in enumerate(forecasts[:-1])]
    mapped = fit_correction("quantile_map", ragged, observed[:-1], False).apply(forecasts[-1])
    for place in range(5):
        levels = (np.arange(29) + 0.5) / 29
        knots = np.quantile(np.concatenate(ragged)[:, place], levels, method="hazen")
        seen, new = np.sort(observed[:-1, place]), forecasts[-1, :, place]
        beyond = (new - np.clip(new, knots[0], knots[-1])) * seen.std() / knots.std()
        np.testing.assert_allclose(mapped[:, place], np.interp(new, knots, seen) + beyond, 1e-5)


def test_the_tails_stop_one_range_beyond_the_record():
    years = np.arange(10.0, 21)[:, None]
    fix = fit_correction("quantile_map", list(years[:, None]), 2 * years, False)
    new = np.array([[-1e9], [9], [15], [22], [1e9]])
    assert fix.apply(new)[:, 0] == pytest.approx([0, 18, 30, 44, 60])


def test_dry_members_share_out_the_ranks_that_they_tie_for():
    observed = np.arange(10.0)[:, None]
    always_dry = fit_correction("quantile_map", list(np.zeros((10, 4, 1))), observed, True)
    assert always_dry.apply(np.zeros((10, 1))) == pytest.approx(observed)
    drizzle = list(np.arange(1.0, 11)[:, None, None])
    often_dry = fit_correction("quantile_map", drizzle, np.maximum(observed - 5, 0), True)
    assert often_dry.apply(np.array([[0.0], [3], [6], [8]]))[:, 0].tolist() == [0, 0, 0, 2]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=25, deadline=None)
@given(seed=st.integers(0, 999), dry=st.tuples(*[st.sampled_from([0, 0.5, 0.97, 1])] * 3))
def test_finite_in_finite_out(kind, seed, dry):
    rng = np.random.default_rng(seed)
    shapes = (12, 3, 2, 4), (12, 2, 4), (5, 2, 4)
    forecasts, observed, new = (
        rng.gamma(0.3, 50, shape) * (rng.random(shape) >= share)
        for shape, share in zip(shapes, dry, strict=True)
    )
    fix = fit_correction(kind, list(forecasts), observed, True)
    corrected = fix.apply(new)
    assert corrected.shape == new.shape
    assert (np.isfinite(corrected) & (corrected >= 0)).all()
    np.testing.assert_array_equal(unpack(pack(fix)).apply(new), corrected)


@pytest.mark.parametrize("kind", KINDS)
def test_missing_stays_missing(kind):
    forecasts, observed = simulated(0.5, years=12, places=3)
    observed[:3, 0] = forecasts[0, 1, 2] = np.nan
    fix = fit_correction(kind, [*forecasts[:-1], forecasts[-1, :0]], observed, False)
    missing = np.isnan(fix.apply(forecasts[0]))
    assert missing.sum(axis=0).tolist() == [20, 0, 1]
    assert fix.apply(forecasts[0, :0]).shape == (0, 3)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_the_bayesian_correction_follows_a_model_as_far_as_its_skill(correlation):
    forecasts, observed = simulated(correlation, years=31)
    members = fit_correction("bayesian", list(forecasts[1:]), observed[1:], False).apply(
        forecasts[0]
    )
    signal = (forecasts[0].mean(axis=0) - 5) / 2
    slope = np.polyfit(signal, (members.mean(axis=0) - 100) / 10, 1)[0]
    assert slope == pytest.approx(correlation, abs=0.08)
    assert members.std(axis=0).mean() / 10 == pytest.approx(np.sqrt(1 - correlation**2), abs=0.08)
    assert (
        np.diff(np.take_along_axis(members, forecasts[0].argsort(axis=0), 0), axis=0) >= 0
    ).all()
