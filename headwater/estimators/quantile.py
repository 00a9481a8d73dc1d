"""Censored quantile regression for scikit-learn."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import d2_pinball_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from headwater.arrays import Floats
from headwater.errors import InputError
from headwater.solvers.quantile import fit_censored


class CensoredQuantileRegressor(RegressorMixin, BaseEstimator):
    """Quantiles ``max(0, intercept + X b)`` of an amount that is often zero, such as daily rain.

    It is the three-step estimator of Chernozhukov and Hong (2002). Predicted quantiles never cross
    and are never negative. Where ``y`` has no zeros it is plain quantile regression.

    Parameters
    ----------
    quantiles : float or sequence of float, default 0.5
        Levels between 0 and 1. For a sequence, `predict` gives one column for each, in the order
        given. For one number it gives a vector, as other regressors do.

    Attributes
    ----------
    coef_ : array of shape (n_quantiles, n_features)
    intercept_ : array of shape (n_quantiles,)
    regressed_ : array of bool, of shape (n_quantiles,)
        False where too few rows were likely to be wet. That quantile is the plain one of ``y``.
    """

    def __init__(self, quantiles: float | Sequence[float] = 0.5) -> None:
        self.quantiles = quantiles

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        if np.ndim(self.quantiles):  # to scikit-learn, a regressor's predictions have y's shape
            tags.estimator_type = tags.regressor_tags = None
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        levels = np.atleast_1d(np.asarray(self.quantiles, float))
        if levels.ndim > 1 or not len(levels) or not ((levels > 0) & (levels < 1)).all():
            raise InputError(f"quantiles must lie between 0 and 1, found {self.quantiles}.")
        if target.min() < 0:
            raise InputError(f"y is censored at zero, so it cannot hold {target.min():g}.")
        ascending, self._order = np.unique(levels, return_inverse=True)
        self._fit = fit_censored(x, target.astype(float), ascending)
        lines = self._fit.coefficients[self._order]
        self.intercept_, self.coef_ = lines[:, 0], lines[:, 1:]
        self.regressed_ = self._fit.regressed[self._order]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        x = self._rows(X)
        quantiles = self._fit.quantiles(x)[:, self._order]
        return quantiles if np.ndim(self.quantiles) else quantiles[:, 0]

    def predict_dry(self, X: ArrayLike) -> Floats:
        """The chance of zero, from the first step's logistic regression."""
        x = self._rows(X)
        return self._fit.dry_chance(x)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of pinball loss saved against a constant, averaged over the quantiles."""
        x = self._rows(X)
        each = zip(self._fit.levels, self._fit.quantiles(x).T, strict=True)
        scores = [d2_pinball_score(y, q, sample_weight=sample_weight, alpha=at) for at, q in each]
        return float(np.mean(scores))

    def _rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))
