from pydantic import BaseModel, ConfigDict

from app.datasets.queries import Pin
from app.models.schemas import Coefficient
from app.named import Named, NameOption
from headwater.studies.bootstrap import BootstrapSpec, BootstrapSummary


class BootstrapRequest(BootstrapSpec, NameOption):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"resample": "years", "replicates": 1000}]}
    )


class Resample(BaseModel):
    """The request of a job that makes a bootstrap."""

    id: str
    name: str
    spec: BootstrapSpec
    model_id: str
    datasets: dict[str, Pin]


class BootstrapInfo(BootstrapSummary, Named):
    model_id: str


class ResampledCoefficient(Coefficient):
    """`coefficient` is the fit's own. `low` to `high` holds the middle 90% of the replicates."""

    mean: float
    sd: float
    low: float
    high: float
    selection_frequency: float
    """The share of replicates in which it is not zero."""
