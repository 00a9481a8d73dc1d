"""Start a job for each model whose publications or observations have changed."""

from datetime import timedelta

from pydantic import BaseModel
from sqlalchemy import exists, or_, select
from sqlalchemy.orm import Session

from app.database import new_id, now
from app.datasets.tables import DatasetRow
from app.forecasts.publication import lock_outlet
from app.forecasts.tables import ForecastRow, OutletRow
from app.jobs import queue
from app.models.tables import ModelRow
from app.service import Service
from app.verification.tables import OutsideRow


class Verify(BaseModel):
    """The request of a job that scores a model's forecasts."""

    model: str


def start_due_scoring(service: Service) -> None:
    target = ModelRow.spec["target"]["dataset"].as_string()
    watched = (
        select(OutletRow, DatasetRow.name, DatasetRow.last_version)
        .join(ModelRow, ModelRow.name == OutletRow.model)
        .join(DatasetRow, DatasetRow.name == target)
        .where(OutletRow.changes > 0)
    )
    marks: dict[OutletRow, int] = {}
    with service.database.read() as session:
        for outlet, _, version in session.execute(watched.distinct()):
            # Each of these only ever grows, so their sum does whenever any of them changes.
            marks[outlet] = marks.get(outlet, outlet.changes) + version
    for outlet, mark in marks.items():
        if mark > outlet.scored_mark:
            _start(service, outlet.model, mark)


def _start(service: Service, model: str, mark: int) -> None:
    with service.database.write() as session:
        if (outlet := lock_outlet(session, model)).scored_mark >= mark:
            return  # another scheduler was first
        outlet.scored_mark = mark
        if not _any_has_ended(session, model):
            return
        job_id, limit = new_id("job"), service.settings.max_queued_jobs
        queue.submit(
            session, job_id, "verify", f"scores/{model}", Verify(model=model), max_queued=limit
        )
    service.broker.wake(job_id)


def _any_has_ended(session: Session, model: str) -> bool:
    day = now().date() + timedelta(days=1)
    own = exists().where(
        ForecastRow.model == model,
        ForecastRow.published_at.is_not(None),
        ForecastRow.target_end <= day,
    )
    outside = exists().where(OutsideRow.model == model, OutsideRow.target_end <= day)
    return bool(session.scalar(select(or_(own, outside))))
