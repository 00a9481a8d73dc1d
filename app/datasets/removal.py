"""Delete versions, and free the chunks that only they needed."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.chunks import store
from app.database import Database
from app.datasets import queries, uses
from app.datasets.schemas import Collected
from app.datasets.storage import read_manifest
from app.datasets.tables import DatasetRow, FeedRow, VersionRow
from app.errors import ConflictError
from app.land.following import follow_weather
from headwater.errors import some

_CHUNKS_A_TRANSACTION = 100


def delete_versions(session: Session, name: str, version: int | None) -> None:
    """One version or, with None, all. Their blocks stay until `collect`."""
    queries.lock_dataset(session, name)
    queries.find_version(session, name, version)
    chosen = queries.versions_of(name)
    rows = session.scalars(
        (chosen.filter_by(version=version) if version else chosen).with_for_update()
    ).all()
    users = [
        *uses.jobs_using(session, name, version),
        *map(uses.show, session.scalars(uses.uses_of(name, version).limit(6))),
    ]
    if users:
        what = f"Version {version} of {name!r}" if version else f"The dataset {name!r}"
        raise ConflictError(
            f"{what} is in use, by: {some((f'{use.name} ({use.id})' for use in users), 5)}."
        )
    for row in rows:
        store.release(session, row.id)
        session.delete(row)
    if queries.newest_version(session, name) is None:
        session.execute(delete(FeedRow).filter_by(name=name))
    follow_weather(session, name)


def collect(database: Database) -> Collected:
    """Free every block that no version lists. It is safe beside uploads and deletions."""
    with database.read() as session:
        names = session.scalars(select(DatasetRow.name)).all()
    sizes = [size for name in names for size in _collect(database, name)]
    return Collected(chunks=len(sizes), bytes=sum(sizes))


def _collect(database: Database, name: str) -> list[int]:
    owner = queries.chunk_owner(name)
    with database.read() as session:
        # In this order, so that a version added meanwhile is noticed below.
        last_version = session.get_one(DatasetRow, name).last_version
        unused = store.held_by(session, owner)
        manifests = session.scalars(select(VersionRow.digest).filter_by(name=name)).all()
    for digest in manifests:
        manifest = read_manifest(database, digest)
        blocks = (block for variable in manifest.variables.values() for block in variable.blocks)
        unused -= {digest, manifest.outlines, *blocks}
    doomed, sizes = sorted(unused), []
    for first in range(0, len(doomed), _CHUNKS_A_TRANSACTION):
        with database.write() as session:
            if queries.lock_dataset(session, name).last_version != last_version:
                break  # the new version may list some of them; the next collection will see
            sizes += store.drop_holds(session, owner, doomed[first : first + _CHUNKS_A_TRANSACTION])
    return sizes
