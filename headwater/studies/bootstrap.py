"""How much a model owes to chance: in the simulations behind its graph, or in its training years.

Each replicate is refitted at the settings that tuning chose, so the spread leaves out the
uncertainty of that choice.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from headwater.arrays import Floats
from headwater.cases.pipeline import SeasonPipeline
from headwater.cases.trend import time_of
from headwater.errors import InputError
from headwater.limits import MAX_VALUES_IN_MEMORY
from headwater.methods.base import Slopes
from headwater.methods.regression import RegressionFit
from headwater.pipeline import Fit, Pipeline
from headwater.results import Number, Result
from headwater.studies.focus import Focus
from headwater.validation.splits import Split
from headwater.verification.intervals import LEVEL
from headwater.verification.metrics import METRICS, point_terms

MAX_REPLICATES = 10_000
FEWEST_MEMBERS = 10
REPLICATES_A_PART = 50
_POINT_METRICS = ("r2", "msess", "rmse", "correlation")


class BootstrapSpec(Focus):
    resample: Literal["years", "members"] = "years"
    """`years` redraws the final fit's training years. `members` redraws the runs behind a `gtv`
    model's graph, refits on the years before the scored ones, and tests on those."""
    replicates: int = Field(1000, ge=10, le=MAX_REPLICATES)
    seed: int = Field(0, ge=0, le=2**53)


class Scatter(Result):
    """A figure over the replicates. `low` to `high` holds the middle 90%."""

    mean: Number
    sd: Number
    low: Number
    median: Number
    high: Number
    values: list[Number]


class BootstrapSummary(Result):
    resample: str
    replicates: int
    seed: int
    location: str
    issue: str
    simulated: bool
    training_years: list[int]
    test_years: list[int]
    skill: dict[str, Scatter]
    """On the test years. Empty for `years`, which holds none back."""


