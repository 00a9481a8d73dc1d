"""Liveness and readiness. Neither needs a key, so neither says more than yes or no."""

from fastapi import APIRouter, Response
from sqlalchemy.exc import SQLAlchemyError

from app.http.context import Context
from app.jobs.processes import count_alive
from headwater.results import Result

router = APIRouter(tags=["health"])


class Liveness(Result):
    status: str = "ok"


class Readiness(Result):
    database: bool
    broker: bool
    worker: bool


@router.get("/healthz")
async def check_alive() -> Liveness:
    return Liveness()


@router.get("/readyz", responses={503: {"model": Readiness}})
def check_ready(service: Context, response: Response) -> Readiness:
    """Whether a job sent now would run."""
    try:
        with service.database.read() as session:
            database, worker = True, count_alive(session, "worker") > 0
    except SQLAlchemyError:
        database = worker = False
    broker = service.broker.reachable()
    response.status_code = 200 if database and broker and worker else 503
    return Readiness(database=database, broker=broker, worker=worker)
