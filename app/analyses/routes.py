from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from sqlalchemy.orm import Session

from app.analyses import schemas
from app.analyses.queries import open_analysis
from app.analyses.tables import AnalysisRow
from app.datasets.queries import pin_newest
from app.http.access import FORECASTER
from app.http.context import Context, IdOrName
from app.http.images import IMAGE_FORMATS, ImageReply
from app.http.paging import Page, Paging
from app.http.tables import TABLE_FORMATS, TableReply
from app.jobs.making import Making
from app.jobs.schemas import Job
from app.models.queries import open_pinned
from app.named import Named
from headwater.enso.analyser import Analyser
from headwater.enso.analysis import MapsName, Scenario, TableName
from headwater.enso.spec import AnalysisSpec, Scale, ScenarioSpec
from headwater.results import Result
from headwater.spec.base import Label, Name, parse

router = APIRouter(prefix="/analyses", tags=["analyses"])


@router.post("", status_code=202, dependencies=[FORECASTER])
async def run_analysis(body: schemas.AnalysisRequest, service: Context, making: Making) -> Job:
    """Find how a field responds to ENSO, and how much of that response is nonlinear."""

    def check(session: Session, id: str, name: str) -> schemas.Analyse:
        spec = AnalysisSpec(**body.others())
        pins = pin_newest(session, spec.dataset_names())
        Analyser(spec, open_pinned(service.database, pins))
        return schemas.Analyse(id=id, name=name, spec=spec, datasets=pins)

    return await making.start("analysis", body, check)


@router.get("")
def list_analyses(service: Context, paging: Paging, name: Name | None = None) -> Page[Named]:
    """Newest first."""
    with service.database.read() as session:
        return paging.of_rows(session, AnalysisRow.newest_first(name), Named.model_validate)


@router.get("/{id}")
def get_analysis(id: IdOrName, service: Context) -> schemas.AnalysisInfo:
    with service.database.read() as session:
        row = AnalysisRow.find(session, id)
        return schemas.AnalysisInfo.model_validate(vars(row) | row.summary)


class _Tables:
    """Answers with one table of the analysis."""

    def __init__(
        self, id: IdOrName, service: Context, reply: TableReply, location: Label | None = None
    ) -> None:
        self._name, self._analysis = open_analysis(service.database, id)
        self._reply, self._location = reply, location

    def __call__(self, name: TableName, row: type[Result]) -> Any:
        table = self._analysis.table(name, location=self._location)
        return self._reply(table, row, f"{self._name}-{name}")


Tables = Annotated[_Tables, Depends()]


@router.get("/{id}/maps/{name}", response_model=Page[schemas.MapValue], responses=TABLE_FORMATS)
def get_analysis_maps(name: MapsName, tables: Tables) -> Any:
    """A set of maps, with the bootstrap's interval and significance at each location."""
    return tables(name, schemas.MapValue)


@router.get(
    "/{id}/components", response_model=Page[schemas.ComponentValue], responses=TABLE_FORMATS
)
def get_analysis_components(tables: Tables) -> Any:
    """The EOFs of the response field."""
    return tables("components", schemas.ComponentValue)


@router.get("/{id}/skill", response_model=Page[schemas.ResponseSkill], responses=TABLE_FORMATS)
def get_analysis_skill(tables: Tables) -> Any:
    """A line against a parabola, on held-out winters. It is not forecast skill."""
    return tables("skill", schemas.ResponseSkill)


@router.get("/{id}/index", response_model=Page[schemas.IndexMonth], responses=TABLE_FORMATS)
def get_analysis_index(tables: Tables) -> Any:
    return tables("index", schemas.IndexMonth)


@router.get("/{id}/curve", response_model=Page[schemas.CurvePoint], responses=TABLE_FORMATS)
def get_analysis_curve(tables: Tables) -> Any:
    """The response along the index: at `location`, or else in the three leading components."""
    return tables("curve", schemas.CurvePoint)


def _asked(
    index: Annotated[float, Query(description="The value of the index. Warm is positive.")],
    index_units: Annotated[
        Scale, Query(description="`physical` is the units of the analysis's `index`.")
    ] = "standardised",
    units: Annotated[
        Scale, Query(description="`standardised` divides by each location's standard deviation.")
    ] = "physical",
    level: Annotated[float, Query(description="Of the interval, from 0.5 to 0.99.")] = 0.9,
) -> ScenarioSpec:
    return parse(
        ScenarioSpec, {"index": index, "index_units": index_units, "units": units, "level": level}
    )


Asked = Annotated[ScenarioSpec, Depends(_asked)]


@router.get("/{id}/scenario")
def get_scenario(id: IdOrName, service: Context, asked: Asked) -> Scenario:
    """The response map, with its interval, for one value of the index."""
    return open_analysis(service.database, id)[1].scenario(**dict(asked))


@router.get(
    "/{id}/scenario/table", response_model=Page[schemas.ScenarioRow], responses=TABLE_FORMATS
)
def get_scenario_table(id: IdOrName, service: Context, asked: Asked, reply: TableReply) -> Any:
    """The same map as a table, for CSV and NetCDF."""
    name, analysis = open_analysis(service.database, id)
    return reply(analysis.scenario(**dict(asked)).table(), schemas.ScenarioRow, f"{name}-scenario")


@router.get("/{id}/plots/scenario", response_class=Response, responses=IMAGE_FORMATS)
def get_scenario_plot(id: IdOrName, service: Context, asked: Asked, reply: ImageReply) -> Response:
    title, analysis = open_analysis(service.database, id)
    found = analysis.scenario(**dict(asked))
    table = analysis.scenario_figure(found)
    return reply.of("enso_scenario", table, title, found.units, found.simulated)


@router.get("/{id}/plots/{name}", response_class=Response, responses=IMAGE_FORMATS)
def get_analysis_plot(
    id: IdOrName,
    name: TableName,
    service: Context,
    reply: ImageReply,
    location: Annotated[Label | None, Query(description="For `curve`.")] = None,
) -> Response:
    title, analysis = open_analysis(service.database, id)
    table, summary = analysis.table(name, location=location), analysis.summary
    return reply.of(f"enso_{name}", table, title, summary.units, summary.simulated)
