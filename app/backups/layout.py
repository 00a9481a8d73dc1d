"""The tables as they were at a revision, so that a backup outlives the code that wrote it."""

from datetime import date, datetime
from typing import Any

import pyarrow as pa
from alembic import command
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import JSON, Column, Connection, MetaData, Table, create_engine, inspect

from app.errors import ConflictError
from app.schema import alembic_config

_ARROW_TYPES = {
    str: pa.large_string(),
    bytes: pa.large_binary(),
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    date: pa.date32(),
    datetime: pa.timestamp("us"),
}


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def table_names(revision: str) -> list[str]:
    """Found by migrating a scratch database, since a real one may hold others' tables too."""
    with create_engine("sqlite://").begin() as scratch:
        config = alembic_config(scratch)
        known = {each.revision for each in ScriptDirectory.from_config(config).walk_revisions()}
        if revision not in known:
            raise ConflictError(f"Revision {revision} of the tables is from a newer Headwater.")
        command.upgrade(config, revision)
        return sorted(set(inspect(scratch).get_table_names()) - {"alembic_version"})


def reflect(connection: Connection, names: list[str]) -> list[Table]:
    (found := MetaData()).reflect(connection, only=names)
    return [found.tables[name] for name in names]


def holds_json(column: Column[Any]) -> bool:
    """JSON travels as its text, which keeps it exactly."""
    return isinstance(column.type, JSON)


def arrow_schema(table: Table) -> pa.Schema:
    return pa.schema(
        (column.name, _ARROW_TYPES[str if holds_json(column) else column.type.python_type])
        for column in table.columns
    )
