from datetime import date, datetime
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Table


class OutsideRow(Table):
    """Another agency's forecast from one day."""

    __tablename__ = "outside_forecasts"
    __table_args__ = (UniqueConstraint("model", "source", "issue_date"),)

    id: Mapped[str] = mapped_column(primary_key=True)  # new with each change, so it is rescored
    model: Mapped[str]  # its name
    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"))  # whose target and units it has
    source: Mapped[str]
    issue_date: Mapped[date]
    target_end: Mapped[date]
    quantiles: Mapped[dict[str, Any]]  # see `OutsideForecasts`


class ScoreRow(Table):
    """The scores of one forecast, by the newest observations."""

    __tablename__ = "live_scores"

    id: Mapped[str] = mapped_column(primary_key=True)  # of the forecast, or the outside one
    model: Mapped[str] = mapped_column(index=True)
    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"))  # whose target it is of
    observations: Mapped[str]  # a digest, to notice a revision by
    dataset_version: Mapped[int]
    revisions: Mapped[int]
    scored_at: Mapped[datetime]
    labels: Mapped[dict[str, Any]]
    columns: Mapped[dict[str, Any]]  # each a list by location
    raw_columns: Mapped[dict[str, Any] | None]  # of an adjusted forecast
