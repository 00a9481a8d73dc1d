from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Depends, Query
from starlette.concurrency import run_in_threadpool

from app.database import new_id
from app.http.access import FORECASTER
from app.http.context import Context, IdOrName
from app.http.paging import Page
from app.http.repeats import Repeat
from app.http.tables import TABLE_FORMATS, TableReply
from app.jobs.schemas import Job
from app.jobs.waiting import Jobs
from app.models.tables import ModelRow
from app.verification.due import Verify
from app.verification.queries import LiveScore, read_scores
from headwater.errors import unknown
from headwater.operations.record import SourceRecord, summarise
from headwater.results import Result
from headwater.spec.base import Label

router = APIRouter(tags=["verification"])


class Verification(Result):
    model: str
    units: str | None
    simulated: bool
    sources: list[SourceRecord]
    """Empty until a published forecast's observations arrive."""


def _scores(
    service: Context,
    id: IdOrName,
    location: Annotated[Label | None, Query(description="Only this location.")] = None,
    year: Annotated[int | None, Query(description="Only this scored year.")] = None,
) -> tuple[ModelRow, pd.DataFrame]:
    with service.database.read() as session:
        model = ModelRow.find(session, id)
        table = read_scores(session, model)
        known = {*table["location"], *(each["location"] for each in model.skill["by_location"])}
    if location is not None:
        if location not in known:
            raise unknown("location", location, sorted(known), "location")
        table = table[table["location"] == location]
    return model, table if year is None else table[table["year"] == year]


Scores = Annotated[tuple[ModelRow, pd.DataFrame], Depends(_scores)]


@router.get("/models/{id}/verification")
def get_verification(scores: Scores) -> Verification:
    """How the published forecasts turned out, over the versions with this target, beside others."""
    model, table = scores
    skill = model.skill_summary
    return Verification(
        model=model.name,
        units=skill["units"],
        simulated=skill["simulated"],
        sources=summarise(table),
    )


@router.get(
    "/models/{id}/verification/scores", response_model=Page[LiveScore], responses=TABLE_FORMATS
)
def get_live_scores(scores: Scores, reply: TableReply) -> Any:
    """The scores of each forecast at each location."""
    model, table = scores
    return reply(table, LiveScore, f"{model.name}-live-scores")


@router.post(
    "/models/{id}/verification",
    status_code=202,
    dependencies=[FORECASTER],
)
async def score_forecasts(id: IdOrName, service: Context, jobs: Jobs, repeat: Repeat) -> Job:
    """Bring the scores up to date now. The scheduler also does, after each change."""

    def start() -> str:
        with service.database.read() as session:
            request = Verify(model=ModelRow.find(session, id).name)
        subject = f"scores/{request.model}"
        return jobs.start(new_id("job"), "verify", subject, request, (repeat, request))

    return await jobs.answer(await run_in_threadpool(start))
