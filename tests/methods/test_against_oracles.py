"""Each method's arithmetic, against a slow and independent route to the same answer."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.linalg import eigh
from scipy.signal import detrend
from sklearn import linear_model
from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline

import headwater
from headwater.cases.predictors import Columns
from headwater.data.locations import Points
from headwater.methods.lasso import Lasso, WeightedLasso, neighbour_graph
from headwater.methods.linear import Linear
from headwater.methods.problem import Problem
from headwater.methods.spectral import Cca, Pcr, Ridge
from headwater.simulation import simulate_climate
from headwater.solvers.groups import GroupSolver
from headwater.validation.blending import fit_weights
from headwater.validation.tuning import blocks, choose
from tests.specs import FIELD, datasets, winter


def columns_at(latitude, longitude, period="Oct"):
    size = len(latitude)
    labels = np.full(size, "sst"), np.broadcast_to(period, size), np.arange(size).astype(str)
    return Columns(
        np.zeros(size, int), *labels, np.array(latitude, float), np.array(longitude, float)
    )


def problem_for(method, columns=50, targets=1, rows=30):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, columns)) + rng.normal(
        size=(rows, columns)
    )
    y = x[:, :3] @ rng.normal(size=(3, targets)) + rng.normal(size=(rows, targets))
    places = Points.of(
        [f"t{i}" for i in range(targets)], latitude=np.zeros(targets), longitude=np.zeros(targets)
    )
    where = columns_at(np.zeros(columns), np.linspace(5, 170, columns))
    return Problem(
        x,
        y,
        np.ones(rows),
        method.inner_folds(rows),
        where,
        places,
        {},
        np.arange(rows),
        np.zeros(columns, bool),
    )


@pytest.mark.parametrize(
    ("method", "oracle", "columns"),
    [
        (Linear(), lambda rows: linear_model.LinearRegression(), 4),
        (Ridge(alphas=[2.0], folds=30), lambda rows: linear_model.Ridge(2.0 * rows), 50),
        (
            Pcr(components=[3], folds=30),
            lambda rows: make_pipeline(PCA(3), linear_model.LinearRegression()),
            50,
        ),
        (
            Lasso(l1s=[0.3], folds=30),
            lambda rows: linear_model.Lasso(0.15, tol=1e-12, max_iter=10**5),
            50,
        ),
    ],
    ids=["linear", "ridge", "pcr", "lasso"],
)
def test_fits_and_held_out_predictions_match_scikit_learn(method, oracle, columns):
    problem = problem_for(method, columns)
    x, y, solution = problem.x, problem.y[:, 0], method.solve(problem)
    fitted = x @ solution.coef[0] + solution.intercept[0]
    np.testing.assert_allclose(fitted, oracle(30).fit(x, y).predict(x), atol=1e-7)
    np.testing.assert_allclose(
        solution.held_out[:, 0], cross_val_predict(oracle(29), x, y, cv=LeaveOneOut()), atol=1e-7
    )
    np.testing.assert_allclose(
        method.solve_with(problem, solution.settings[0])[0], solution.coef, atol=1e-9
    )


@pytest.mark.parametrize(
    "method", [Ridge(alphas=[0.01]), Lasso(l1s=[0.01], folds=10)], ids=["ridge", "lasso"]
)
def test_inner_folds_are_detrended_by_their_own_training_years(method):
    raw = problem_for(method)
    held_out = method.solve(
        raw._replace(x=detrend(raw.x, axis=0), detrended=np.ones(50, bool))
    ).held_out
    for train, test in raw.folds:
        x = raw.x - np.vander(raw.times, 2) @ np.polyfit(raw.times[train], raw.x[train], 1)
        fold = raw._replace(x=x[train], y=raw.y[train], weights=raw.weights[train])
        coef, intercept = method.solve_with(fold, {"alpha": 0.01, "l1": 0.01})
        np.testing.assert_allclose(held_out[test], x[test] @ coef.T + intercept, atol=1e-7)


def test_weighted_lasso_is_the_lasso_on_columns_shrunk_by_distance():
    problem = problem_for(method := WeightedLasso(l1s=[0.3]))
    away = problem.columns.longitude / problem.columns.longitude.mean()
    oracle = linear_model.Lasso(0.15, tol=1e-12, max_iter=10**6).fit(
        problem.x / away, problem.y[:, 0]
    )
    assert np.count_nonzero(oracle.coef_) > 3
    np.testing.assert_allclose(method.solve(problem).coef[0], oracle.coef_ / away, atol=1e-6)


def test_cca_matches_the_eigenproblem():
    problem = problem_for(
        method := Cca(components=[4], target_components=[3], modes=[2]), targets=6
    )
    left, right = PCA(4).fit_transform(problem.x), (of_y := PCA(3)).fit_transform(problem.y)
    explained = left.T @ right @ np.linalg.solve(right.T @ right, right.T @ left)
    variates = left @ eigh(explained, left.T @ left)[1][:, -2:]
    expected = of_y.inverse_transform(variates @ np.linalg.lstsq(variates, right)[0])
    solution = method.solve(problem)
    np.testing.assert_allclose(
        problem.x @ solution.coef.T + solution.intercept, expected, atol=1e-8
    )


@pytest.mark.parametrize(("l1", "group"), [(0.1, 0.1), (0.0, 0.2), (0.1, 0.0), (0.003, 0.003)])
def test_sparse_group_lasso_matches_clarabel(l1, group):
    problem = problem_for(Ridge())
    x, y, groups = problem.x, problem.y[:, 0], np.arange(50) % 14
    coef, level = cp.Variable(50), cp.Variable()
    sizes = sum(np.sqrt((groups == g).sum()) * cp.norm2(coef[groups == g]) for g in range(14))
    oracle = cp.Problem(
        cp.Minimize(cp.sum_squares(y - x @ coef - level) / 30 + l1 * cp.norm1(coef) + group * sizes)
    )
    oracle.solve(cp.CLARABEL)
    path = GroupSolver(groups).solve(x, y[:, None], np.array([[(1.0, 1.0), (l1, group)]]))
    coef.value, level.value = path.coef[0, 1], path.intercept[0, 1]
    assert np.count_nonzero(coef.value) > 3
    assert oracle.objective.value == pytest.approx(oracle.value, rel=1e-6)


def test_the_fused_lasso_joins_neighbours_across_the_meridian_and_consecutive_months():
    months = np.repeat(["Nov", "Dec", "Jan"], 3)
    graph = neighbour_graph(columns_at(np.zeros(9), np.tile([355, 5, 25], 3), months))
    in_space, in_time = {(0, 1), (3, 4), (6, 7)}, {(i, i + 3) for i in range(6)}
    assert {
        tuple(sorted(edge)) for edge in zip(graph.tail, graph.head, strict=True)
    } == in_space | in_time


def test_cvxpy_gives_the_same_model():
    data = datasets(simulate_climate(years=30, degrees=10, signal=0.9))
    fast, slow = (
        headwater.train(
            winter(
                {
                    "kind": "gtv",
                    "steps": 3,
                    "thresholds": [0.5, 0.75],
                    "recency": 0.95,
                    "solver": solver,
                },
                predictors=[FIELD | {"box_degrees": 40}],
                validation={"kind": "holdout", "first_year": 1985},
            ),
            data,
        )
        for solver in ("exact", "cvxpy")
    )
    assert fast.coefficients["coefficient"].abs().max() > 1
    np.testing.assert_allclose(
        slow.coefficients["coefficient"], fast.coefficients["coefficient"], atol=1e-3
    )
    np.testing.assert_allclose(slow.hindcast["crps"], fast.hindcast["crps"], rtol=1e-4)


def test_held_out_errors_include_the_cost_of_choosing():
    rng, folds = np.random.default_rng(0), blocks(40, 5)
    y, guesses = rng.normal(size=(40, 200)), rng.normal(size=(40, 200, 100))
    choice = choose([guesses[test] for _, test in folds], y, np.ones(40), folds, "least_error")
    assert choice.error.min(axis=1).mean() < 1.4  # the winner looks far better than a guess
    assert np.mean((choice.held_out - y) ** 2) == pytest.approx(2, abs=0.1)


def test_blend_weights_follow_strong_evidence_and_distrust_the_useless():
    rng = np.random.default_rng(0)
    truth, noise = rng.normal(size=2000), rng.normal(size=(2000, 3))
    assert fit_weights(np.c_[truth, noise], truth + 0.1 * noise[::-1, 0]).members[0] > 0.95
    assert fit_weights(noise, truth).trust < 0.1
    few = fit_weights(0.1 * np.c_[truth, noise][:12], truth[:12] + 3 * noise[::-1, 0][:12])
    np.testing.assert_allclose(few.members, 0.25, atol=0.05)
