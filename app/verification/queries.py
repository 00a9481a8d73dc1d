"""Read a model's live scores, and decide which forecasts count."""

from collections import defaultdict
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import pandas as pd
from sqlalchemy import Row, select
from sqlalchemy.orm import Session

from app.forecasts.tables import ForecastRow
from app.models.quantity import quantity_of
from app.models.tables import ModelRow
from app.verification.tables import OutsideRow, ScoreRow
from headwater.operations.record import SAME_ISSUE_DAYS
from headwater.results import Number, Result

_DATES = ("issue_date", "scheduled_date", "target_start", "target_end")


class LiveScore(Result):
    """One forecast at one location."""

    source: str
    """`published`, `raw`, `late`, `replaced`, or an outside source's name."""
    forecast: str
    issue_date: date
    scheduled_date: date
    target_start: date
    target_end: date
    year: int
    issue: str
    location: str
    observed: float
    exceedance_90: float
    exceedance_50: float
    exceedance_10: float
    pinball10: float
    """Of the quantile 0.10, which is `exceedance_90`."""
    pinball50: float
    pinball90: float
    covered80: float
    crps: Number
    climatology_crps: Number
    brier: Number
    climatology_brier: Number
    dataset_version: int
    """Of the observations."""
    revisions: int
    """How often they have changed since it was first scored."""


def cut_off(scheduled: date, target_start: date, target_end: date) -> datetime:
    """What stands published then is the forecast of record. Nothing later can change that."""
    eve = target_start - timedelta(days=1)
    # The grace for late data lets in at most a tenth of what was still to come.
    unseen = max(eve, scheduled)
    grace = min(scheduled + timedelta(days=SAME_ISSUE_DAYS), unseen + (target_end - unseen) // 10)
    last_day = max(grace, eve)
    return datetime.combine(last_day + timedelta(days=1), time(12), UTC)  # over in every time zone


def source_of(forecast: Row[Any]) -> str:
    moment = cut_off(forecast.scheduled_date, forecast.target_start, forecast.target_end)
    if forecast.published_at > moment:
        return "replaced" if forecast.ended_at else "late"
    return "replaced" if forecast.ended_at and forecast.ended_at <= moment else "published"


def read_scores(session: Session, model: ModelRow) -> pd.DataFrame:
    """Of the model's versions, and their fallbacks, that forecast the same thing as this one."""
    scores = select(ScoreRow).where(ScoreRow.model == model.name)
    makers = select(ModelRow).where(ModelRow.id.in_(scores.with_only_columns(ScoreRow.model_id)))
    alike = [row.id for row in session.scalars(makers) if quantity_of(row) == quantity_of(model)]
    scored = session.scalars(scores.where(ScoreRow.model_id.in_(alike)).order_by(ScoreRow.id)).all()
    columns = ForecastRow.__table__.c["id", "published_at", "ended_at", *_DATES]
    own = select(*columns).where(ForecastRow.model == model.name, columns[1].is_not(None))
    sources = {row.id: source_of(row) for row in session.execute(own)}
    outside = select(OutsideRow.id, OutsideRow.source).where(OutsideRow.model == model.name)
    sources |= {row.id: row.source for row in session.execute(outside)}

    table: dict[str, list[Any]] = defaultdict(list)
    for row in scored:
        if (source := sources.get(row.id)) is None:  # an outside forecast that has since gone
            continue
        labels = row.labels | {name: date.fromisoformat(row.labels[name]) for name in _DATES}
        labels |= {
            "forecast": row.id,
            "dataset_version": row.dataset_version,
            "revisions": row.revisions,
        }
        raw = row.raw_columns if source == "published" else None
        for name, part in ((source, row.columns), ("raw", raw)):
            if part:
                count, same = len(part["location"]), labels | {"source": name}
                for field in LiveScore.model_fields:
                    table[field] += part.get(field) or [same.get(field)] * count
    numbers = ("crps", "climatology_crps", "brier", "climatology_brier")
    return (
        pd.DataFrame(table, columns=list(LiveScore.model_fields))
        .astype(dict.fromkeys(numbers, float))
        .sort_values(["issue_date", "source"], kind="stable", ignore_index=True)
    )
