from typing import Any

from pydantic import BaseModel, ConfigDict, create_model

from app.datasets.queries import Pin
from app.models.tables import HindcastRow
from app.named import Named, NameOption
from headwater.results import Number, Result
from headwater.spec.model import ModelSpec
from headwater.verification.skill import SkillSummary

EXAMPLE: dict[str, Any] = {
    "name": "winter",
    "timing": {"kind": "season", "months": "Nov-Mar", "issue": "11-15"},
    "target": {
        "dataset": "divisions",
        "variable": "precip",
        "locations": ["0404", "0405"],
        "combine": "area_mean",
    },
    "predictors": [{"kind": "field", "dataset": "sst", "months": "Jul-Oct", "box_degrees": 10}],
    "method": {"kind": "gtv"},
    "validation": {"kind": "expanding", "first_year": 1981},
}


class ModelRequest(ModelSpec, NameOption):
    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})


class Train(BaseModel):
    """The request of a job that makes a model."""

    id: str
    name: str
    spec: ModelSpec
    datasets: dict[str, Pin]


class ModelSummary(Named):
    skill: SkillSummary


class ModelInfo(ModelSummary):
    spec: ModelSpec
    datasets: dict[str, Pin]
    settings: list[dict[str, Any]]
    """What tuning chose in the final fit, for each issue date and location."""
    warnings: list[str]
    diagnostics: list[str]
    """The names of its tables and plots."""
    headwater_version: str


class _MoreNumbers(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Number]


HINDCAST_COLUMNS = [
    column
    for column in HindcastRow.__table__.columns
    if not column.primary_key and column.name != "extras"
]
_hindcast_fields: dict[str, Any] = {
    column.name: column.type.python_type for column in HINDCAST_COLUMNS
}
HindcastEntry = create_model(
    "HindcastEntry",
    __doc__="One scored case at one location. Events, quantiles and baselines add more columns.",
    __base__=_MoreNumbers,
    **_hindcast_fields,
)


class Coefficient(Result):
    issue: str
    location: str
    predictor: int
    """The predictor's position in the spec."""
    variable: str
    period: str
    predictor_location: str
    latitude: Number
    longitude: Number
    coefficient: float
    """In the target's units per standard deviation. For a transformed target, at its mean."""
