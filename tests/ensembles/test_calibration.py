"""Weights and slopes, on simulated ensemble means."""

import numpy as np
import pytest

from headwater.ensembles.calibration import Calibration, held_out

YEARS = np.arange(60.0)


def simulated(correlations, places=300):
    rng = np.random.default_rng(0)
    y, r = rng.normal(size=(60, places)), np.array(correlations)[:, None]
    return r * y[:, None] + np.sqrt(1 - r**2) * rng.normal(size=(60, len(r), places)), y


def skill(means, y, sloped=False):
    """Of the last 35 years, from the first 25."""
    point = Calibration.fit(means[:25], y[:25], YEARS[:25], sloped).point(means[25:], YEARS[25:])
    return 1 - np.mean((y[25:] - point) ** 2) / np.mean((y[25:] - y[:25].mean(axis=0)) ** 2)


@pytest.mark.parametrize(
    ("correlations", "best"), [([0, 0], 0), ([0.3], 0.09), ([0.8, 0, 0], 0.64), ([0.6, 0.6], 0.53)]
)
def test_comes_close_to_the_best_possible_skill(correlations, best):
    assert skill(*simulated(correlations)) == pytest.approx(best, abs=0.035)


def test_a_model_that_is_always_wrong_gives_climatology():
    means, y = simulated([-0.7], places=1)
    assert Calibration.fit(means, y, YEARS).point(means[:1], YEARS[:1]) == pytest.approx(y.mean())


def test_skill_may_differ_from_place_to_place():
    (good, y), (bad, _) = simulated([0.9]), simulated([0])
    slope = Calibration.fit(np.where(np.arange(300) < 150, good, bad), y, YEARS).slope
    assert slope[:150].mean() == pytest.approx(0.9, abs=0.03)
    assert slope[150:].mean() < 0.1


def test_follows_a_trend_that_the_models_miss():
    means, y = simulated([0.9])
    warming = y + 0.04 * YEARS[:, None]
    assert skill(means, warming, sloped=True) > skill(means, warming) + 0.3


def test_a_held_out_forecast_has_not_seen_its_year():
    means, y = simulated([0.6, 0.3], places=4)
    changed = y + 9 * (YEARS == 7)[:, None]
    before, after = (held_out(means, each, YEARS)[0] for each in (y, changed))
    np.testing.assert_array_equal(before[7], after[7])
    assert (before[30] != after[30]).all()
