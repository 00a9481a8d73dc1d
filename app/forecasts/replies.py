"""Answers that several routes give."""

from fastapi import Response

from app.errors import ConflictError, problem_of
from app.forecasts import queries
from app.http.problems import respond
from app.jobs.waiting import Jobs
from app.service import Service

_WAIT_FOR_A_FIT = 120  # seconds


def json_reply(document: str, status: int = 200, location: str | None = None) -> Response:
    return Response(
        document, status, {"Location": location} if location else None, "application/json"
    )


def forecast_reply(service: Service, forecast_id: str, status: int = 200) -> Response:
    """For a forecaster, who may see any."""
    with service.database.read() as session:
        row = queries.find_forecast(session, forecast_id, "forecaster")
    address = f"/v1/forecasts/{row.id}" if status == 201 else None
    return json_reply(queries.document(row), status, address)


async def job_outcome(jobs: Jobs, job_id: str) -> str | Response:
    """The id of what the job made, or else the answer: the job if it goes on, or its error."""
    job = await jobs.answer(job_id, default_wait=_WAIT_FOR_A_FIT)
    if not job.ended:
        return json_reply(job.model_dump_json(), 202, f"/v1/jobs/{job.id}")
    if job.result is None:
        return respond(job.error or problem_of(ConflictError(f"The job {job.id} was cancelled.")))
    return job.result.rpartition("/")[2]
