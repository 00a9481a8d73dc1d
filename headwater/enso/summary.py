"""The figures of an analysis that are not maps."""

from datetime import date
from typing import Literal

from headwater.results import Number, Result


class IndexSummary(Result):
    """In physical units, the index is `mean` plus `sd` times its standardised value."""

    kind: Literal["component", "box", "series"]
    measure: str
    """What the physical units measure. A component is given that of the box which it follows."""
    units: str | None
    mean: float
    sd: float
    lowest: float
    """The observed range, standardised."""
    highest: float
    variance_share: Number
    """Of the ocean field, for a component."""
    nino34_correlation: Number


class Nonlinearity(Result):
    """The split of the networks' mean response."""

    linear_share: float
    """Of the response's variance, not of the field's."""
    nonlinear_share: float
    leading_share: float
    """How much of the nonlinear part its leading pattern holds."""
    variance_explained: float
    """The whole response, as a share of the field's variance, in sample."""
    p_value: float
    """How often a linear response would show so large a square and cube over the whole field."""
    nonlinear: bool
    """Whether `p_value` is 0.05 or less. If not, the nonlinear share may be all noise."""


class WithoutStrongest(Nonlinearity):
    winters_left_out: list[int]
    """By the year in which they end."""
    linear_pattern_correlation: Number
    """With the pattern of all winters."""
    nonlinear_pattern_correlation: Number


class PolynomialSummary(Result):
    order: int
    """That of the least out-of-bag error. 0 means that the index does not help."""
    out_of_bag_error: list[float]
    """For each order from 0, as a share of that of order 0."""
    quadratic_share: float
    """What the square adds, as a share of a quadratic fit to the kept components."""


class Difference(Result):
    value: float
    low: float
    """`low` to `high` is a 90% interval, from redrawn winters."""
    high: float


class CrossValidation(Result):
    """Area means over five held-out blocks of winters. The index is that of the same month, so
    this is not forecast skill."""

    linear_correlation: Number
    quadratic_correlation: Number
    linear_msess: float
    quadratic_msess: float
    msess_gain: Difference
    share_improved: float
    """The share of the area where the quadratic has the smaller error."""


class AnalysisSummary(Result):
    variable: str
    units: str | None
    simulated: bool
    first_month: date
    last_month: date
    n: int
    """Months."""
    winters: int
    locations: int
    index: IndexSummary
    components: int
    variance_kept: float
    """The share of the field's variance that those components hold."""
    response: Nonlinearity
    without_strongest: WithoutStrongest | None
    polynomial: PolynomialSummary
    cross_validation: CrossValidation
    warm_winters: list[int]
    """Those of the warm composite."""
    cold_winters: list[int]
    warnings: list[str]
