"""What has read each version, and which of those a revision touches."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import numpy as np
from sqlalchemy import ColumnElement, Select, and_, false, or_, select
from sqlalchemy.orm import Session

from app.datasets.schemas import Pin, Use
from app.datasets.tables import UseRow, VersionRow
from app.errors import ConflictError
from app.jobs.tables import ACTIVE, JobRow
from headwater.data.dataset import Dataset
from headwater.data.difference import Difference


def record_use(
    session: Session,
    kind: str,
    id: str,
    name: str,
    pins: Mapping[str, Pin],
    as_of: date | None = None,
) -> None:
    """Call this in the transaction that stores anything made from dataset versions.

    ``as_of`` is for what read only the values published by some day. An active job needs no call:
    its request's `datasets` count as in use.
    """
    for dataset, pin in sorted(pins.items()):
        version = select(VersionRow.id).filter_by(name=dataset, version=pin.version)
        if not session.scalar(version.with_for_update(read=True, key_share=True)):
            raise ConflictError(f"Version {pin.version} of {dataset!r} was deleted meanwhile.")
        session.add(
            UseRow(id=id, dataset=dataset, version=pin.version, kind=kind, name=name, as_of=as_of)
        )


def uses_of(dataset: str, version: int | None = None) -> Select[UseRow]:
    query = select(UseRow).filter_by(dataset=dataset).order_by(UseRow.kind.desc(), UseRow.id.desc())
    return query.filter_by(version=version) if version else query


def show(row: UseRow) -> Use:
    return Use.model_validate(row, from_attributes=True)


def jobs_using(session: Session, dataset: str, version: int | None = None) -> list[Use]:
    pinned = JobRow.request["datasets"][dataset]["version"].as_integer()
    jobs = select(JobRow.id, JobRow.subject, pinned).where(
        JobRow.status.in_(ACTIVE), pinned == version if version else pinned.is_not(None)
    )
    return [
        Use(kind="job", id=id, name=subject, version=number)
        for id, subject, number in session.execute(jobs)
    ]


def touched_by(new: VersionRow, dataset: Dataset, changes: Difference) -> Select[UseRow]:
    """The users of earlier versions that could have read something that ``changes`` reports.

    ``dataset`` is the new version. It goes by dates alone, so it may list too many, never too few.
    """
    earlier = uses_of(new.name).where(UseRow.version < new.version)
    if changes.settings:
        return earlier
    days = [
        tally.first
        for variable in changes.variables
        for tally in (variable.added, variable.revised, variable.removed)
        if tally.first
    ]
    if not days:
        return earlier.where(false())
    # A model is touched only by changes within its own record. A longer record is no revision.
    reaching = select(VersionRow.version).where(
        VersionRow.name == new.name,
        VersionRow.contents["span"]["end"].as_string() >= min(days).isoformat(),
    )
    touched: ColumnElement[bool] = UseRow.version.in_(reaching)
    if dataset.leads or not dataset.members:  # a climate simulation is available on any day
        period = replace(dataset.periods, start=np.array([min(days)], "M8[D]"))
        published = dataset.published(period.span.end)
        touched = or_(and_(UseRow.as_of.is_(None), touched), UseRow.as_of >= published)
    return earlier.where(touched)
