from fastapi import APIRouter
from sqlalchemy.orm import Session

from app.datasets.queries import Pin, pin_newest
from app.graphs.queries import pin_graphs
from app.http.access import FORECASTER
from app.http.context import Context, IdOrName
from app.http.paging import Page, Paging
from app.jobs.making import Making
from app.jobs.schemas import Job
from app.models.queries import open_pipeline, reopen
from app.models.schemas import Train
from app.models.tables import ModelRow
from app.named import Named, pins_of
from app.selections.schemas import PromotionRequest, Select, SelectionInfo, SelectionRequest
from app.selections.tables import SelectionRow
from headwater.errors import unknown
from headwater.pipeline import Pipeline
from headwater.spec.base import Name
from headwater.spec.model import ModelSpec
from headwater.studies.selection import Contest

router = APIRouter(tags=["selections"])


@router.post("/selections", status_code=202, dependencies=[FORECASTER])
async def run_selection(body: SelectionRequest, service: Context, making: Making) -> Job:
    """Score candidates for one target on identical cases, and rank them."""

    def check(session: Session, id: str, name: str) -> Select:
        models = {each: ModelRow.find(session, each, "candidates") for each in body.model_names()}
        specs = body.specs(
            {each: ModelSpec.model_validate(row.spec) for each, row in models.items()}
        )
        specs = {label: pin_graphs(session, spec) for label, spec in specs.items()}
        pins = pin_newest(
            session, sorted({each for spec in specs.values() for each in spec.dataset_names()})
        )

        def pipeline_of(spec: ModelSpec) -> Pipeline:
            return open_pipeline(service.database, spec, pins)

        contest = Contest.arrange(specs, body.metric, pipeline_of)
        stored = {
            candidate.label: row.id
            for candidate in body.candidates
            if (row := models.get(candidate.model or ""))
            and pins_of(row.datasets).items() <= pins.items()
            and reopen(service.database, row).hindcasts_like(
                pipeline_of(contest.candidates[candidate.label])
            )
        }
        return Select(id=id, name=name, spec=contest, datasets=pins, hindcast_of=stored)

    return await making.start("selection", body, check)


@router.get("/selections")
def list_selections(service: Context, paging: Paging, name: Name | None = None) -> Page[Named]:
    """Newest first."""
    with service.database.read() as session:
        return paging.of_rows(session, SelectionRow.newest_first(name), Named.model_validate)


@router.get("/selections/{id}")
def get_selection(id: IdOrName, service: Context) -> SelectionInfo:
    with service.database.read() as session:
        row = SelectionRow.find(session, id)
        return SelectionInfo.model_validate(
            vars(row) | row.leaderboard | {"candidates": row.spec["candidates"]}
        )


@router.post(
    "/selections/{id}/promote",
    status_code=202,
    dependencies=[FORECASTER],
)
async def promote_candidate(id: IdOrName, body: PromotionRequest, making: Making) -> Job:
    """Make a model of one entry, on the data that the selection read.

    Of an entry picked for its score, expect the skill of `choosing_from_the_past`, not its own.
    """

    def check(session: Session, model_id: str, name: str) -> Train:
        row = SelectionRow.find(session, id)
        candidates, label = row.spec["candidates"], body.candidate or row.leaderboard["best"]
        if label not in candidates:
            raise unknown("candidate", label, candidates, "candidate")
        spec = ModelSpec.model_validate(candidates[label])
        pins = {each: Pin(**row.datasets[each]) for each in spec.dataset_names()}
        return Train(id=model_id, name=name, spec=spec, datasets=pins)

    return await making.start("model", body, check)
