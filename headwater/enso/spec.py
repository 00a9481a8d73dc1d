"""What an analysis is asked, and what a finished one can be asked."""

from typing import Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Label, Name, Spec, Year
from headwater.spec.calendar import Months
from headwater.spec.predictors import IndexName, Labels
from headwater.spec.region import Region

TROPICAL_PACIFIC = Region(south=-22, north=22, west=122, east=288)
MAX_COMPONENTS = 50


class IndexSource(Spec):
    """A dataset of one location is the index as it stands. Of a field, the index is the leading
    principal component, unless `index` or `location` says otherwise."""

    dataset: Name
    variable: Label | None = None
    region: Region | None = None
    """Where the component is taken. Left out, 22°S-22°N and 122°E-72°W."""
    index: IndexName | None = None
    """The mean of a named box."""
    location: Label | None = None
    """The series of one location."""
    warm_is_negative: bool = False
    """For an index such as the SOI, which is negative in El Niño."""

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(each is not None for each in (self.region, self.index, self.location)) > 1:
            raise ValueError("give only one of region, index and location")
        return self


class ResponseField(Spec):
    """Any monthly or daily field, on a grid or at points."""

    dataset: Name
    variable: Label | None = None
    locations: Labels | None = None
    region: Region | None = None
    units: Label | None = None
    """Of every result. Left out, the dataset's."""


class AnalysisSpec(Spec):
    index: IndexSource
    response: ResponseField
    months: Months = "Nov-Mar"
    """Each month is a case, and each run of them is a winter."""
    first_year: Year | None = None
    """A calendar year. Left out, the first that both datasets hold."""
    last_year: Year | None = None
    detrend: bool = False
    """Take a straight line through time out of the index and of each location."""
    area_weighted: bool = True
    components: int | None = Field(None, ge=1, le=MAX_COMPONENTS)
    """How many stand for the response. Left out, the fewest that hold 90% of its variance."""
    hidden_units: int = Field(3, ge=2, le=6)
    curves: Literal["smooth", "free"] = "smooth"
    """`free` allows steep steps. It fits the months more closely, and their noise too."""
    starts: int = Field(30, ge=1, le=100)
    """Each bootstrap sample keeps the best of this many networks."""
    replicates: int = Field(400, ge=50, le=2000)
    """Bootstrap samples of whole winters."""
    strongest: int = Field(2, ge=0, le=10)
    """Repeat the fit without this many of the warmest winters, and as many of the coldest."""
    seed: int = Field(0, ge=0, lt=2**32)

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.first_year and self.last_year and self.first_year > self.last_year:
            raise ValueError("first_year is after last_year")
        return self

    def dataset_names(self) -> list[str]:
        return sorted({self.index.dataset, self.response.dataset})


Scale = Literal["physical", "standardised"]


class ScenarioSpec(Spec):
    index: float = Field(ge=-1e6, le=1e6)
    """The value of the index. Warm is positive."""
    index_units: Scale = "standardised"
    """`physical` is the units of the analysis's `index`, such as °C of Niño 3.4."""
    units: Scale = "physical"
    """Of the response. `standardised` divides by each location's standard deviation."""
    level: float = Field(0.9, ge=0.5, le=0.99)
    """The share of the bootstrap samples that the interval holds."""
