"""Graph total variation for scikit-learn."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import check_cv
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from headwater.arrays import Floats
from headwater.errors import InputError
from headwater.solvers.graph import correlation_graph, covariance_graph
from headwater.solvers.gtv import GraphSolver
from headwater.validation.penalty_search import (
    THRESHOLDS,
    SolverName,
    make_solver,
    search_penalties,
)


class _GraphRegressor(RegressorMixin, BaseEstimator):
    covariance: ArrayLike | None
    solver: SolverName
    coef_: Floats
    intercept_: float

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, reset=False) @ self.coef_ + self.intercept_)

    def _prepare(
        self, X: ArrayLike, y: ArrayLike, thresholds: Sequence[float]
    ) -> tuple[Floats, Floats, list[GraphSolver]]:
        x, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        if self.solver not in ("exact", "cvxpy"):
            raise InputError(f"solver must be 'exact' or 'cvxpy', not {self.solver!r}.")
        if not len(thresholds) or not np.min(thresholds) >= 0:
            raise InputError(f"A threshold must be zero or more, found {thresholds}.")
        if self.covariance is None:
            graphs = [correlation_graph(x, threshold) for threshold in thresholds]
        else:
            covariance = check_array(self.covariance, input_name="covariance")
            if covariance.shape != (x.shape[1],) * 2 or not np.allclose(covariance, covariance.T):
                raise InputError(
                    f"covariance must be symmetric and {x.shape[1]} by {x.shape[1]}, like the "
                    "columns "
                    f"of X. Its shape is {covariance.shape}."
                )
            graphs = [covariance_graph(covariance, threshold) for threshold in thresholds]
        solvers = [make_solver(self.solver, graph) for graph in graphs]
        return x, target.astype(float)[:, None], solvers


class GraphTotalVariation(_GraphRegressor):
    """Minimise ``(1/n)|y - Xb|² + l1 Σ|b_j| + tv Σ sqrt|S_jk| |b_j - sign(S_jk) b_k|``.

    The last sum takes each pair with ``|S_jk| > threshold`` once.

    Parameters
    ----------
    covariance : array of shape (n_features, n_features), default None
        S. Left out, the correlations of the columns of X.
    threshold, l1, tv : float
    fit_intercept : bool, default True
    solver : {"exact", "cvxpy"}, default "exact"

    Attributes
    ----------
    coef_, intercept_
    objective_ : float
    dual_gap_ : float
        The optimum is at most this far below ``objective_``. NaN for cvxpy.
    """

    def __init__(
        self,
        covariance: ArrayLike | None = None,
        threshold: float = 0.5,
        l1: float = 0.013,
        tv: float = 0.0007,
        fit_intercept: bool = True,
        solver: SolverName = "exact",
    ) -> None:
        self.covariance = covariance
        self.threshold = threshold
        self.l1 = l1
        self.tv = tv
        self.fit_intercept = fit_intercept
        self.solver = solver

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        x, target, (solver,) = self._prepare(X, y, [self.threshold])
        path = solver.solve(
            x, target, np.array([[(self.l1, self.tv)]], float), fit_intercept=self.fit_intercept
        )
        self.coef_, self.intercept_ = path.coef[0, 0], float(path.intercept[0, 0])
        self.objective_, self.dual_gap_ = float(path.objective[0, 0]), float(path.gap[0, 0])
        return self


class GraphTotalVariationCV(_GraphRegressor):
    """`GraphTotalVariation` with the threshold and both penalties of least cross-validated error.

    Parameters
    ----------
    covariance : array of shape (n_features, n_features), default None
        Left out, the correlations of all rows of X. They use no targets, so the folds share them.
    thresholds : sequence of float
    l1s, tvs : sequence of float, default None
        Left out, ten values each, scaled to the data.
    cv : int, splitter or iterable, default 5
    fit_intercept : bool, default True
    solver : {"exact", "cvxpy"}, default "exact"

    Attributes
    ----------
    coef_, intercept_, threshold_, l1_, tv_, dual_gap_
    cv_results_ : dict of arrays
        ``threshold``, ``l1``, ``tv`` and ``mean_squared_error``, over the test rows of all folds.
    """

    def __init__(
        self,
        covariance: ArrayLike | None = None,
        thresholds: Sequence[float] = THRESHOLDS,
        l1s: Sequence[float] | None = None,
        tvs: Sequence[float] | None = None,
        cv: Any = 5,
        fit_intercept: bool = True,
        solver: SolverName = "exact",
    ) -> None:
        self.covariance = covariance
        self.thresholds = thresholds
        self.l1s = l1s
        self.tvs = tvs
        self.cv = cv
        self.fit_intercept = fit_intercept
        self.solver = solver

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        if any(values is not None and not len(values) for values in (self.l1s, self.tvs)):
            raise InputError("l1s and tvs must each hold at least one value.")
        x, target, solvers = self._prepare(X, y, self.thresholds)
        folds = list(check_cv(self.cv).split(x, target, groups))
        found = search_penalties(
            solvers,
            x,
            target,
            folds,
            weights=np.ones(len(x)),
            rule="least_error",
            l1s=self.l1s,
            tvs=self.tvs,
            fit_intercept=self.fit_intercept,
        )
        self.coef_, self.intercept_ = found.coef[0], float(found.intercept[0])
        self.threshold_ = float(self.thresholds[found.graph[0]])
        self.l1_, self.tv_, self.dual_gap_ = (
            float(found.l1[0]),
            float(found.tv[0]),
            float(found.gap[0]),
        )
        graph, l1, tv = found.candidates[0].T
        self.cv_results_ = {
            "threshold": np.asarray(self.thresholds)[graph.astype(int)],
            "l1": l1,
            "tv": tv,
            "mean_squared_error": found.choice.error[0],
        }
        return self
