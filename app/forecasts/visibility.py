"""Who may see which forecasts. Every route that reads one goes through `visible_to`."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import Depends, Request
from sqlalchemy import ColumnElement, and_, exists, or_, select, true

from app.datasets.tables import UseRow
from app.errors import ForbiddenError
from app.forecasts.tables import ForecastRow, OutletRow
from headwater.errors import InputError

Viewer = Literal["public", "reader", "forecaster"]
PUBLIC_MODELS = select(OutletRow.model).where(OutletRow.public)


async def _viewer(request: Request) -> Viewer:
    if (key := request.state.key) is None:
        return "public"
    return "reader" if key.role == "reader" else "forecaster"


Viewing = Annotated[Viewer, Depends(_viewer)]


def visible_to(viewer: Viewer) -> ColumnElement[bool]:
    match viewer:
        case "forecaster":
            return true()
        case "reader":  # a link to a forecast goes on working after a reissue
            return ForecastRow.state.in_(("published", "superseded"))
    return and_(ForecastRow.state == "published", ForecastRow.model.in_(PUBLIC_MODELS))


def use_visible_to(viewer: Viewer) -> ColumnElement[bool]:
    """For lists of what has read a dataset."""
    seen = exists().where(ForecastRow.id == UseRow.id, visible_to(viewer))
    return or_(UseRow.kind != "forecast", seen)


def stood_at(moment: datetime, viewer: Viewer, state: str | None) -> ColumnElement[bool]:
    """Those that were published at ``moment``, whatever has become of them since."""
    if viewer == "public":
        raise ForbiddenError("as_of needs a key.", field="as_of")
    if state not in (None, "published"):
        raise InputError(
            f"as_of reads what was published, so state cannot be {state}.", field="state"
        )
    return and_(
        ForecastRow.published_at <= moment,
        or_(ForecastRow.ended_at.is_(None), ForecastRow.ended_at > moment),
    )
