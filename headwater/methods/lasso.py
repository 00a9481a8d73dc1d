"""The lasso and its structured relatives."""

from itertools import combinations
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from scipy.spatial import KDTree

from headwater.cases.inputs import Inputs
from headwater.cases.predictors import Columns
from headwater.data.locations import distances_km
from headwater.methods.penalised import Penalised, Penalties
from headwater.methods.problem import Problem, Settings, Solution, require_coordinates
from headwater.solvers.graph import Graph
from headwater.solvers.groups import GroupSolver
from headwater.solvers.gtv import ExactSolver
from headwater.solvers.path import PathSolver
from headwater.validation.tuning import Rule

_NEAREST_KM = 100  # closer than this counts as this, so that no predictor goes unpenalised


class _OnePenalty(Penalised):
    rule: Rule = "least_error"
    """`cautious` takes the steadiest candidate that is within a standard error of the best."""
    steps: int = Field(30, ge=2, le=100)
    """How many penalties are tried, where none are given."""


class Lasso(_OnePenalty):
    """Keeps a few predictors."""

    kind: Literal["lasso"] = "lasso"

    def solver_for(self, problem: Problem, structure: Settings) -> PathSolver:
        return ExactSolver(Graph.empty(len(problem.columns)))


class WeightedLasso(_OnePenalty):
    """The lasso, with each penalty in proportion to the predictor's distance from the target."""

    kind: Literal["weighted_lasso"] = "weighted_lasso"

    def check(self, inputs: Inputs) -> None:
        super().check(inputs)
        require_coordinates(inputs.target.sites, "target", self.kind, "method")
        _require_places(inputs, self.kind)

    def solver_for(self, problem: Problem, structure: Settings) -> PathSolver:
        columns, target = problem.columns, problem.targets
        (away,) = distances_km(
            target.latitude, target.longitude, columns.latitude, columns.longitude
        )
        away = np.maximum(away, _NEAREST_KM)
        return ExactSolver(Graph.empty(len(columns)), away / away.mean())

    def solve(self, problem: Problem) -> Solution:
        alone = super().solve
        each = [
            alone(problem.of_targets(np.array([target]))) for target in range(problem.y.shape[1])
        ]
        return Solution(
            np.concatenate([one.coef for one in each]),
            np.concatenate([one.intercept for one in each]),
            np.hstack([one.held_out for one in each]),
            [one.settings[0] for one in each],
            [one.surfaces[0] for one in each],
        )


class FusedLasso(Penalised):
    """Neighbours in space and in time get alike coefficients."""

    second_penalty: ClassVar[str] = "tv"

    kind: Literal["fused_lasso"] = "fused_lasso"
    tvs: Penalties | None = None
    """Smoothness penalties to try. Left out, they are scaled to the data."""

    def check(self, inputs: Inputs) -> None:
        super().check(inputs)
        _require_places(inputs, self.kind)

    def second_penalties(self) -> list[float] | None:
        return self.tvs

    def solver_for(self, problem: Problem, structure: Settings) -> PathSolver:
        return ExactSolver(neighbour_graph(problem.columns))


class SparseGroupLasso(Penalised):
    """Keeps a few places, and a few of the months and variables at each."""

    second_penalty: ClassVar[str] = "group"

    kind: Literal["sparse_group_lasso"] = "sparse_group_lasso"
    steps: int = Field(6, ge=2, le=100)
    """How many values of each penalty are tried, where none are given."""
    groups: Penalties | None = None
    """Group penalties to try. Left out, they are scaled to the data."""

    def second_penalties(self) -> list[float] | None:
        return self.groups

    def solver_for(self, problem: Problem, structure: Settings) -> PathSolver:
        columns = problem.columns
        located = np.isfinite(columns.latitude + columns.longitude)
        place = np.where(
            located, (columns.latitude + 1j * columns.longitude).astype(str), columns.location
        )
        return GroupSolver(np.unique(place, return_inverse=True)[1])


def _require_places(inputs: Inputs, kind: str) -> None:
    for reader in inputs.predictors:
        require_coordinates(reader.columns, "predictor", kind, "method")


def neighbour_graph(columns: Columns) -> Graph:
    """Joins a box to those beside it in the same month, and to itself in the next month.

    Beside means about the usual distance between nearest neighbours, counted in degrees. Columns
    that repeat a place and name no month, as in a plain table, are all joined to each other.
    """
    pairs = [np.zeros((0, 2), int)]
    for source in set(zip(columns.predictor.tolist(), columns.variable.tolist(), strict=True)):
        mine = np.flatnonzero((columns.predictor == source[0]) & (columns.variable == source[1]))
        spots, place = np.unique(
            columns.latitude[mine] + 1j * (columns.longitude[mine] % 360), return_inverse=True
        )
        _, first, period = np.unique(columns.period[mine], return_index=True, return_inverse=True)
        layer = first.argsort().argsort()[period]
        steps = [(each, each + 1) for each in range(len(first) - 1)]
        if len(first) == 1:
            order = np.argsort(place, kind="stable")
            layer[order] = np.arange(len(mine)) - np.searchsorted(place[order], place[order])
            steps = list(combinations(range(layer.max() + 1), 2))
        column = np.full((layer.max() + 1, len(spots)), -1)
        column[layer, place] = mine
        pairs += [np.c_[column[one], column[other]] for one, other in steps]
        if len(spots) > 1:
            tree = KDTree(np.c_[spots.real + 90, spots.imag], boxsize=[720, 360])
            usual = np.median(tree.query(tree.data, k=2)[0][:, 1])
            pairs.append(
                column[:, tree.query_pairs(1.2 * usual, output_type="ndarray")].reshape(-1, 2)
            )
    joined = np.concatenate(pairs)
    tail, head = joined[(joined >= 0).all(axis=1)].T
    return Graph(len(columns), tail, head, np.ones(len(tail)), np.ones(len(tail)))
