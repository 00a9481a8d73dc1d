"""Graph total variation (Stevens et al., 2021): correlated predictors get alike coefficients."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from headwater.cases.inputs import Inputs
from headwater.methods.penalised import Penalised, Penalties
from headwater.methods.problem import Problem, Settings
from headwater.solvers.graph import correlation_graph, covariance_graph, unit_columns
from headwater.solvers.path import PathSolver
from headwater.spec.base import Name, OneOrMore
from headwater.validation.penalty_search import THRESHOLDS, SolverName, make_solver

Shares = Annotated[
    list[Annotated[float, Field(ge=0, le=1)]], OneOrMore, Field(min_length=1, max_length=10)
]


class Gtv(Penalised):
    """Graph total variation, tuned by cross-validation inside each split."""

    second_penalty: ClassVar[str] = "tv"

    kind: Literal["gtv"] = "gtv"
    thresholds: Shares = list(THRESHOLDS)
    """Predictors are joined where their correlation passes the threshold in size."""
    tvs: Penalties | None = None
    """Smoothness penalties to try. Left out, they are scaled to the data and the graph."""
    graph: Name | None = None
    """Take the correlations from this graph. Left out, from the training years."""
    shrinkage: Shares = [0.0]
    """With a `graph`: the weights to try for the training years' correlations."""
    solver: SolverName = "exact"
    """`cvxpy` reaches the same model by the slow reference route, for audits."""

    @model_validator(mode="after")
    def _shrinks_a_graph(self) -> Self:
        if any(self.shrinkage) and not self.graph:
            raise ValueError("shrinkage needs a graph")
        return self

    def graph_names(self) -> list[str]:
        return [self.graph] if self.graph else []

    def check(self, inputs: Inputs) -> None:
        super().check(inputs)
        for name in self.graph_names():
            for reader in inputs.predictors:
                inputs.graph(name).positions(reader.columns, name)

    def structures(self) -> list[Settings]:
        extras = (
            [{"shrinkage": share} for share in sorted(set(self.shrinkage))] if self.graph else [{}]
        )
        return [
            {"threshold": each} | extra for extra in extras for each in sorted(set(self.thresholds))
        ]

    def second_penalties(self) -> list[float] | None:
        return self.tvs

    def solver_for(self, problem: Problem, structure: Settings) -> PathSolver:
        if self.graph is None:
            return make_solver(self.solver, correlation_graph(problem.x, structure["threshold"]))
        climate = problem.graphs[self.graph]
        where = climate.positions(problem.columns, self.graph)
        covariance = climate.covariance.take(where, axis=0).take(where, axis=1)
        if share := structure["shrinkage"]:
            unit = unit_columns(problem.x).astype(np.float32)
            covariance += share * (unit.T @ unit - covariance)
        return make_solver(self.solver, covariance_graph(covariance, structure["threshold"]))
