"""Readiness of a stored model, on the newest data."""

from datetime import date
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from starlette.concurrency import run_in_threadpool

from app.database import Database, new_id, now
from app.forecasts.replies import job_outcome
from app.forecasts.schemas import Issue
from app.http.access import FORECASTER
from app.http.context import Context, IdOrName
from app.jobs.schemas import Job
from app.jobs.waiting import Jobs
from app.land.versions import pin_current
from app.models import queries as models
from app.models.tables import ModelRow
from headwater.issuing import Issuance
from headwater.operations.readiness import Readiness, readiness
from headwater.pipeline import Fit
from headwater.products.outlook import Questions
from headwater.spec.model import ModelSpec

router = APIRouter(tags=["forecasts"])


class _NoFitError(Exception):
    pass


def check(database: Database, request: Issue, *, may_fit: bool) -> tuple[Readiness, dict[str, Fit]]:
    """Also gives any fit that it had to make, by its key."""
    with database.read() as session:
        spec = ModelSpec.model_validate(ModelRow.find(session, request.model_id).forecast_spec)
    pipeline, made = models.open_pipeline(database, spec, request.datasets), {}

    def fit_of(issuance: Issuance) -> Fit:
        key = models.fit_key(pipeline, request.datasets, issuance.split)
        if fit := models.find_fit(database, request.model_id, key):
            return fit
        if not may_fit:
            raise _NoFitError
        made[key] = pipeline.fit(issuance.split)
        return made[key]

    return readiness(pipeline, request.issue_date or now().date(), fit_of), made


@router.get(
    "/models/{id}/readiness",
    response_model=Readiness,
    dependencies=[FORECASTER],
    responses={202: {"model": Job, "description": "Still fitting. Ask again when it has ended."}},
)
async def get_readiness(
    id: IdOrName,
    service: Context,
    jobs: Jobs,
    issue_date: Annotated[date | None, Query(description="Left out, today in UTC.")] = None,
) -> Any:
    """The inputs that are missing, stale or outside their training range on a date.

    If that needs a fit that the model does not hold, it waits as issuing a forecast does.
    """

    def ask() -> tuple[str, Issue]:
        with service.database.read() as session:
            model = ModelRow.find(session, id)
            pins = pin_current(session, model)
        day = issue_date or now().date()
        request = Issue(
            model_id=model.id, issue_date=day, questions=Questions(), datasets=pins, sent={}
        )
        return f"forecasts/{model.name}", request

    subject, request = await run_in_threadpool(ask)
    try:
        return (await run_in_threadpool(check, service.database, request, may_fit=False))[0]
    except _NoFitError:
        job_id = await run_in_threadpool(jobs.start, new_id("job"), "fit", subject, request)
    if isinstance(outcome := await job_outcome(jobs, job_id), Response):
        return outcome
    # The fit is there now, unless the data allows none, which this then reports.
    return (await run_in_threadpool(check, service.database, request, may_fit=True))[0]
