"""Which requests need no key, because an admin has made their model public."""

import re

from sqlalchemy import select
from starlette.datastructures import QueryParams
from starlette.types import Scope

from app.forecasts.tables import ForecastRow, OutletRow
from app.forecasts.visibility import PUBLIC_MODELS, visible_to
from app.service import Service
from headwater.spec.base import NAME_PATTERN

_READS = re.compile(
    r"/v1/forecasts(?:/(?:latest|(forecast_\w+))(?:/export|/(?:plots|diagnostics)/\w+)?)?", re.A
)


def is_public(service: Service, scope: Scope) -> bool:
    """The routes check again, so this only chooses between letting them answer and a 401."""
    if scope.get("method") not in ("GET", "HEAD") or not (path := _READS.fullmatch(scope["path"])):
        return False
    if path[1]:
        query = select(ForecastRow.id).where(ForecastRow.id == path[1], visible_to("public"))
    elif re.fullmatch(NAME_PATTERN, model := QueryParams(scope["query_string"]).get("model", "")):
        query = PUBLIC_MODELS.where(OutletRow.model == model)
    else:
        return False
    with service.database.read() as session:
        return session.scalar(query) is not None
