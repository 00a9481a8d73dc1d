"""Read forecasts."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from app.forecasts import queries
from app.forecasts.reading import (
    AS_OF,
    AsOf,
    Filters,
    LatestQuery,
    Parts,
    at_locations,
    document_of,
    matching,
)
from app.forecasts.replies import json_reply
from app.forecasts.schemas import Forecast, State
from app.forecasts.tables import ForecastRow
from app.forecasts.visibility import Viewing
from app.http.context import Context, IdPath
from app.http.paging import Page, Paging
from headwater.spec.base import Label, Name

router = APIRouter(tags=["forecasts"])


def _filters(
    model: Name | None = None,
    state: Annotated[
        State | None, Query(description="Left out, all for a forecaster, else the published.")
    ] = None,
    as_of: Annotated[AsOf | None, Query(description=AS_OF)] = None,
    issued_from: date | None = None,
    issued_to: date | None = None,
    valid_on: Annotated[date | None, Query(description="A day in the target period.")] = None,
    location: Annotated[
        list[Label] | None,
        Query(max_length=1000, description="Only forecasts for any of these, and only these."),
    ] = None,
) -> Filters:
    return Filters(model, state, as_of, issued_from, issued_to, valid_on, location or [])


@router.get("/forecasts", response_model=Page[Forecast])
def list_forecasts(
    filters: Annotated[Filters, Depends(_filters)],
    service: Context,
    paging: Paging,
    viewer: Viewing,
) -> Response:
    """The latest issue date first. A page of large forecasts holds fewer than `limit`."""

    def document(row: ForecastRow) -> str:
        if filters.location:
            return at_locations(queries.show(row), filters.location).model_dump_json()
        return queries.document(row)

    with service.database.read() as session:
        query = matching(service.database, session, filters, viewer)
        page = paging.of_rows(session, query, document, size_of=lambda row: len(row.document))
    rest = page.model_dump_json(exclude={"items"})
    return json_reply(f'{{"items":[{",".join(page.items)}],{rest[1:]}')


@router.get("/forecasts/latest", response_model=Forecast)
def get_latest_forecast(
    query: Annotated[LatestQuery, Query()], service: Context, viewer: Viewing
) -> Response:
    """The published forecast with the latest issue date, over all versions of a model."""
    with service.database.read() as session:
        row = queries.find_latest(session, query.model, viewer, query.as_of, query.state)
    return json_reply(document_of(service.database, row, query))


@router.get("/forecasts/{id}", response_model=Forecast)
def get_forecast(
    id: IdPath, parts: Annotated[Parts, Query()], service: Context, viewer: Viewing
) -> Response:
    with service.database.read() as session:
        row = queries.find_forecast(session, id, viewer)
    return json_reply(document_of(service.database, row, parts))
