from datetime import UTC, datetime
from typing import Literal, get_args

from pydantic import ConfigDict, field_validator

from app.database import now
from headwater.results import Result
from headwater.spec.base import Label, Spec

Role = Literal["reader", "forecaster", "admin"]
ROLES = get_args(Role)  # each may do all that those before it may


class KeyRequest(Spec):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "dashboard", "role": "reader"}]}
    )

    name: Label
    role: Role = "reader"
    expires_at: datetime | None = None
    """When it stops working. With no time zone, UTC. Left out, never."""

    @field_validator("expires_at")
    @classmethod
    def _in_the_future(cls, moment: datetime | None) -> datetime | None:
        moment = moment and moment.replace(tzinfo=moment.tzinfo or UTC)
        if moment and not (now() < moment and moment.year < 3000):
            raise ValueError("must be in the future, and before the year 3000")
        return moment


class Key(Result):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    role: Role
    created_at: datetime
    expires_at: datetime | None = None
    revoked_at: datetime | None = None

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= now()


class NewKey(Key):
    secret: str
    """Shown this once."""
