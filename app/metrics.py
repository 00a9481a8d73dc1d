"""Prometheus metrics. All but the request times come from the database, so they cover all hosts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.database import Database, now
from app.datasets.feeds import feed_status
from app.datasets.tables import FeedRow
from app.errors import NotFoundError
from app.http.access import BEARER
from app.http.context import Context
from app.http.observing import REQUEST_SECONDS
from app.jobs.processes import ProcessRole, count_alive
from app.jobs.schemas import Status
from app.jobs.tables import JobRow, PartRow
from app.webhooks.schemas import DeliveryStatus
from app.webhooks.tables import DeliveryRow

router = APIRouter(tags=["health"], dependencies=[BEARER])
_JOB_BUCKETS = (0.1, 0.5, 2.5, 10, 60, 300, 1800, 7200)  # seconds


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Context) -> Response:
    """In Prometheus's text format. Any key may read them."""
    text = generate_latest(_Metrics(service.database))
    return Response(text, media_type="text/plain; version=0.0.4")


@dataclass
class _Metrics(Collector):
    database: Database

    def collect(self) -> Iterator[Metric]:
        with self.database.read() as session:
            yield from _queue(session)
            yield _job_times(session)
            feeds = session.scalars(select(FeedRow.name)).all()
        yield from _feeds(self.database, list(feeds))
        yield from REQUEST_SECONDS.collect()


def _gauge(name: str, about: str, label: str, values: dict[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"headwater_{name}", about, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge


def _queue(session: Session) -> Iterator[Metric]:
    for name, about, column, statuses in (
        ("jobs", "Jobs. Those queued are the queue's depth.", JobRow.status, get_args(Status)),
        ("job_parts", "Parts of unfinished jobs.", PartRow.status, ("pending", "running", "done")),
        ("webhook_deliveries", "Deliveries.", DeliveryRow.status, get_args(DeliveryStatus)),
    ):
        counts = dict(session.execute(select(column, func.count()).group_by(column)).all())
        yield _gauge(name, about, "status", {each: counts.get(each, 0) for each in statuses})
    oldest = session.scalar(select(func.min(JobRow.created_at)).where(JobRow.status == "queued"))
    waited = (now() - oldest).total_seconds() if oldest else 0
    yield GaugeMetricFamily("headwater_queue_wait_seconds", "Age of the oldest queued job.", waited)
    alive = {role: float(count_alive(session, role)) for role in get_args(ProcessRole)}
    yield _gauge("processes", "Workers and schedulers that are alive.", "role", alive)


def _job_times(session: Session) -> Metric:
    spent = JobRow.seconds_spent
    within = [func.count().filter(spent <= most) for most in _JOB_BUCKETS]
    query = select(JobRow.kind, func.sum(spent), *within, func.count())
    times = HistogramMetricFamily(
        "headwater_job_seconds", "Workers' time on each job that succeeded.", labels=["kind"]
    )
    bounds = [*(str(float(most)) for most in _JOB_BUCKETS), "+Inf"]
    for row in session.execute(query.where(JobRow.status == "succeeded").group_by(JobRow.kind)):
        times.add_metric([row[0]], list(zip(bounds, row[2:], strict=True)), row[1])
    return times


def _feeds(database: Database, names: list[str]) -> Iterator[Metric]:
    age, unchecked, stale = {}, {}, {}
    moment = now()
    for name in names:
        try:
            status = feed_status(database, name, moment.date())
        except NotFoundError:  # deleted meanwhile
            continue
        age[name] = (moment.date() - status.last_valid_date).total_seconds()
        unchecked[name] = (moment - status.checked_at).total_seconds()
        stale[name] = float(status.freshness == "stale")
    yield _gauge("feed_age_seconds", "Since the feed's last day with a value.", "dataset", age)
    yield _gauge("feed_unchecked_seconds", "Since its provider answered.", "dataset", unchecked)
    yield _gauge("feed_stale", "1 if the feed's next period is overdue.", "dataset", stale)
