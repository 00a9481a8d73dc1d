from datetime import datetime

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Table, now


class ChunkRow(Table):
    __tablename__ = "chunks"

    digest: Mapped[str] = mapped_column(primary_key=True)  # SHA-256 of the uncompressed bytes
    data: Mapped[bytes]  # one Zstandard frame


class HoldRow(Table):
    """A chunk stays while something holds it: a job, dataset, version, model or forecast."""

    __tablename__ = "chunk_holds"

    owner: Mapped[str] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(ForeignKey("chunks.digest"), primary_key=True, index=True)
    created_at: Mapped[datetime] = mapped_column(default=now)
