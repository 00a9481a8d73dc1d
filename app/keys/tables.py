from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from app.database import Table, now


class KeyRow(Table):
    __tablename__ = "keys"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    role: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)  # SHA-256; the secret itself is never kept
    created_at: Mapped[datetime] = mapped_column(default=now)
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]


class SignInRow(Table):
    """A browser that was shown a key, and acts as that key for a while."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)  # of its cookie, which is never kept
    key_id: Mapped[str]
    expires_at: Mapped[datetime] = mapped_column(index=True)


class RepeatRow(Table):
    """What a POST with an Idempotency-Key made, so that a repeat of it makes nothing more."""

    __tablename__ = "idempotency"

    key_id: Mapped[str] = mapped_column(primary_key=True)
    token: Mapped[str] = mapped_column(primary_key=True)
    request_digest: Mapped[str]
    made: Mapped[str]  # the id of the job, forecast or key
    created_at: Mapped[datetime] = mapped_column(default=now, index=True)
