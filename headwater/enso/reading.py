"""Read the index and the response for the months that both hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal

import numpy as np

from headwater.arrays import Bools, Floats, Ints
from headwater.cases.boxes import index_box
from headwater.cases.view import Reading, View
from headwater.data.dataset import Dataset
from headwater.data.locations import find
from headwater.data.periods import months_in
from headwater.data.units import convert
from headwater.enso.spec import TROPICAL_PACIFIC, AnalysisSpec
from headwater.errors import InputError
from headwater.spec.calendar import Span, month_span, months_of
from headwater.spec.predictors import IndexPredictor
from headwater.spec.region import Region

MIN_WINTERS = 15
MAX_MONTHS = 2_400
MAX_CELLS = 100_000
MAX_FIELD_VALUES = 30_000_000  # months x locations


@dataclass(frozen=True)
class Source:
    """One variable of a dataset, a month at a time."""

    dataset: Dataset
    reading: Reading

    def span(self, month: date) -> Span:
        """A running mean, such as the ONI, stands for its middle month."""
        reach = months_in(self.dataset.periods.step) // 2
        first, last = (month_span(month.year, month.month + side * reach) for side in (-1, 1))
        return Span(first.start, last.end)

    def holds(self, month: date) -> bool:
        return self.dataset.periods.rows(self.span(month)) is not None

    def read(self, months: list[date]) -> Floats:
        view = View({self.reading.dataset: self.dataset})
        return view.summaries((self.reading,), tuple(map(self.span, months))).astype(float)


class Sources:
    """Building one refuses whatever can be seen to be wrong without reading any values."""

    def __init__(self, spec: AnalysisSpec, datasets: Mapping[str, Dataset]) -> None:
        self.spec, view = spec, View(datasets)
        self.response = self._response(view.observations(spec.response.dataset, "response.dataset"))
        self.index_kind: Literal["component", "box", "series"] = "series"
        self.index = self._index(view.observations(spec.index.dataset, "index.dataset"))
        self.months = self._shared_months()
        self.require_winters(self.months)
        for name, source in (("index", self.index), ("response", self.response)):
            cells = len(source.reading.columns)
            if cells > MAX_CELLS or cells * len(self.months) > MAX_FIELD_VALUES:
                raise InputError(
                    f"The {name} has {cells:,} locations over {len(self.months):,} months. The "
                    f"limits are {MAX_CELLS:,} locations and {MAX_FIELD_VALUES:,} values: use a "
                    "smaller region or a coarser dataset.",
                    field=name,
                )

    def _response(self, dataset: Dataset) -> Source:
        spec = self.spec.response
        if dataset.periods.step not in ("day", "month"):
            raise InputError(
                f"The response needs monthly or daily values, and each of {spec.dataset!r} covers "
                f"{months_in(dataset.periods.step)} months.",
                field="response.dataset",
            )
        variable = dataset.variable_name(spec.variable, "response.variable")
        places, own_units = dataset.locations, dataset.variables[variable].units
        cells: Ints = np.arange(len(places))
        if spec.locations:
            cells = find(places, spec.locations, "response.locations")
        if spec.region:
            cells = _inside(spec.region, dataset, cells, "response.region")
        try:
            convert(np.zeros(1), own_units, spec.units or own_units, days=1)
        except InputError as error:
            error.field = "response.units"
            raise
        return Source(
            dataset, Reading(spec.dataset, variable, cells, "mean", spec.units or own_units)
        )

    def _index(self, dataset: Dataset) -> Source:
        spec = self.spec.index
        cells: Ints = np.arange(len(dataset.locations))
        if (length := months_in(dataset.periods.step)) and length % 2 == 0:
            raise InputError(
                f"Each value of {spec.dataset!r} covers {length} months, so none has a middle "
                "month. The index needs monthly or daily values, or means of an odd length.",
                field="index.dataset",
            )
        variable = dataset.variable_name(spec.variable, "index.variable")
        if spec.location:
            cells = find(dataset.locations, [spec.location], "index.location")
        elif spec.index:
            self.index_kind = "box"
            box = IndexPredictor(dataset=spec.dataset, index=spec.index)
            cells = index_box(box, dataset, "index")[0]
        elif len(cells) > 1 or spec.region:
            self.index_kind = "component"
            if len(cells) == 1:
                raise InputError(
                    f"{spec.dataset!r} is one series, so it has no `region`.", field="index.region"
                )
            if np.isnan(dataset.locations.latitude).all():
                raise InputError(
                    f"{spec.dataset!r} has several locations and no coordinates. Say which "
                    "`location` is the index.",
                    field="index.location",
                )
            cells = _inside(spec.region or TROPICAL_PACIFIC, dataset, cells, "index.region")
        units = dataset.variables[variable].units
        return Source(dataset, Reading(spec.dataset, variable, cells, "mean", units))

    def _shared_months(self) -> list[date]:
        spec, ours, theirs = (
            self.spec,
            *(s.dataset.periods.span for s in (self.index, self.response)),
        )
        first = max(ours.start.year, theirs.start.year, spec.first_year or 0)
        last = min(ours.end.year, theirs.end.year, spec.last_year or 9999)
        numbers = sorted((month - 1) % 12 + 1 for month in months_of(spec.months))
        every = (date(year, month, 1) for year in range(first, last + 1) for month in numbers)
        months = [each for each in every if self.index.holds(each) and self.response.holds(each)]
        if not months:
            asked = f" of {spec.first_year or ''}-{spec.last_year or ''}"
            raise InputError(
                f"The index and the response do not overlap in {spec.months}"
                f"{asked * bool(spec.first_year or spec.last_year)}: {spec.index.dataset!r} runs "
                f"from {ours}, and {spec.response.dataset!r} from {theirs}.",
                field="index.dataset",
            )
        if len(months) > MAX_MONTHS:
            raise InputError(
                f"An analysis takes at most {MAX_MONTHS:,} months, and this has {len(months):,}.",
                field="first_year",
            )
        return months

    def winters(self, months: list[date]) -> Ints:
        """The year in which each month's winter ends."""
        run = months_of(self.spec.months)
        return np.array([each.year + (run[-1] > 12 and each.month >= run[0]) for each in months])

    def require_winters(self, months: list[date], because: str = "") -> None:
        # What is left without the strongest events must still be worth fitting.
        found, needed = (
            len(set(self.winters(months))),
            max(MIN_WINTERS, 10 + 2 * self.spec.strongest),
        )
        if found < needed:
            raise InputError(
                f"Too few winters: the index and the response share {found}{because}, and this "
                f"analysis needs {needed}.",
                field="first_year",
                expected=f"{needed} or more winters",
                found=str(found),
            )


def _inside(region: Region, dataset: Dataset, cells: Ints, field: str) -> Ints:
    places = dataset.locations
    inside: Bools = region.holds(places.latitude[cells], places.longitude[cells])
    if not inside.any():
        raise InputError(f"The region is empty: no location lies in {region}.", field=field)
    return cells[inside]
