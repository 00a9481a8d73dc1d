"""Tune a structure, such as a graph, and the two penalties that go with it."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from headwater.arrays import Floats, Ints
from headwater.solvers.graph import Graph
from headwater.solvers.gtv import ExactSolver, GraphSolver
from headwater.solvers.path import PathSolver, snake
from headwater.validation.tuning import Choice, Fold, Rule, choose

SolverName = Literal["exact", "cvxpy"]
THRESHOLDS = (0.35, 0.5, 0.75)
GRID_STEPS = 10
_TARGETS_AT_ONCE = 16  # bounds the memory of a path's coefficients


class Search(NamedTuple):
    """The winners, refitted on all rows. The first axis of each array is the target."""

    coef: Floats
    intercept: Floats
    gap: Floats
    graph: Ints  # which solver won
    l1: Floats
    tv: Floats
    candidates: Floats  # targets x candidates x (graph, l1, tv)
    choice: Choice


def make_solver(name: SolverName, graph: Graph, l1_weights: Floats | None = None) -> GraphSolver:
    if name == "cvxpy":
        from headwater.solvers.reference import CvxpySolver  # cvxpy takes a second to import

        return CvxpySolver(graph, l1_weights)
    return ExactSolver(graph, l1_weights)


def search_penalties(
    solvers: Sequence[PathSolver],
    x: Floats,
    y: Floats,
    folds: Sequence[Fold],
    *,
    weights: Floats,
    rule: Rule,
    l1s: Sequence[float] | None = None,
    tvs: Sequence[float] | None = None,
    steps: int = GRID_STEPS,
    fit_intercept: bool = True,
    x_as_fitted_on: Callable[[Ints], Floats] | None = None,
) -> Search:
    """Try every graph and penalty pair on every fold, for each column of ``y``.

    Left out, ``l1s`` takes ``steps`` values over two decades, down from the least l1 that empties
    the model. ``tvs`` is that divided by the solver's pull (a graph's mean weighted degree), where
    cutting a typical coefficient loose costs as much as having it at all.
    """
    centred = y - weights @ y / weights.sum() * fit_intercept
    gradient = np.abs(x.T @ (weights[:, None] * centred)) * 2 / len(x)
    grids = [_grid(solver, gradient, l1s, tvs, steps) for solver in solvers]

    def predict(solver: PathSolver, grid: Floats, train: Ints, test: Ints) -> Floats:
        parts, seen = [], x_as_fitted_on(train) if x_as_fitted_on else x
        for first in range(0, y.shape[1], _TARGETS_AT_ONCE):
            some = slice(first, first + _TARGETS_AT_ONCE)
            path = solver.solve(
                seen[train],
                y[train, some],
                grid[some],
                weights=weights[train],
                fit_intercept=fit_intercept,
            )
            parts.append(path.coef @ seen[test].T + path.intercept[..., None])
        return np.moveaxis(np.concatenate(parts), -1, 0)

    predictions = [
        np.concatenate([predict(*each, *fold) for each in zip(solvers, grids, strict=True)], axis=2)
        for fold in folds
    ]
    choice = choose(predictions, y, weights, folds, rule)
    candidates = np.concatenate(
        [np.insert(grid, 0, number, axis=2) for number, grid in enumerate(grids)], axis=1
    )
    winners = candidates[np.arange(y.shape[1]), choice.best]

    graph = winners[:, 0].astype(int)
    coef, intercept, gap = (
        np.empty((y.shape[1], x.shape[1])),
        np.empty(y.shape[1]),
        np.empty(y.shape[1]),
    )
    for number in np.unique(graph):
        won = graph == number
        path = solvers[number].solve(
            x, y[:, won], winners[won, None, 1:], weights=weights, fit_intercept=fit_intercept
        )
        coef[won], intercept[won], gap[won] = path.coef[:, 0], path.intercept[:, 0], path.gap[:, 0]
    return Search(coef, intercept, gap, graph, winners[:, 1], winners[:, 2], candidates, choice)


def _grid(
    solver: PathSolver,
    gradient: Floats,
    l1s: Sequence[float] | None,
    tvs: Sequence[float] | None,
    count: int,
) -> Floats:
    """Targets x pairs x (l1, tv)."""
    steps = np.logspace(0, -2, count)
    tv_steps = steps / solver.pull if solver.pull else np.zeros(1)
    strongest = (gradient / solver.l1_weights[:, None]).max(axis=0)
    return np.array([
        snake(
            top * steps if l1s is None else np.array(l1s, float),
            top * tv_steps if tvs is None else np.array(tvs, float),
        )
        for top in strongest
    ])  # fmt: skip
