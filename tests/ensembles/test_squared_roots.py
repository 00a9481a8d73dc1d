"""The running sums, against the quantiles written out."""

import numpy as np
from scipy.special import stdtrit

from headwater.distribution import LEVELS, Quantiles, mean_of_quantiles
from headwater.validation.squared_roots import squared_roots


def test_the_mean_and_crps_are_those_of_the_quantiles():
    rng, shape = np.random.default_rng(0), squared_roots(14)
    mean, scale = rng.gamma(0.7, 30, 300) + 0.5, rng.uniform(0.5, 8, 300)
    observed = rng.gamma(0.7, 30, 300) * (rng.random(300) < 0.6)
    centre = shape.centre(mean, scale)
    values = np.maximum(centre[:, None] + scale[:, None] * stdtrit(14, LEVELS), 0) ** 2
    assert (centre < 0).any()
    np.testing.assert_allclose(mean_of_quantiles(values), mean, rtol=1e-7)
    exact = Quantiles(values, mean).crps(observed)
    np.testing.assert_allclose(shape.crps(centre, scale, observed), exact, rtol=0.01, atol=0.01)
