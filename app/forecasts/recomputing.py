"""Whether a forecast comes out the same again."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, ConfigDict
from sqlalchemy import select
from starlette.concurrency import run_in_threadpool

from app.audit.log import Author, Signed
from app.audit.tables import AuditRow
from app.database import new_id
from app.datasets.queries import Pin
from app.errors import NotFoundError
from app.forecasts import queries
from app.forecasts.replies import job_outcome
from app.http.access import FORECASTER
from app.http.context import Context, IdPath
from app.http.problems import documented
from app.http.repeats import Repeat
from app.jobs.schemas import Job
from app.jobs.waiting import Jobs
from app.land.versions import pin_current
from app.models.tables import ModelRow
from headwater.results import Number, Result
from headwater.spec.base import Spec

router = APIRouter(tags=["provenance"])


class RecomputeRequest(Spec):
    model_config = ConfigDict(json_schema_extra={"examples": [{"data": "original"}]})

    data: Literal["original", "newest"] = "original"
    """`newest` shows how far revisions have moved the forecast."""


class Recompute(BaseModel):
    """The request of a job that computes a forecast again."""

    forecast: str
    datasets: dict[str, Pin]
    author: Author


class Recomputation(Result):
    forecast: str
    confirmed: bool
    """Whether every mean and quantile is the same, to a millionth of the forecast's range."""
    largest_difference: Number
    """In the forecast's units."""
    median_changes: dict[str, Number]
    """The new median less the issued one, for each location that differs."""
    datasets: dict[str, Pin]
    headwater_version: str


@router.post(
    "/forecasts/{id}/recompute",
    response_model=Recomputation,
    dependencies=[FORECASTER],
    responses={202: {"model": Job, "description": "Still fitting."}} | documented(409),
)
async def recompute_forecast(
    id: IdPath,
    service: Context,
    jobs: Jobs,
    repeat: Repeat,
    author: Signed,
    body: RecomputeRequest | None = None,
) -> Any:
    """Fit and forecast again from the data, and compare. It waits as issuing a forecast does."""
    asked = body or RecomputeRequest()

    def start() -> str:
        with service.database.read() as session:
            forecast = queries.show(queries.find_forecast(session, id, "forecaster"))
            pins = forecast.provenance.datasets
            if asked.data == "newest":
                pins = pin_current(session, ModelRow.find(session, forecast.model_id))
        request = Recompute(forecast=id, datasets=pins, author=author)
        return jobs.start(new_id("job"), "recompute", f"forecasts/{id}", request, (repeat, asked))

    outcome = await job_outcome(jobs, await run_in_threadpool(start))
    if isinstance(outcome, Response):
        return outcome
    return await run_in_threadpool(get_recomputation, outcome, service)


@router.get("/audit/recomputations/{id}", dependencies=[FORECASTER])
def get_recomputation(id: IdPath, service: Context) -> Recomputation:
    """By the id of its entry in the audit log."""
    with service.database.read() as session:
        entry = session.scalar(select(AuditRow).filter_by(id=id, action="forecast.recomputed"))
    if entry is None:
        raise NotFoundError(f"There is no recomputation {id!r}.")
    return Recomputation.model_validate(entry.details)
