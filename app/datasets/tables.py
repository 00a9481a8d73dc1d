from datetime import date, datetime
from typing import Any

from sqlalchemy import ForeignKey, ForeignKeyConstraint, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Table, now


class DatasetRow(Table):
    """Locked by whatever adds or deletes a version. It outlives the versions, so that a name and a
    number never come to mean other data."""

    __tablename__ = "datasets"

    name: Mapped[str] = mapped_column(primary_key=True)
    last_version: Mapped[int]


class VersionRow(Table):
    """One immutable version."""

    __tablename__ = "dataset_versions"
    __table_args__ = (UniqueConstraint("name", "version"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(ForeignKey("datasets.name"))
    version: Mapped[int]
    digest: Mapped[str]  # of the manifest's chunk, and so of the whole content
    contents: Mapped[dict[str, Any]] = mapped_column(deferred=True)  # a `Contents`
    survey: Mapped[str]  # a chunk: the `Survey` behind the contents
    standing: Mapped[dict[str, Any]] = mapped_column(deferred=True)  # a `Standing`
    originals: Mapped[list[Any]] = mapped_column(deferred=True)  # its `Original`s
    created_at: Mapped[datetime] = mapped_column(default=now)


class UseRow(Table):
    """Something that read a version, and so keeps it from being deleted."""

    __tablename__ = "dataset_uses"
    __table_args__ = (
        ForeignKeyConstraint(
            ["dataset", "version"], ["dataset_versions.name", "dataset_versions.version"]
        ),
        Index(None, "dataset", "version"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)  # of the model, forecast or other user
    dataset: Mapped[str] = mapped_column(primary_key=True)
    version: Mapped[int]
    kind: Mapped[str]
    name: Mapped[str]
    as_of: Mapped[date | None]  # it read only what was published by this day


class FeedRow(Table):
    """A dataset's source, and where its last refresh left off."""

    __tablename__ = "dataset_feeds"

    name: Mapped[str] = mapped_column(ForeignKey("datasets.name"), primary_key=True)
    spec: Mapped[dict[str, Any]]  # a `Feed`
    digest: Mapped[str]  # of the version that the validators go with
    validators: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    checked_at: Mapped[datetime]


class PreviewRow(Table):
    """The answer of a dry run, kept for a day."""

    __tablename__ = "dataset_previews"

    job_id: Mapped[str] = mapped_column(primary_key=True)
    document: Mapped[dict[str, Any]]
    created_at: Mapped[datetime] = mapped_column(default=now)