class Bootstrap:
    """Building one checks that the model can be resampled in this way."""

    def __init__(self, spec: BootstrapSpec, pipeline: Pipeline) -> None:
        if not isinstance(pipeline, SeasonPipeline):
            raise InputError(
                "Only models with season timing have coefficients to bootstrap.", field="model"
            )
        self.spec, self._pipeline, self._method = spec, pipeline, pipeline.spec.method
        inputs = pipeline.inputs
        self._target, self._location, self._issue = spec.resolve(pipeline)
        if not pipeline.method.can_refit():
            raise InputError(
                f"{self._method.kind} has no coefficients to bootstrap.", field="model"
            )
        if (
            spec.replicates * sum(len(reader.columns) for reader in inputs.predictors)
            > MAX_VALUES_IN_MEMORY // 4
        ):
            raise InputError(
                f"Replicates x columns pass the limit of {MAX_VALUES_IN_MEMORY // 4:,}. Use fewer "
                "replicates.",
                field="replicates",
            )
        self.split = (
            self._held_back() if spec.resample == "members" else pipeline.final_splits[self._issue]
        )

    def _held_back(self) -> Split:
        pipeline = self._pipeline
        if self._method.kind != "gtv" or not self._method.graph:
            raise InputError(
                "Only a `gtv` model with a `graph` has members to resample.", field="resample"
            )
        if (members := len(pipeline.inputs.graph(self._method.graph).samples)) < FEWEST_MEMBERS:
            raise InputError(
                f"The graph has {members} members, and resampling needs at least {FEWEST_MEMBERS}.",
                field="resample",
            )
        if not pipeline.spec.past_only:
            raise InputError(
                "Resampling members needs test years, so the validation must be holdout or "
                "expanding.",
                field="resample",
            )
        scored = sorted(
            case
            for split in pipeline.splits.values()
            for case in split.test
            if pipeline.spec.timing.group(case) == self._issue
        )
        return Split(pipeline.split_for(scored[0]).training, scored)

    def parts(self) -> list[range]:
        every = range(self.spec.replicates)
        return [every[first : first + REPLICATES_A_PART] for first in every[::REPLICATES_A_PART]]

    def run(self, fit: Fit, replicates: range) -> dict[str, Floats]:
        """``fit`` is that of ``split``. Each replicate has a seed of its own, so that any division
        of the work gives the same numbers."""
        training, years = self._pipeline.training(self.split), len(self.split.training)
        slopes = self._method.slopes(fit.method)
        if slopes is None or np.isnan(slopes.values[self._target]).all():
            raise InputError(f"{self._location} has too few years to be fitted.", field="location")
        test_rows = self._test_rows(fit.method) if self.split.test else None
        coefficients, forecasts = [], []
        refit: Any
        for replicate in replicates:
            rng = np.random.default_rng([self.spec.seed, replicate])
            if test_rows is None:
                refit = self._method.refit(fit.method, training, self._target, _draw(rng, years))
            else:
                graphs = {
                    name: graph.resampled(_draw(rng, len(graph.samples)))
                    for name in self._method.graph_names()
                    for graph in [training.graphs[name]]
                }
                refit = self._method.refit(
                    fit.method, training.varied(graphs=graphs), self._target, np.ones(years, int)
                )
                forecasts.append(
                    refit.spread.expected(refit.point(test_rows, time_of(self.split.test)))[
                        :, self._target
                    ]
                )
            coefficients.append(self._slopes(refit).values[self._target])
        return {
            "coefficients": np.array(coefficients, np.float32),
            "forecasts": np.array(forecasts),
        }

    def _slopes(self, fit: Any) -> Slopes:
        slopes = self._method.slopes(fit)
        assert slopes  # `run` has seen to that
        return slopes

    def _test_rows(self, fit: RegressionFit) -> Floats:
        inputs = self._pipeline.inputs
        return np.array(
            [
                fit.design.row(inputs.predictors, inputs.view.at(case.issue), case)[0]
                for case in self.split.test
            ]
        )

    def summarise(
        self, fit: Fit, parts: Sequence[dict[str, Floats]]
    ) -> tuple[BootstrapSummary, pd.DataFrame]:
        """The summary, and a table of the coefficients."""
        slopes = self._slopes(fit.method)
        own = slopes.values[self._target]
        drawn = np.concatenate([part["coefficients"] for part in parts])[
            :, np.isfinite(own)
        ].astype(float)
        low, high = np.quantile(drawn, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0)
        table = Slopes(slopes.columns, own[None], None).table(np.array([self._location]))
        table = table.assign(
            issue=self._issue,
            mean=drawn.mean(axis=0),
            sd=drawn.std(axis=0, ddof=1),
            low=low,
            high=high,
            selection_frequency=(drawn != 0).mean(axis=0),
        )
        training, test = self.split.training, self.split.test
        summary = BootstrapSummary(
            **self.spec.model_dump(include={"resample", "replicates", "seed"}),
            location=self._location,
            issue=self._issue,
            simulated=self._pipeline.simulated,
            training_years=[case.year for case in training],
            test_years=[case.year for case in test],
            skill=self._skill(fit, np.concatenate([part["forecasts"] for part in parts]))
            if test
            else {},
        )
        return summary, table

    def _skill(self, fit: Fit, forecasts: Floats) -> dict[str, Scatter]:
        target, view = self._pipeline.inputs.target, self._pipeline.inputs.view
        observed = np.array(
            [target.observed(view, case) - target.so_far(view, case) for case in self.split.test]
        )[:, self._target]
        scored = np.isfinite(observed) & np.isfinite(forecasts).all(axis=0)
        observed, forecasts = observed[scored], forecasts[:, scored]
        _, climatology = self._pipeline.climatology(fit, self.split.test[0])
        if climatology.nonnegative[self._target]:
            forecasts = np.maximum(forecasts, 0)
        terms = point_terms(
            np.broadcast_to(observed, forecasts.shape),
            forecasts,
            climatology.distribution.mean[self._target],
            observed.mean(),
        )
        sums = {name: values.sum(axis=1) for name, values in terms.items()}
        return {name: _scatter(METRICS[name](sums)) for name in _POINT_METRICS}


def _draw(rng: np.random.Generator, size: int) -> np.ndarray:
    """How often each of ``size`` things comes up in as many draws."""
    return np.bincount(rng.integers(size, size=size), minlength=size)


def _scatter(values: Floats) -> Scatter:
    series = pd.Series(values)  # skips the replicates in which the figure is undefined
    low, median, high = series.quantile([(1 - LEVEL) / 2, 0.5, (1 + LEVEL) / 2])
    return Scatter(
        mean=series.mean(),
        sd=series.std(),
        low=low,
        median=median,
        high=high,
        values=values.tolist(),
    )
