"""Tails, pooling, calibration and alert levels, against answers that are known exactly."""

import numpy as np
import pytest
from scipy.stats import norm

from headwater.distribution import LEVELS
from headwater.methods.daily.alerts import AlertRule, EventRule
from headwater.methods.daily.tables import Calibration, as_quantiles, pool, tabulate
from headwater.solvers.quantile import CensoredFit

FITTED = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
SCORES = norm.ppf(LEVELS)


def censored_normal(mean, spread=1.0):
    return np.maximum(np.asarray(mean)[..., None] + spread * SCORES, 0) ** 2


def test_a_table_is_the_distribution_up_to_its_last_quantile_and_exponential_beyond():
    dry = norm.cdf(-0.2)
    lines = (0.2 + norm.ppf(FITTED))[:, None]
    fit = CensoredFit(FITTED, lines, np.array([np.log(1 / dry - 1)]), FITTED > 0)
    (table,) = tabulate(fit, np.empty((1, 0)), 0.5, 1.0)
    body = LEVELS <= 0.99
    np.testing.assert_allclose(table[body], censored_normal(0.2)[body], atol=1e-9)
    at = dict(zip(LEVELS.round(4), table, strict=True))
    assert at[0.999] - at[0.99] == pytest.approx(at[0.99] - at[0.9])


def test_rain_too_rare_for_any_quantile_keeps_its_chance():
    fit = CensoredFit(FITTED, np.zeros((6, 1)), np.array([np.log(0.004 / 0.996)]), FITTED < 0)
    (table,) = tabulate(fit, np.empty((1, 0)), 0.5, 2.0)
    np.testing.assert_allclose(table, 2 * np.maximum(np.log(0.004 / (1 - LEVELS)), 0))


def test_members_pool_into_their_mixture_and_missing_ones_are_left_out():
    means = np.array([-0.5, 1.0, 2.0, np.nan])
    pooled = pool(np.stack([censored_normal(means), censored_normal(means + np.nan)]))
    for amount in (0.3, 2.0, 9.0):
        chance = as_quantiles(pooled).cdf(amount)
        assert chance[0] == pytest.approx(norm.cdf(amount**0.5 - means[:3]).mean(), abs=0.003)
        assert np.isnan(chance[1])


def test_calibration_finds_a_bias_and_too_little_spread_despite_dry_days():
    rng = np.random.default_rng(0)
    means = rng.normal(size=5000)
    y = np.maximum(means + rng.normal(size=5000), 0) ** 2
    wrong = censored_normal(means - 0.2, 0.8)
    found = Calibration.fit(wrong, y)
    assert (found.shift, found.stretch) == pytest.approx((0.25, 1.25), abs=0.05)
    passed = [(y > as_quantiles(each).quantile(0.95)).mean() for each in (wrong, found.of(wrong))]
    assert passed[0] > 0.1 and passed[1] == pytest.approx(0.05, abs=0.01)


def test_alert_levels():
    rng = np.random.default_rng(0)
    chance = rng.beta(0.2, 3, 40_000)
    happened = 1.0 * (rng.random(len(chance)) < chance)

    def heidke(level):
        alerts = chance > level
        by_luck = alerts.mean() * happened.mean()
        hits = (alerts * happened).mean()
        return (hits - by_luck) / ((alerts.mean() + happened.mean()) / 2 - by_luck)

    best = max(map(heidke, np.arange(1, 80) / 100))
    assert heidke(AlertRule().level(chance, happened)) > best - 0.005
    assert AlertRule(quantile=0.95).level(chance, happened) == pytest.approx(0.05)
    assert AlertRule(cost_to_loss=0.1).level(chance, happened) == pytest.approx(0.1, abs=0.01)
    # Chances that are half what they should be must alert at half the level.
    assert AlertRule(cost_to_loss=0.1).level(chance / 2, happened) == pytest.approx(0.05, abs=0.01)


def test_an_amount_in_single_precision_does_not_pass_its_own_threshold():
    assert not float(np.float32(10.1)) > EventRule(threshold=10.1).of(np.zeros(1))
    assert EventRule(threshold=30).of(np.zeros(1)) == 30
