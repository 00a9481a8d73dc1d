import numpy as np
import pytest
from scipy.optimize import least_squares

from headwater.solvers.tanh_networks import RESTRAINTS, fit_networks


def problem(seed, networks=1):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=120)
    y = np.c_[x**2, np.tanh(3 * x - 1), x] + rng.normal(0, 0.5, (120, 3))
    return x, y, rng.poisson(1, (networks, 120)).astype(float), rng.random((networks, 30, 2, 3))


@pytest.mark.parametrize("restraint", RESTRAINTS.values(), ids=RESTRAINTS)
def test_a_general_optimiser_of_all_parameters_does_no_better(restraint):
    x, y, counts, starts = problem(0)
    found, seen = fit_networks(x, y, counts, starts, restraint), x[counts[0] > 0]

    def residuals(p):
        weights = p[6:].reshape(4, 3)
        fitted = weights[0] + np.tanh(p[:3] * (x[:, None] - p[3:6])) @ weights[1:]
        penalty = np.sqrt(restraint.ridge) * weights[1:]
        return np.r_[np.sqrt(counts.T) * (fitted - y), penalty].ravel()

    ours = np.r_[found.slopes[0], found.centres[0], found.weights[0].ravel()]
    low = np.repeat([0.05, seen.min(), -np.inf], [3, 3, 12])
    high = np.repeat([restraint.steepest, seen.max(), np.inf], [3, 3, 12])
    guesses = [ours, np.r_[0.3, 0.3, 0.3, -1, 0, 1, np.zeros(12)]]
    best = min(2 * least_squares(residuals, each, bounds=(low, high)).cost for each in guesses)
    assert (residuals(ours) ** 2).sum() == pytest.approx(best, rel=1e-4)
    assert best < 0.5 * (counts @ (y - y.mean(axis=0)) ** 2).sum()
    solver = found.output_solver(x, counts, restraint.ridge)
    np.testing.assert_allclose(solver @ y, found.weights, atol=1e-8)


@pytest.mark.parametrize("restraint", RESTRAINTS.values(), ids=RESTRAINTS)
def test_noise_is_never_extrapolated_wildly(restraint):
    x, y, counts, starts = problem(1, networks=100)
    noise = np.random.default_rng(2).normal(size=y.shape)
    far = fit_networks(x, noise, counts, starts, restraint)(np.array([-1e6, -5, 5, 1e6]))
    assert np.abs(far).max() < 2 * np.abs(noise).max()


def test_the_units_of_the_outputs_change_nothing():
    x, y, counts, starts = problem(3)
    small, large = (
        fit_networks(x, y * k, counts, starts, RESTRAINTS["smooth"]) for k in (1e-9, 1e6)
    )
    np.testing.assert_allclose(small(x) * 1e15, large(x), atol=100)
