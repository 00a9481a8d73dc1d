"""Load a backup into an empty store, in one transaction: all of it, or nothing."""

from pathlib import Path
from zipfile import ZipFile

import pyarrow as pa
import sqlalchemy as sa
from alembic import command
from sqlalchemy.schema import AddConstraint, DropConstraint

from app.backups import layout
from app.backups.archive import Manifest, member_of, verify
from app.database import Database
from app.errors import ConflictError
from app.schema import alembic_config
from headwater.errors import InputError


def restore(database: Database, path: Path) -> Manifest:
    """The rows go into the tables of their own day, which are then migrated like any others."""
    manifest = verify(path)
    if (names := layout.table_names(manifest.revision)) != sorted(manifest.tables):
        raise InputError(f"{path.name} does not hold the tables of its own revision.")
    with database.write() as session, ZipFile(path) as archive:
        connection = session.connection()
        if layout.revision_of(connection) not in (None, manifest.revision):
            raise ConflictError("The store is of another version. Restore into a new one.")
        command.upgrade(alembic_config(connection), manifest.revision)
        tables = layout.reflect(connection, names)
        for table in tables:
            if connection.scalar(sa.select(sa.exists().select_from(table))):
                raise ConflictError(
                    f"The store is not empty: it has {table.name}. Restore into a new one."
                )
        links = _suspend_foreign_keys(connection, tables)
        for table in tables:
            _load(connection, archive, table)
        for link in links:
            connection.execute(AddConstraint(link))
        command.upgrade(alembic_config(connection), "head")
        if connection.dialect.name == "postgresql":  # or its first queries are planned blind
            connection.exec_driver_sql("ANALYZE")
    return manifest


def _suspend_foreign_keys(
    connection: sa.Connection, tables: list[sa.Table]
) -> list[sa.ForeignKeyConstraint]:
    """A row may refer to a later one. Returns the keys that must be put back afterwards."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")  # until the commit
        return []
    links = [link for table in tables for link in table.foreign_key_constraints]
    for link in links:
        connection.execute(DropConstraint(link))
    return links


def _load(connection: sa.Connection, archive: ZipFile, table: sa.Table) -> None:
    # An untyped column takes JSON's text as it is, without encoding it again.
    columns = [
        sa.column(each.name, None if layout.holds_json(each) else each.type) for each in table.c
    ]
    insert = sa.insert(sa.table(table.name, *columns))
    with archive.open(member_of(table.name)) as member:
        for batch in pa.ipc.open_stream(member):
            connection.execute(insert, batch.to_pylist())
    counter = table.autoincrement_column
    if counter is not None and connection.dialect.name == "postgresql":
        sequence = sa.func.pg_get_serial_sequence(table.name, counter.name)
        connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(counter))))
