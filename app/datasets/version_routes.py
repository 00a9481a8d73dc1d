"""Compare versions, see what uses them, and delete them."""

from threading import Lock
from typing import Annotated

from cachetools import LRUCache, cached
from fastapi import APIRouter, Depends, Path, Query
from sqlalchemy import Select

from app.database import Database
from app.datasets import queries, removal, uses
from app.datasets.parameters import Version
from app.datasets.schemas import Collected, Use, VersionDifference
from app.datasets.storage import equal_periods, open_dataset, read_manifest
from app.datasets.tables import UseRow, VersionRow
from app.forecasts.visibility import Viewing, use_visible_to
from app.http.access import ADMIN, FORECASTER
from app.http.context import Context, IdPath
from app.http.paging import Page, Paging
from app.http.problems import documented
from headwater.data.difference import Difference, difference
from headwater.errors import InputError

router = APIRouter()


def _two_versions(
    name: IdPath,
    service: Context,
    old: Annotated[
        int | None, Query(ge=1, le=10**9, description="Left out, the one before `new`.")
    ] = None,
    new: Version = None,
) -> tuple[VersionRow, VersionRow]:
    with service.database.read() as session:
        later = queries.find_version(session, name, new)
        before = queries.versions_of(name).where(VersionRow.version < later.version).limit(1)
        earlier = queries.find_version(session, name, old) if old else session.scalar(before)
    if earlier is None:
        raise InputError(f"No version of {name!r} comes before {later.version}.", field="old")
    return earlier, later


TwoVersions = Annotated[tuple[VersionRow, VersionRow], Depends(_two_versions)]


@cached(LRUCache(32), lock=Lock())
def _compare(database: Database, old: str, new: str) -> Difference:
    before, after = read_manifest(database, old), read_manifest(database, new)
    found = difference(
        open_dataset(database, old), open_dataset(database, new), equal_periods(before, after)
    )
    if before.outlines != after.outlines:
        found.settings.append("the outlines")
        found.identical = False
    return found


def touched_between(database: Database, old: VersionRow, new: VersionRow) -> Select[UseRow]:
    changes = _compare(database, old.digest, new.digest)
    return uses.touched_by(new, open_dataset(database, new.digest), changes)


@router.get("/datasets/{name}/difference")
def get_difference(versions: TwoVersions, service: Context) -> VersionDifference:
    """The values that were added, revised and removed between two versions."""
    old, new = versions
    found = _compare(service.database, old.digest, new.digest)
    return VersionDifference(**dict(found), old_version=old.version, new_version=new.version)


@router.get("/datasets/{name}/touched")
def list_touched(
    versions: TwoVersions, service: Context, paging: Paging, viewer: Viewing
) -> Page[Use]:
    """The models and forecasts, made before `new`, that the difference could change."""
    touched = touched_between(service.database, *versions).where(use_visible_to(viewer))
    with service.database.read() as session:
        return paging.of_rows(session, touched, uses.show)


@router.get("/datasets/{name}/uses")
def list_uses(
    name: IdPath,
    service: Context,
    paging: Paging,
    viewer: Viewing,
    version: Annotated[int | None, Query(ge=1, le=10**9, description="Left out, any.")] = None,
) -> Page[Use]:
    """The models and forecasts that have read the dataset."""
    with service.database.read() as session:
        queries.find_version(session, name, version)
        found = uses.uses_of(name, version).where(use_visible_to(viewer))
        return paging.of_rows(session, found, uses.show)


@router.delete(
    "/datasets/{name}/versions/{version}",
    status_code=204,
    dependencies=[FORECASTER],
    responses=documented(409),
)
def delete_version(
    name: IdPath, version: Annotated[int, Path(ge=1, le=10**9)], service: Context
) -> None:
    """Delete a version that nothing uses. Its number is never given out again."""
    with service.database.write() as session:
        removal.delete_versions(session, name, version)


@router.delete("/datasets/{name}", status_code=204, dependencies=[ADMIN], responses=documented(409))
def delete_dataset(name: IdPath, service: Context) -> None:
    """Delete every version, or none if any is in use."""
    with service.database.write() as session:
        removal.delete_versions(session, name, None)


@router.post("/chunks/collect", dependencies=[ADMIN])
def collect_chunks(service: Context) -> Collected:
    """Free the storage that only deleted versions needed."""
    return removal.collect(service.database)
