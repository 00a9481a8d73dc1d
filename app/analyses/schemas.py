from pydantic import BaseModel, ConfigDict

from app.datasets.queries import Pin
from app.named import Named, NameOption
from headwater.enso.analysis import Place, ScenarioPlace
from headwater.enso.spec import AnalysisSpec
from headwater.enso.summary import AnalysisSummary
from headwater.results import Number, Result


class AnalysisRequest(AnalysisSpec, NameOption):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "winter-rain",
                    "index": {"dataset": "sst"},
                    "response": {"dataset": "rain"},
                    "months": "Nov-Mar",
                }
            ]
        }
    )


class Analyse(BaseModel):
    """The request of a job that makes an analysis."""

    id: str
    name: str
    spec: AnalysisSpec
    datasets: dict[str, Pin]


class AnalysisInfo(AnalysisSummary, Named):
    spec: AnalysisSpec
    datasets: dict[str, Pin]


class MapValue(Place):
    """`low` to `high` holds the middle 90% of the bootstrap samples."""

    map: str
    value: float
    low: float
    high: float
    p_value: float
    q_value: float
    significant: bool
    """At the 5% level."""
    discovery: bool
    """At a false discovery rate of 10% over the map."""


class ComponentValue(Place):
    component: int
    variance_share: float
    value: float
    """The anomaly for one standard deviation of the component."""


class ResponseSkill(Place):
    """Each gain is the quadratic's score less the line's."""

    linear_correlation: Number
    quadratic_correlation: Number
    correlation_gain: Number
    linear_msess: Number
    quadratic_msess: Number
    msess_gain: Number


class IndexMonth(Result):
    month: str
    winter: int
    index: float
    nonlinear: float
    """The leading component of the nonlinear response. Both are standardised."""


class CurvePoint(Result):
    of: str
    """A location or a component."""
    index: float
    value: float
    low: float
    high: float
    linear: float


class ScenarioRow(ScenarioPlace):
    index: float
    outside_range: bool
