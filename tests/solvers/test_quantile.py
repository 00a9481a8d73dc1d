import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import norm
from sklearn.linear_model import LogisticRegression, QuantileRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from headwater.estimators import CensoredQuantileRegressor
from headwater.solvers.quantile import QuantileSolver, pinball

LEVELS = np.array([0.02, 0.3, 0.5, 0.9, 0.99])


def rain(rows=400, columns=6, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    return x, np.maximum(0.3 + x[:, 0] - 0.5 * x[:, 1] + rng.normal(size=rows), 0)


def least_loss(x, y, level):
    design = np.c_[np.ones(len(x)), x].T
    return -linprog(-y, A_eq=design, b_eq=np.zeros(len(design)), bounds=(level - 1, level)).fun


def loss(x, y, line, level):
    return pinball(y, (line[0] + x @ line[1:])[:, None], level).sum()


SHAPES = {
    "rain": lambda x, y: (x, y),
    "ties everywhere": lambda x, y: (x.round(), y.round()),
    "repeated rows": lambda x, y: (np.tile(x[:40], (10, 1)), np.tile(y[:40], 10)),
    "collinear": lambda x, y: (np.c_[x, x[:, 0] - x[:, 1], np.full(len(x), 0.1), x], y),
    "unlike scales": lambda x, y: (x * 10.0 ** np.arange(-3, 3) + 100, y * 1e4),
    "nearly always dry": lambda x, y: (x, y * (y > 3)),
    "a wild value": lambda x, y: (x, np.r_[1e5, y[1:]]),
    "wide": lambda x, y: (x[:5], y[:5]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_loss_is_that_of_highs_on_any_subsample(shape):
    x, y = SHAPES[shape](*rain())
    solver, rng = QuantileSolver(x, y), np.random.default_rng(1)
    for level in LEVELS:
        for rows in (np.ones(len(y), bool), rng.random(len(y)) < 0.6):
            assert loss(x[rows], y[rows], solver.fit(level, rows), level) == pytest.approx(
                least_loss(x[rows], y[rows], level), rel=1e-8, abs=1e-9
            )


def test_the_three_steps_match_a_plain_version():
    x, y = rain(800, 3)
    whitened = np.linalg.qr(x - x.mean(axis=0))[0] * np.sqrt(len(x))
    wet = LogisticRegression(tol=1e-10).fit(whitened, y > 0).predict_proba(whitened)[:, 1]
    ours = CensoredQuantileRegressor([0.9, 0.5]).fit(x, y)
    np.testing.assert_allclose(ours.predict_dry(x), 1 - wet, atol=1e-6)
    for number, level in enumerate([0.9, 0.5]):
        plain = QuantileRegressor(quantile=level, alpha=0)
        above = plain.fit(x[wet > 1 - level], y[wet > 1 - level]).predict(x) > 1e-6
        np.testing.assert_allclose(ours.coef_[number], plain.fit(x[above], y[above]).coef_, 1e-6)


def test_it_finds_the_true_quantiles_and_they_never_cross():
    x, y = rain(6000, 3)
    model = CensoredQuantileRegressor(LEVELS[1:]).fit(x, y)
    truth = np.maximum((0.3 + x[:, 0] - 0.5 * x[:, 1])[:, None] + norm.ppf(LEVELS[1:]), 0)
    assert np.abs(model.predict(x) - truth).mean() < 0.05
    far = model.predict(50 * x)
    assert far.min() == 0 and (np.diff(far) >= 0).all()
    assert model.score(x, y) > 0.3


@pytest.mark.parametrize("wild", [1e7, 1e20, 9.97e36])
def test_how_far_a_wild_value_lies_above_the_line_changes_nothing(wild):
    x, y = rain()
    fits = [
        CensoredQuantileRegressor([0.5, 0.9]).fit(x, np.r_[first, y[1:]]) for first in (100, wild)
    ]
    np.testing.assert_allclose(fits[0].coef_, fits[1].coef_, atol=1e-9)


def test_with_no_zeros_it_is_plain_quantile_regression_however_far_from_zero():
    x, _ = rain()
    y = np.exp(2 * x[:, 0] + np.random.default_rng(1).normal(size=len(x)))
    near, far = (CensoredQuantileRegressor(0.5).fit(x, y + shift) for shift in (0, 1e9))
    line = np.r_[near.intercept_, near.coef_[0]]
    assert loss(x, y, line, 0.5) == pytest.approx(least_loss(x, y, 0.5), rel=1e-10)
    np.testing.assert_allclose(far.coef_, near.coef_, atol=1e-5)


def test_dry_records_give_plain_quantiles():
    x, y = rain()
    dry = CensoredQuantileRegressor(LEVELS).fit(x, 0 * y)
    assert not dry.predict(x).any() and dry.predict_dry(x).min() == 1
    y = np.r_[1.0, 2, 3, 4, 5, np.zeros(395)]
    rare = CensoredQuantileRegressor([0.5, 0.995]).fit(x, y)
    assert not rare.regressed_.any()
    assert (rare.predict(x) == [0, 3]).all()


@pytest.mark.parametrize(
    ("quantiles", "shift", "cause"),
    [([0.5, 95], 0, "between 0 and 1"), ([], 0, "between 0 and 1"), (0.5, -1, "cannot hold -1")],
)
def test_bad_input_is_refused(quantiles, shift, cause):
    x, y = rain()
    with pytest.raises(ValueError, match=cause):
        CensoredQuantileRegressor(quantiles).fit(x, y + shift)


@parametrize_with_checks([CensoredQuantileRegressor(), CensoredQuantileRegressor((0.5, 0.9))])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
