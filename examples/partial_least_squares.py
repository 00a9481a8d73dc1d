"""Partial least squares with one component: the example of docs/adding-a-method.md."""

from typing import Literal

import numpy as np

from headwater.arrays import Floats
from headwater.methods.problem import Problem, Settings, Solution
from headwater.methods.regression import Regression
from headwater.validation.tuning import Fold, blocks


class PartialLeastSquares(Regression):
    """Regression on one index, in which each column counts by its covariance with the target."""

    kind: Literal["pls"] = "pls"

    def inner_folds(self, years: int) -> list[Fold]:
        return blocks(years, 10)

    def solve(self, problem: Problem) -> Solution:
        held_out = np.empty(problem.y.shape)  # the spread is made from these
        for train, test in problem.folds:
            x = problem.x_as_fitted_on(train)
            coef, intercept = _fit(x[train], problem.y[train], problem.weights[train])
            held_out[test] = x[test] @ coef.T + intercept
        coef, intercept = self.solve_with(problem, {})
        return Solution(coef, intercept, held_out, [{} for _ in coef], [{} for _ in coef])

    def solve_with(self, problem: Problem, settings: Settings) -> tuple[Floats, Floats]:
        return _fit(problem.x, problem.y, problem.weights)


def _fit(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Coefficients (targets x columns) and intercepts."""
    share = weights / weights.sum()
    x_mean, y_mean = share @ x, share @ y
    covariances = (x - x_mean).T @ (share[:, None] * (y - y_mean))
    index = (x - x_mean) @ covariances
    slope = share @ (index * (y - y_mean)) / np.maximum(share @ index**2, 1e-300)
    coef = (covariances * slope).T
    return coef, y_mean - coef @ x_mean
