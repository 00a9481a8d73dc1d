"""Where a forecast came from, and what revisions touch it."""

from datetime import datetime

from fastapi import APIRouter

from app.datasets.queries import find_version
from app.datasets.schemas import Original
from app.datasets.tables import UseRow
from app.datasets.version_routes import TwoVersions, touched_between
from app.forecasts import queries
from app.forecasts.schemas import Adjustment, Delivery, ForecastSummary, Publication
from app.forecasts.tables import ForecastRow
from app.forecasts.visibility import Viewing, visible_to
from app.http.context import Context, IdPath
from app.http.paging import Page, Paging
from app.models import queries as models
from app.models.schemas import ModelInfo
from app.models.tables import ModelRow
from headwater.results import Result
from headwater.spec.model import ModelSpec

router = APIRouter(tags=["provenance"])
_MOST_ORIGINALS = 100


class DatasetRead(Result):
    name: str
    version: int
    digest: str
    """SHA-256 over all values, axes and units."""
    stored_at: datetime
    originals: list[Original]
    """The first 100 files that this version added."""
    newest_version: int


class FullProvenance(Publication):
    forecast: str
    created_at: datetime
    headwater_version: str
    datasets: list[DatasetRead]
    sent: dict[str, str]
    """The digest of the values that came with the request, by dataset."""
    spec: ModelSpec
    """All the settings that made it, with any seed."""
    model: ModelInfo
    distribution_digest: str
    delivery: Delivery | None
    adjustments: list[Adjustment]


@router.get("/forecasts/{id}/provenance")
def get_provenance(id: IdPath, service: Context, viewer: Viewing) -> FullProvenance:
    """The hashes of its inputs, its settings and versions, and all that was done to it."""
    with service.database.read() as session:
        row = queries.find_forecast(session, id, viewer)
        forecast, model = queries.show(row), ModelRow.find(session, row.model_id)
        datasets = []
        for name, pin in forecast.provenance.datasets.items():
            version = find_version(session, name, pin.version)
            datasets.append(
                DatasetRead(
                    name=name,
                    **dict(pin),
                    stored_at=version.created_at,
                    originals=version.originals[:_MOST_ORIGINALS],
                    newest_version=find_version(session, name).version,
                )
            )
        return FullProvenance(
            **dict(Publication.model_validate(row)),
            forecast=id,
            created_at=forecast.created_at,
            headwater_version=forecast.provenance.headwater_version,
            datasets=datasets,
            sent=forecast.provenance.sent,
            spec=ModelSpec.model_validate(model.forecast_spec),
            model=models.describe(model),
            distribution_digest=row.distribution,
            delivery=forecast.delivery,
            adjustments=forecast.adjustments,
        )


@router.get("/datasets/{name}/affected-forecasts")
def list_affected_forecasts(
    versions: TwoVersions, service: Context, paging: Paging, viewer: Viewing
) -> Page[ForecastSummary]:
    """The published forecasts and drafts that could have read what differs between two versions."""
    touched = touched_between(service.database, *versions).with_only_columns(UseRow.id)
    query = queries.NEWEST_FIRST.where(
        ForecastRow.id.in_(touched.order_by(None)),
        ForecastRow.state.in_(("published", "draft")),
        visible_to(viewer),
    )
    with service.database.read() as session:
        return paging.of_rows(session, query, ForecastSummary.model_validate)
