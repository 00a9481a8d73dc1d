"""What the methods with an l1 penalty share."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from headwater.arrays import Floats
from headwater.limits import MAX_TUNING_SETTINGS
from headwater.methods.problem import Problem, Settings, Solution
from headwater.methods.regression import TunedRegression
from headwater.solvers.gtv import GraphSolver
from headwater.solvers.path import PathSolver
from headwater.spec.base import OneOrMore
from headwater.validation.penalty_search import GRID_STEPS, search_penalties

Penalties = Annotated[
    list[Annotated[float, Field(ge=0, le=1e6)]], OneOrMore, Field(min_length=1, max_length=100)
]


class Penalised(TunedRegression):
    second_penalty: ClassVar[str | None] = None  # its name in the settings

    folds: int = Field(5, ge=2, le=100)
    """Blocks of consecutive years, for the cross-validation inside each split."""
    steps: int = Field(GRID_STEPS, ge=2, le=100)
    """How many values of each penalty are tried, where none are given."""
    l1s: Penalties | None = None
    """Sparsity penalties to try, for a standardised target. Left out, scaled to the data."""

    @model_validator(mode="after")
    def _has_a_modest_grid(self) -> Self:
        seconds = len(self.second_penalties() or range(self.steps)) if self.second_penalty else 1
        size = len(self.structures()) * len(self.l1s or range(self.steps)) * seconds
        if size > MAX_TUNING_SETTINGS:
            raise ValueError(
                f"that is {size:,} settings to tune among, and the limit is "
                f"{MAX_TUNING_SETTINGS:,}. Use fewer steps, penalties or thresholds"
            )
        return self

    def structures(self) -> list[Settings]:
        """The settings, besides the penalties, that tuning chooses among."""
        return [{}]

    @abstractmethod
    def solver_for(self, problem: Problem, structure: Settings) -> PathSolver: ...

    def second_penalties(self) -> list[float] | None:
        return None

    def solve(self, problem: Problem) -> Solution:
        structures = self.structures()
        solvers = [self.solver_for(problem, structure) for structure in structures]
        found = search_penalties(
            solvers,
            problem.x,
            problem.y,
            problem.folds,
            weights=problem.weights,
            rule=self.rule,
            l1s=self.l1s,
            tvs=self.second_penalties(),
            steps=self.steps,
            x_as_fitted_on=problem.x_as_fitted_on,
        )
        settings, surfaces = [], []
        for target, best in enumerate(found.choice.best):
            which, l1, second = found.candidates[target].T
            surface = {
                name: np.array([each[name] for each in structures])[which.astype(int)]
                for name in structures[0]
            }
            surface |= {"l1": l1} | ({self.second_penalty: second} if self.second_penalty else {})
            chosen: Settings = {name: float(values[best]) for name, values in surface.items()}
            if (
                isinstance(solver := solvers[found.graph[target]], GraphSolver)
                and self.second_penalty
            ):
                chosen["edges"] = solver.graph.edges
            if np.isfinite(found.gap[target]):
                chosen["duality_gap"] = float(found.gap[target])
            settings.append(chosen)
            surfaces.append(surface | {"error": found.choice.error[target]})
        return Solution(found.coef, found.intercept, found.choice.held_out, settings, surfaces)

    def solve_with(self, problem: Problem, settings: Settings) -> tuple[Floats, Floats]:
        pair = settings["l1"], settings[self.second_penalty] if self.second_penalty else 0.0
        path = self.solver_for(problem, settings).solve(
            problem.x, problem.y, np.array([[pair]]), weights=problem.weights
        )
        return path.coef[:, 0], path.intercept[:, 0]
