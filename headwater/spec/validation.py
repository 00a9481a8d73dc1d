"""Which years are scored, and which years each may be trained on."""

from typing import Annotated, Literal

from pydantic import Field

from headwater.spec.base import Spec, Year


class BaseValidation(Spec):
    first_year: Year | None = None
    """The first water year that is scored."""
    last_year: Year | None = None
    """The last water year that is scored."""


class Expanding(BaseValidation):
    """Each year is forecast from the years before it. Scoring starts, unless you say otherwise,
    after half the record, but after at least 10 years and at most 30."""

    kind: Literal["expanding"] = "expanding"


class Holdout(BaseValidation):
    """One fit, on the years before `first_year`, forecasts all later years."""

    kind: Literal["holdout"] = "holdout"


class LeaveYearOut(BaseValidation):
    """Each year is forecast from all others, later ones included."""

    kind: Literal["leave_year_out"] = "leave_year_out"
    gap_years: int = Field(1, ge=0, le=10)
    """Years left out of training on each side of the scored year."""


class KFold(BaseValidation):
    """Each block of consecutive years is forecast from the other blocks, later ones included."""

    kind: Literal["kfold"] = "kfold"
    folds: int = Field(5, ge=2, le=100)
    gap_years: int = Field(1, ge=0, le=10)
    """Years left out of training on each side of the scored block."""


Validation = Annotated[Expanding | Holdout | LeaveYearOut | KFold, Field(discriminator="kind")]
