import numpy as np
import pytest
import xarray as xr
from scipy import stats
from scores.probability import crps_for_ensemble

from headwater.distribution import LEVELS, Members, Quantiles
from headwater.validation.spread import Spread
from headwater.verification.scores import coverage, ranked_probability


def members(values, floor=-np.inf):
    values = np.atleast_2d(np.array(values, float))
    return Members(values, np.full(len(values), floor))


def normal(size=1):
    return Quantiles(np.tile(stats.norm.ppf(LEVELS), (size, 1)), np.zeros(size))


def test_crps_of_quantiles_matches_the_closed_form_for_a_normal():
    y = np.array([-6, -1.3, 0, 0.4, 2.5])
    exact = y * (2 * stats.norm.cdf(y) - 1) + 2 * stats.norm.pdf(y) - 1 / np.sqrt(np.pi)
    np.testing.assert_allclose(normal(5).crps(y), exact, rtol=1e-3)


def test_crps_of_members_is_the_fair_estimator():
    rng = np.random.default_rng(0)
    values, observed = rng.gamma(2, size=(6, 11)), rng.gamma(2, size=6)
    oracle = crps_for_ensemble(
        xr.DataArray(values, dims=["place", "member"]), xr.DataArray(observed, dims="place"),
        "member", method="fair", preserve_dims="place",
    )  # fmt: skip
    np.testing.assert_allclose(members(values).crps(observed), oracle)


def test_missing_members_are_not_counted_and_nothing_scores_as_missing():
    assert members([1, 3, np.nan]).crps(np.array([2.0])) == 0
    assert np.isnan(members([np.nan] * 3).crps(np.array([2.0])))
    nothing = np.array([np.nan])
    assert np.isnan(
        [members([1, 3]).crps(nothing), normal().crps(nothing), coverage(normal(), nothing, 0.8)]
    ).all()


def test_a_short_record_covers_as_it_claims():
    rng = np.random.default_rng(0)
    table = members(rng.gamma(2, size=(20_000, 12)), floor=0).table
    assert coverage(table, rng.gamma(2, size=20_000), 0.8).mean() == pytest.approx(0.8, abs=0.02)
    assert (np.diff(table.values) >= 0).all()
    assert table.values.min() == 0


def test_amounts_beyond_the_record_keep_a_chance():
    chance = 1 - members(np.arange(20)).table.cdf(20.0)[0]
    assert 0.01 < chance < 1 / 21


def test_quantile_and_cdf_are_inverses():
    assert normal().cdf(normal().quantile(1 / 3)) == pytest.approx(1 / 3)
    assert normal().quantile(0.9) == pytest.approx(1.2815516)


def test_dry_ties_count_in_part():
    forecast = Quantiles(np.maximum(normal().values, 0), np.array([0.4]))
    assert coverage(forecast, np.zeros(1), 0.8) == pytest.approx(0.4 / 0.5)


def test_rps_is_a_plain_sum_and_is_never_clipped():
    edges = [np.array([5.0]), np.array([6.0])]
    assert ranked_probability(normal(), edges, np.array([7.0])) == 2


@pytest.mark.parametrize("point", [-3.0, 0.0, 0.5, 4.0, 400.0])
def test_spread_keeps_the_mean_and_the_floor(point):
    spread = Spread(np.array([0.5]), np.array([20]), np.array([True]), None)
    forecast = spread.around(np.array([point]), np.ones(1))
    assert forecast.values.min() >= 0
    assert (np.diff(forecast.values) >= 0).all()
    assert forecast.quantile(0.9) > 0.1, "a forecast below zero must not become a certain zero"
    if point >= 0.5:
        assert forecast.mean == pytest.approx(point, rel=1e-6)


def test_spread_widens_for_a_short_record():
    spread = Spread(np.ones(2), np.array([10, 100]), np.zeros(2, bool), None)
    np.testing.assert_allclose(
        spread.around(np.zeros(2), np.ones(2)).quantile(0.9), stats.t.ppf(0.9, [10, 100])
    )
