"""Build a field's correlations from a large ensemble, or from several runs of climate models."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field
from scipy import sparse

from headwater.arrays import Floats
from headwater.cases.boxes import field_boxes
from headwater.cases.climate_graph import ClimateGraph, covariance_of
from headwater.cases.predictors import Columns, period_names
from headwater.cases.trend import Trend
from headwater.data.dataset import Dataset
from headwater.data.locations import Grid
from headwater.data.regrid import bilinear
from headwater.errors import InputError, some, unknown
from headwater.limits import MAX_VALUES_IN_MEMORY, MIN_TRAINING_YEARS
from headwater.results import Result
from headwater.spec.base import Label, Name, Spec, Year
from headwater.spec.calendar import Span, month_span, months_of, run_of_months
from headwater.spec.predictors import FieldPredictor

MAX_GRAPH_PREDICTORS = 8_000
_REPORTED_THRESHOLDS = (0.2, 0.3, 0.35, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9)
# Coastlines differ between models, so a few boxes may have no sea in the simulation.
_MOST_UNREACHED = 0.1


class GraphSpec(Spec):
    dataset: Name
    """The simulations: one member for each run."""
    variable: Label | None = None
    predictor: FieldPredictor
    """The field that models will use, which sets the boxes and months."""
    first_year: Year | None = None
    last_year: Year | None = None
    """With `first_year`, the simulated years to use. Left out, all."""

    def dataset_names(self) -> list[str]:
        return sorted({self.dataset, self.predictor.dataset})


class EdgeCount(Result):
    threshold: float
    edges: int


class GraphSummary(Result):
    predictors: int
    """The columns that have correlations."""
    members: int
    years_per_member: int
    simulated: bool
    """True where the runs were made up, and not a climate model's."""
    edge_counts: list[EdgeCount] = Field(description="How many pairs pass each threshold.")


class GraphBuilder:
    """Building one checks the spec against the datasets' axes, and reads no values."""

    def __init__(self, spec: GraphSpec, datasets: Mapping[str, Dataset]) -> None:
        for name in set(spec.dataset_names()) - set(datasets):
            raise unknown("dataset", name, datasets, "dataset")
        self._spec, field = spec, spec.predictor
        self._runs, self._observed = runs, observed = (
            datasets[spec.dataset],
            datasets[field.dataset],
        )
        if (
            not runs.members
            or runs.leads
            or not isinstance(runs.locations, Grid)
            or runs.periods.yearly
        ):
            # Observations would carry the scored years into every fit that used the graph.
            raise InputError(
                f"{spec.dataset!r} must be a free-running climate simulation on a grid, with "
                "members. For a graph from observations, leave `graph` out of the method.",
                field="dataset",
            )
        if not field.months:
            raise InputError("A graph's predictor needs `months`.", field="predictor.months")
        self._grid = runs.locations
        self._variable = runs.variable_name(spec.variable, "variable")
        self._observed_variable = observed.variable_name(field.variable, "predictor.variable")
        self._cells, self._boxes = field_boxes(field, observed, "predictor")
        self.columns = Columns.of(0, [self._observed_variable], period_names(field), self._boxes)

        span = runs.periods.span
        years = range(
            max(spec.first_year or 0, span.start.year),
            min(spec.last_year or 9999, span.end.year) + 1,
        )
        self._years = [year for year in years if all(map(runs.periods.rows, self._spans(year)))]
        if len(self._years) < MIN_TRAINING_YEARS:
            raise InputError(
                f"Too few years: {spec.dataset!r} has {field.months} in {len(self._years)} of "
                f"those asked for, and a graph needs {MIN_TRAINING_YEARS}. Its record runs "
                f"from {span}.",
                field="dataset",
            )
        size = len(self.columns)
        if (
            size > MAX_GRAPH_PREDICTORS
            or size * len(self._years) * len(runs.members) > MAX_VALUES_IN_MEMORY
        ):
            raise InputError(
                f"A graph holds at most {MAX_GRAPH_PREDICTORS:,} predictors and "
                f"{MAX_VALUES_IN_MEMORY:,} samples of them, and this has {size:,} predictors. Use "
                "a larger box_degrees.",
                field="predictor.box_degrees",
            )

    def _spans(self, year: int) -> list[Span]:
        months = str(self._spec.predictor.months)
        if self._spec.predictor.each_month:
            return [month_span(year, month) for month in months_of(months)]
        return [run_of_months(months, year)]

    def build(self) -> ClimateGraph:
        weights, sea = self._box_weights()
        times = np.array(self._years, float)
        # Reduced to boxes as they are read, so whole fields are never held.
        series = np.stack(
            [
                np.hstack([self._box_means(weights, span) for span in self._spans(year)])
                for year in self._years
            ],
            axis=1,
        )
        reached = np.isfinite(series).all(axis=(0, 1))
        wanted = np.tile(sea, len(self.columns) // len(sea))
        if (lost := wanted & ~reached).sum() > _MOST_UNREACHED * wanted.sum() or not reached.any():
            raise InputError(
                f"{self._spec.dataset!r} does not cover the predictors: {lost.sum():,} of "
                f"{wanted.sum():,} lack values in some member or year, such as "
                f"{some(self.columns.take(lost).names(), 3)}.",
                field="dataset",
            )
        for member in series:
            departures = member - Trend.fit(times, member, sloped=True).at(times)
            scale = departures.std(axis=0)
            varies = reached & (scale > 1e-6 * np.abs(member).max(axis=0))
            member[:] = np.where(varies, departures / np.where(varies, scale, 1), 0)
        covariance = covariance_of(list(series), series.shape[0] * series.shape[1])
        return ClimateGraph(self.columns, covariance, list(series), self._runs.simulated)

    def _box_weights(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Interpolating to the predictor's sea cells and averaging them, as one matrix."""
        observed, boxes = self._observed, self._boxes
        # The first years give the coastline; later ones must not bear on any fit.
        first = observed.read(
            self._observed_variable,
            slice(0, 24),
            self._cells,
            observed.variables[self._observed_variable].units,
        )
        area = boxes.cell_area * np.isfinite(first).any(axis=0)
        average = sparse.csr_array((area, (boxes.of_cell, np.arange(len(area)))))
        places = observed.locations
        return average @ bilinear(
            self._grid, places.latitude[self._cells], places.longitude[self._cells]
        ), average.sum(axis=1) > 0

    def _box_means(self, weights: sparse.csr_array, span: Span) -> Floats:
        """Members x boxes."""
        runs, read = self._runs, self._runs.variables[self._variable].read
        blocks = runs.blocks(runs.periods.rows(span) or slice(0))
        field = sum(
            np.tensordot(runs.periods.days[rows] / span.days, read(rows), 1) for rows in blocks
        )
        present = weights @ np.isfinite(field).T
        return np.asarray(
            (weights @ np.nan_to_num(field).T / np.where(present > 0, present, np.nan)).T,
            np.float32,
        )


def summarise(graph: ClimateGraph) -> GraphSummary:
    passing = np.zeros(len(_REPORTED_THRESHOLDS), int)
    for row, values in enumerate(graph.covariance):
        passing += (
            np.abs(values[row + 1 :, None]) > np.array(_REPORTED_THRESHOLDS, np.float32)
        ).sum(axis=0)
    return GraphSummary(
        predictors=np.count_nonzero(graph.covariance.diagonal()),
        members=len(graph.samples),
        years_per_member=len(graph.samples[0]),
        simulated=graph.simulated,
        edge_counts=[
            EdgeCount(threshold=t, edges=n)
            for t, n in zip(_REPORTED_THRESHOLDS, passing, strict=True)
        ],
    )
