from datetime import datetime
from typing import Any

from sqlalchemy.orm import Mapped, mapped_column

from app.database import Table, now


class AuditRow(Table):
    """Triggers, made by the migration, refuse to update or delete these."""

    __tablename__ = "audit_log"

    id: Mapped[str] = mapped_column(primary_key=True)
    at: Mapped[datetime] = mapped_column(default=now)
    author: Mapped[str]
    key_id: Mapped[str | None]
    action: Mapped[str]
    model: Mapped[str] = mapped_column(index=True)  # its name
    subject: Mapped[str] = mapped_column(index=True)
    reason: Mapped[str | None]
    details: Mapped[dict[str, Any]]
