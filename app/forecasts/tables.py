from datetime import date, datetime

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Table


class ForecastRow(Table):
    """Only `publication.py` changes a row, and only from `state` down."""

    __tablename__ = "forecasts"
    __table_args__ = (
        Index(None, "model", "issue_date", "id"),
        Index(None, "model", "state", "issue_date", "id"),
        Index(None, "model", "scheduled_date"),
        Index(None, "issue_date", "id"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), index=True)
    model: Mapped[str]  # the name that it is served under
    issue_date: Mapped[date]
    scheduled_date: Mapped[date]
    target_start: Mapped[date]
    target_end: Mapped[date]
    distribution: Mapped[str]  # a chunk: its `Issued`

    state: Mapped[str] = mapped_column(default="draft")
    published_at: Mapped[datetime | None]
    ended_at: Mapped[datetime | None]
    superseded_by: Mapped[str | None]
    withdrawal_reason: Mapped[str | None]

    # The `ForecastContent` as JSON. It is last, so that SQLite reads the rest without passing it.
    document: Mapped[str]


class OutletRow(Table):
    """A model's name, as the address of its forecasts. Whatever changes their states locks it."""

    __tablename__ = "outlets"

    model: Mapped[str] = mapped_column(primary_key=True)
    public: Mapped[bool] = mapped_column(default=False)
    changes: Mapped[int] = mapped_column(default=0)  # counts all that calls for new live scores
    scored_mark: Mapped[int] = mapped_column(default=0)  # see `start_due_scoring`
