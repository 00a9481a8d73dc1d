from fastapi import APIRouter
from sqlalchemy.orm import Session

from app.datasets.queries import pin_newest
from app.graphs.schemas import BuildGraph, GraphInfo, GraphRequest
from app.graphs.tables import GraphRow
from app.http.access import FORECASTER
from app.http.context import Context, IdOrName
from app.http.paging import Page, Paging
from app.jobs.making import Making
from app.jobs.schemas import Job
from app.models.queries import open_pinned
from app.named import Named
from headwater.spec.base import Name
from headwater.studies.graphs import GraphBuilder, GraphSpec

router = APIRouter(tags=["graphs"])


@router.post("/graphs", status_code=202, dependencies=[FORECASTER])
async def build_graph(body: GraphRequest, service: Context, making: Making) -> Job:
    """Learn a field's correlations from climate simulations, for `gtv` models to share."""

    def check(session: Session, id: str, name: str) -> BuildGraph:
        spec = GraphSpec(**body.others())
        pins = pin_newest(session, spec.dataset_names())
        GraphBuilder(spec, open_pinned(service.database, pins))
        return BuildGraph(id=id, name=name, spec=spec, datasets=pins)

    return await making.start("graph", body, check)


@router.get("/graphs")
def list_graphs(service: Context, paging: Paging, name: Name | None = None) -> Page[Named]:
    """Newest first."""
    with service.database.read() as session:
        return paging.of_rows(session, GraphRow.newest_first(name), Named.model_validate)


@router.get("/graphs/{id}")
def get_graph(id: IdOrName, service: Context) -> GraphInfo:
    with service.database.read() as session:
        row = GraphRow.find(session, id)
        return GraphInfo.model_validate(vars(row) | row.summary)
