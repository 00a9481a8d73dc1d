"""What a reader can ask of forecasts: which ones, and which parts of each."""

import re
from datetime import UTC, date, datetime, time
from threading import Lock
from typing import Annotated, Any, Literal, NamedTuple

from cachetools import LRUCache, cached
from pydantic import AwareDatetime, BeforeValidator, Field
from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

from app.database import Database
from app.forecasts import queries
from app.forecasts.schemas import Forecast, State
from app.forecasts.tables import ForecastRow
from app.forecasts.visibility import Viewer, stood_at, visible_to
from app.models.tables import ModelRow
from headwater.errors import unknown
from headwater.products.outlook import Questions, answer
from headwater.spec.base import Label, Name


def _as_typed(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"\d{4}-\d\d-\d\d", value):
        return datetime.combine(date.fromisoformat(value), time.max, UTC)
    # A "+" that is typed into an address arrives as a space.
    return re.sub(r"(?<=:\d\d)(\.\d+)? (\d\d:?\d\d)$", r"\1+\2", value)


AS_OF = "What stood published then: a time with its offset, or a date for the end of that UTC day."
AsOf = Annotated[
    AwareDatetime,
    Field(ge=datetime(1000, 1, 1, tzinfo=UTC), le=datetime(9000, 1, 1, tzinfo=UTC)),
    BeforeValidator(_as_typed),
]


class Parts(Questions):
    location: list[Label] = Field([], max_length=1000)
    """Show only these locations."""


class LatestQuery(Parts):
    model: Name
    """The model's name."""
    state: Literal["published", "draft"] | None = None
    """Left out, published. A forecaster gets the draft of a model that has never published."""
    as_of: AsOf | None = Field(None, description=AS_OF)


class Filters(NamedTuple):
    model: str | None
    state: State | None
    as_of: datetime | None
    issued_from: date | None
    issued_to: date | None
    valid_on: date | None
    location: list[str]


def matching(
    database: Database, session: Session, filters: Filters, viewer: Viewer
) -> Select[ForecastRow]:
    query = queries.NEWEST_FIRST
    if filters.as_of:
        query = query.where(stood_at(filters.as_of, viewer, filters.state))
    elif filters.state or viewer != "forecaster":
        query = query.where(ForecastRow.state == (filters.state or "published"), visible_to(viewer))
    if filters.model:
        query = query.where(ForecastRow.model == filters.model)
    if filters.issued_from:
        query = query.where(ForecastRow.issue_date >= filters.issued_from)
    if filters.issued_to:
        query = query.where(ForecastRow.issue_date <= filters.issued_to)
    if day := filters.valid_on:
        query = query.where(ForecastRow.target_start <= day, ForecastRow.target_end >= day)
    if filters.location:
        used = select(ModelRow.id).where(exists().where(ForecastRow.model_id == ModelRow.id))
        there = [
            model_id
            for model_id in session.scalars(used).all()
            if not _locations_of(database, model_id).isdisjoint(filters.location)
        ]
        query = query.where(ForecastRow.model_id.in_(there))
    return query


@cached(LRUCache(4096), lock=Lock())
def _locations_of(database: Database, model_id: str) -> frozenset[str]:
    """A model's forecasts all have the locations that it was trained with."""
    with database.read() as session:
        row = session.scalars(select(ForecastRow).filter_by(model_id=model_id).limit(1)).one()
    return frozenset(place.location for place in queries.show(row).locations)


def at_locations(forecast: Forecast, wanted: list[str]) -> Forecast:
    if wanted:
        forecast.locations = [each for each in forecast.locations if each.location in wanted]
        if raw := forecast.raw:
            raw.locations = [each for each in raw.locations if each.location in wanted]
    return forecast


def document_of(database: Database, row: ForecastRow, parts: Parts) -> str:
    """The forecast as it was issued, or with other locations, thresholds and levels."""
    if not (parts.thresholds or parts.exceedance or parts.location):
        return queries.document(row)
    forecast = queries.show(row)
    ids = [place.location for place in forecast.locations]
    for name in sorted(set(parts.location) - set(ids)):
        raise unknown("location", name, ids, "location")
    if parts.thresholds or parts.exceedance:
        quantiles = queries.read_issued(database, row).forecast
        forecast.locations = answer(forecast, quantiles, parts).locations
    return at_locations(forecast, parts.location).model_dump_json()
