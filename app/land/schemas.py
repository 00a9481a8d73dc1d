from typing import Any

from pydantic import BaseModel, ConfigDict

from app.datasets.schemas import Pin
from headwater.hydrology.calibration import CalibrationSpec, CalibrationSummary
from headwater.hydrology.simulation import SimulationSpec
from headwater.spec.base import Name

_FORCING: dict[str, Any] = {"dataset": "basins", "precipitation": "precip", "temperature": "tmean"}


class CalibrationRequest(CalibrationSpec):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "name": "basin-parameters",
                    "forcing": _FORCING,
                    "flow": {"dataset": "basins", "variable": "flow"},
                    "last_year": 2005,
                }
            ]
        }
    )

    name: Name
    """Of the dataset of parameters. Using a name again makes its next version."""


class SimulationRequest(SimulationSpec):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"name": "land", "forcing": _FORCING, "parameters": {"dataset": "basin-parameters"}}
            ]
        }
    )

    name: Name
    """Of the simulated dataset. Using a name again makes its next version."""


class Derive(BaseModel):
    """The request of a job that makes a dataset from others."""

    body: CalibrationRequest | SimulationRequest
    datasets: dict[str, Pin]


class Follow(BaseModel):
    """The request of a job that brings a simulation up to whatever weather is then the newest."""

    name: str


class CalibrationInfo(CalibrationSummary):
    name: str
    version: int
