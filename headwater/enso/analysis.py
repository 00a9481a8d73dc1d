"""A finished analysis: its tables, its scenarios and its figures."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd

from headwater.arrays import Floats
from headwater.data.locations import Points, find
from headwater.enso.significance import Map
from headwater.enso.spec import ScenarioSpec
from headwater.enso.summary import AnalysisSummary
from headwater.errors import InputError, some, unknown
from headwater.packing import stored
from headwater.results import Number, Result
from headwater.solvers.tanh_networks import Networks
from headwater.spec.base import parse

MapsName = Literal[
    "response", "residual", "patterns", "without_strongest", "polynomial", "composites", "one_sided"
]
TableName = Literal[MapsName, "components", "skill", "index", "curve"]

_CURVE_POINTS = 41
_CURVE_COMPONENTS = 3


class Place(Result):
    location: str
    latitude: Number
    longitude: Number


class ScenarioPlace(Place):
    value: float
    """The mean monthly anomaly that goes with this index."""
    low: float
    """`low` to `high` is the doubt about that mean. Single months scatter far more."""
    high: float
    significant: bool
    """Whether it differs from zero at the 5% level."""
    discovery: bool
    """Whether it also passes a false discovery rate of 10% over the map."""


class Scenario(Result):
    index: float
    """Standardised."""
    physical_index: float
    index_units: str | None
    outside_range: bool
    """Whether the index lies beyond any that was observed."""
    units: str | None
    level: float
    simulated: bool
    warnings: list[str]
    locations: list[ScenarioPlace]

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame([vars(place) for place in self.locations])
        return table.astype({"latitude": float, "longitude": float}).assign(
            index=self.index, outside_range=self.outside_range
        )


@stored("analysis")
@dataclass(frozen=True)
class Analysis:
    summary_json: str
    places: Points
    sd: Floats  # of each place's monthly anomalies
    widening: Floats  # of its intervals, for its gaps
    networks: Networks  # from the index to the components
    scores: Floats  # months x components
    patterns: Floats  # components x places
    series: dict[str, np.ndarray]  # by month
    maps: dict[str, dict[str, Map]]
    skill: dict[str, Floats]

    @cached_property
    def summary(self) -> AnalysisSummary:
        return AnalysisSummary.model_validate_json(self.summary_json)

    def table(self, name: str, *, location: str | None = None) -> pd.DataFrame:
        """For `curve`, ``location`` is what to follow. Other tables are cut to its rows."""
        if name not in get_args(TableName):
            raise unknown("table", name, get_args(TableName), "name")
        place = None if location is None else int(find(self.places, [location], "location")[0])
        if name == "curve":
            return self._curve(place)
        if name == "index":
            return pd.DataFrame(self.series)
        if name == "skill":
            table = self._by_place(self.skill)
        elif name == "components":
            table = self._components()
        elif maps := self.maps.get(name):
            each = [self._by_place(one.columns()).assign(map=key) for key, one in maps.items()]
            table = pd.concat(each, ignore_index=True)
        else:
            raise InputError(
                f"This analysis has no {name}: it was not asked for, or had too few winters.",
                field="name",
            )
        return table if location is None else table[table["location"] == location]

    def scenario(self, index: float, **options: Any) -> Scenario:
        """The response to one value of the index. For ``options`` see `ScenarioSpec`."""
        spec, summary = parse(ScenarioSpec, {"index": index, **options}), self.summary
        known, value = summary.index, spec.index
        if spec.index_units == "physical":
            value = (value - known.mean) / known.sd
        physical = spec.units == "physical"
        found = Map.of(
            self.networks(np.array([value]))[:, 0],
            self.patterns if physical else self.patterns / self.sd,
            summary.winters,
            self.widening,
            spec.level,
        )
        outside = not known.lowest - 1e-9 <= value <= known.highest + 1e-9
        warning = (
            f"An index of {value:.2f} lies outside the observed {known.lowest:.2f} to "
            f"{known.highest:.2f}. No data support the curve there, and the "
            "interval does not allow for that."
        )
        return Scenario(
            index=value,
            physical_index=known.mean + known.sd * value,
            index_units=known.units,
            outside_range=outside,
            units=summary.units if physical else "standard deviations",
            level=spec.level,
            simulated=summary.simulated,
            warnings=[warning] * outside,
            locations=self._by_place(found.columns()).to_dict("records"),
        )

    def scenario_figure(self, scenario: Scenario) -> pd.DataFrame:
        """Its table, with a `reach` for the colours that is the same whatever the index."""
        scale = 1 if scenario.units == self.summary.units else self.sd
        ends = [np.abs(each.value / scale) for each in self.maps["response"].values()]
        return scenario.table().assign(reach=np.quantile(ends, 0.99))

    def plot(
        self, name: str, path: str | PathLike[str], *, location: str | None = None, **scenario: Any
    ) -> None:
        """Draw a table, or a `scenario` given its ``index``, as ``.svg`` or ``.png``."""
        from headwater.plots.render import save_plot  # Matplotlib is slow to import

        if name == "scenario":
            found = self.scenario(**dict(parse(ScenarioSpec, scenario)))
            table, units = self.scenario_figure(found), found.units
        elif scenario:
            raise InputError(f"Only a scenario takes {some(scenario)}.", field="name")
        else:
            table, units = self.table(name, location=location), self.summary.units
        save_plot(
            path,
            f"enso_{name}",
            table,
            about=self.summary.variable,
            units=units,
            simulated=self.summary.simulated,
        )

    def _by_place(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        places = self.places
        labels = {
            "location": places.ids,
            "latitude": places.latitude,
            "longitude": places.longitude,
        }
        return pd.DataFrame(labels | columns)

    def _components(self) -> pd.DataFrame:
        """Each one's pattern, for one standard deviation of it."""
        variance = self.scores[:, : self.summary.components].var(axis=0)
        shares = self.summary.variance_kept * variance / variance.sum()
        each = [
            self._by_place({"value": pattern * np.sqrt(variance[number])}).assign(
                component=number + 1, variance_share=shares[number]
            )
            for number, pattern in enumerate(self.patterns[: len(variance)])
        ]
        return pd.concat(each, ignore_index=True)

    def _curve(self, place: int | None) -> pd.DataFrame:
        """The response along the index, at one place or in each of the leading components."""
        if place is None:
            basis: Floats = np.eye(len(self.patterns))[:, :_CURVE_COMPONENTS]
            names = [f"component {number + 1}" for number in range(basis.shape[1])]
        else:
            basis, names = self.patterns[:, [place]], [self.places.ids[place]]
        widening = np.ones(1) if place is None else self.widening[[place]]
        index = self.series["index"]
        along = np.linspace(index.min(), index.max(), _CURVE_POINTS)
        slopes = index @ self.scores @ basis / len(index)
        tables, drawn = [], self.networks.hidden(along) @ (self.networks.weights @ basis)
        for name, draws, slope in zip(names, drawn.T, slopes, strict=True):
            found = Map.of(draws.T, np.eye(len(along)), self.summary.winters, widening)
            columns = {"value": found.value, "low": found.low, "high": found.high}
            tables.append(
                pd.DataFrame({"of": name, "index": along, **columns, "linear": slope * along})
            )
        return pd.concat(tables, ignore_index=True)
