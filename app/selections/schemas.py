from typing import Any

from pydantic import BaseModel, ConfigDict

from app.datasets.queries import Pin
from app.models.schemas import EXAMPLE
from app.named import Named, NameOption
from headwater.spec.base import Name
from headwater.spec.model import ModelSpec
from headwater.studies.leaderboard import Leaderboard
from headwater.studies.selection import Contest, SelectionSpec

_EXAMPLE: dict[str, Any] = {key: value for key, value in EXAMPLE.items() if key != "method"} | {
    "candidates": [{"method": {"kind": kind}} for kind in ("auto", "pcr", "ridge")]
}


class SelectionRequest(SelectionSpec, NameOption):
    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})


class PromotionRequest(NameOption):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"candidate": "pcr", "name": "winter"}]}
    )

    candidate: Name | None = None
    """Left out, the first on the leaderboard."""


class Select(BaseModel):
    """The request of a job that makes a selection."""

    id: str
    name: str
    spec: Contest
    datasets: dict[str, Pin]
    hindcast_of: dict[str, str]  # for a candidate whose hindcast is already stored, that model's id


class SelectionInfo(Leaderboard, Named):
    candidates: dict[str, ModelSpec]
    datasets: dict[str, Pin]
