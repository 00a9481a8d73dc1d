from typing import Annotated, Any

from fastapi import APIRouter, Query
from sqlalchemy.orm import Session

from app.datasets.queries import pin_newest
from app.exports.routes import export_hindcast
from app.graphs.queries import pin_graphs
from app.http.access import FORECASTER
from app.http.context import Context, IdOrName
from app.http.paging import Page, Paging
from app.http.problems import documented
from app.http.tables import TABLE_FORMATS, TableReply
from app.jobs.making import Making
from app.jobs.schemas import Job
from app.models import queries
from app.models.hindcasts import count_hindcast, read_hindcast
from app.models.schemas import (
    Coefficient,
    HindcastEntry,
    ModelInfo,
    ModelRequest,
    ModelSummary,
    Train,
)
from app.models.tables import ModelRow
from headwater.errors import unknown
from headwater.exports.writing import HindcastOptions
from headwater.spec.base import Label, Name
from headwater.spec.model import ModelSpec
from headwater.verification.skill import Skill

router = APIRouter(tags=["models"])
Location = Annotated[Label | None, Query(description="Only this target location.")]


@router.post("/models", status_code=202, dependencies=[FORECASTER], responses=documented(429))
async def train_model(body: ModelRequest, service: Context, making: Making) -> Job:
    """Hindcast, score and fit a model on the newest versions of its datasets."""

    def check(session: Session, id: str, name: str) -> Train:
        spec = pin_graphs(session, ModelSpec(**body.others()))
        pins = pin_newest(session, spec.dataset_names())
        queries.open_pipeline(service.database, spec, pins)
        return Train(id=id, name=name, spec=spec, datasets=pins)

    return await making.start("model", body, check)


@router.get("/models")
def list_models(service: Context, paging: Paging, name: Name | None = None) -> Page[ModelSummary]:
    """Newest first."""
    with service.database.read() as session:
        return paging.of_rows(session, ModelRow.newest_first(name), queries.summarise)


@router.get("/models/{id}")
def get_model(id: IdOrName, service: Context) -> ModelInfo:
    with service.database.read() as session:
        return queries.describe(ModelRow.find(session, id))


@router.get("/models/{id}/skill")
def get_skill(id: IdOrName, service: Context) -> Skill:
    """The hindcast's scores against climatology, with 90% intervals and a verdict."""
    with service.database.read() as session:
        model_id = ModelRow.find(session, id).id
    return queries.read_skill(service.database, model_id)


@router.get("/models/{id}/hindcast", response_model=Page[HindcastEntry], responses=TABLE_FORMATS)
def get_hindcast(
    id: IdOrName, service: Context, reply: TableReply, paging: Paging, location: Location = None
) -> Any:
    """The out-of-sample forecast of each past case, beside what was observed."""
    if reply.format == "netcdf":
        options = HindcastOptions(format="netcdf", location=[location] if location else [])
        return export_hindcast(id, options, service)
    with service.database.read() as session:
        model = ModelRow.find(session, id)
        if not (total := count_hindcast(session, model.id, location)):
            places = (each["location"] for each in model.skill["by_location"])
            raise unknown("location", str(location), places, "location")
        if reply.format == "json":
            rows = read_hindcast(session, model.id, location, paging.rows).to_dict("records")
            return paging.page([HindcastEntry.model_validate(row) for row in rows], total)
        table = read_hindcast(session, model.id, location)
    return reply(table, HindcastEntry, f"{model.name}-hindcast")


@router.get("/models/{id}/coefficients", response_model=Page[Coefficient], responses=TABLE_FORMATS)
def get_coefficients(
    id: IdOrName, service: Context, reply: TableReply, location: Location = None
) -> Any:
    """The coefficients of the final fit, which forecasts the next season."""
    with service.database.read() as session:
        model = ModelRow.find(session, id)
    table = queries.read_table(service.database, model.coefficients)
    if location is not None:
        if location not in set(table["location"]):
            raise unknown("location", location, table["location"].unique(), "location")
        table = table[table["location"] == location]
    return reply(table, Coefficient, f"{model.name}-coefficients")
