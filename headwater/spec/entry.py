"""Options for how data enters a dataset, beyond how each file is read."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Label, OneOrMore, Spec, parse
from headwater.spec.reading import ReadOptions
from headwater.spec.region import Region

MAX_FILES = 1000  # in one upload

Mode = Literal["replace", "append", "revise", "overwrite"]
_LabelEach = Annotated[list[Label], OneOrMore, Field(max_length=MAX_FILES)]


class Shape(Spec):
    """The part of the data to keep, and how finely."""

    south: float | None = Field(None, ge=-90, le=90)
    """With `north`, `west` and `east`: keep only the locations inside this box."""
    north: float | None = Field(None, ge=-90, le=90)
    west: float | None = Field(None, ge=-360, le=360)
    """The box runs eastward from here, in either longitude convention."""
    east: float | None = Field(None, ge=-360, le=360)
    coarsen_degrees: float | None = Field(None, ge=0.01, le=90)
    """Average a grid over boxes of this size, by area."""
    min_coverage: float | None = Field(None, gt=0, le=1)
    """The share of its area that must have values for a mean to be given. Left out, 0.5 for a
    coarser box and 0.9 for a basin."""

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if (self.west is None) != (self.east is None):
            raise ValueError("give both west and east, or neither")
        if self.coarsen_degrees and not round(360 / self.coarsen_degrees, 6).is_integer():
            raise ValueError("coarsen_degrees must divide 360")
        self.region()
        return self

    def region(self) -> Region | None:
        edges = self.model_dump(include=set(Region.model_fields), exclude_none=True)
        return parse(Region, edges) if edges else None


class LoadOptions(Shape, ReadOptions):
    as_members: _LabelEach = []
    """For files that do not say which member they are: a label for each file, in order."""
    as_variables: _LabelEach = []
    """For files that call different things by one name: a variable name for each file."""
    as_locations: _LabelEach = []
    """For files that do not say which station they are from: an id for each file."""
