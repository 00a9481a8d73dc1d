import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from headwater.estimators import GraphTotalVariation, GraphTotalVariationCV


@parametrize_with_checks([GraphTotalVariation(), GraphTotalVariationCV(cv=3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(40, 10)), 6, axis=1) + 0.6 * rng.normal(size=(40, 60))
    return x, 3 + x[:, :6].sum(axis=1) + rng.normal(size=40)


def test_cross_validation_agrees_with_a_plain_grid_search(data):
    covariance = np.corrcoef(data[0].T)
    grid = {"threshold": [0.4, 0.7], "l1": [0.01, 0.1, 1.0], "tv": [0.001, 0.03, 0.3]}
    plain = GridSearchCV(
        GraphTotalVariation(covariance), grid, scoring="neg_mean_squared_error"
    ).fit(*data)
    fast = GraphTotalVariationCV(covariance, *grid.values()).fit(*data)
    assert {"threshold": fast.threshold_, "l1": fast.l1_, "tv": fast.tv_} == plain.best_params_
    assert fast.cv_results_["mean_squared_error"].min() == pytest.approx(-plain.best_score_)
    np.testing.assert_allclose(fast.coef_, plain.best_estimator_.coef_, atol=1e-8)
    assert fast.coef_[:6].min() > 0.7


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"covariance": np.eye(3)}, "60 by 60"),
        ({"covariance": np.full((60, 60), np.nan)}, "NaN"),
        ({"l1": -1}, "must not be negative"),
        ({"threshold": np.nan}, "threshold"),
        ({"solver": "fast"}, "solver"),
    ],
)
def test_bad_options_are_refused(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        GraphTotalVariation(**options).fit(*data)
