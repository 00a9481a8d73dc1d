"""Write and read a model's hindcast, which may have a million rows."""

from io import BytesIO

import pandas as pd
import pyarrow.json
from pydantic_core import to_json
from sqlalchemy import ColumnElement, Connection, Text, cast, func, select
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.models.schemas import HINDCAST_COLUMNS
from app.models.tables import HindcastRow

_ROWS_AT_ONCE = 10_000
_NAMES = [column.name for column in HINDCAST_COLUMNS]


def add_hindcast(session: Session, model_id: str, hindcast: pd.DataFrame) -> None:
    for first in range(0, len(hindcast), _ROWS_AT_ONCE):
        part = hindcast.iloc[first : first + _ROWS_AT_ONCE]
        columns = {
            "model_id": [model_id] * len(part),
            "row": range(first, first + len(part)),
            **{name: _plain(part[name]) for name in _NAMES},
            "extras": _as_json(part.drop(columns=_NAMES)),
        }
        _insert(session.connection(), list(columns), list(zip(*columns.values(), strict=True)))


def _insert(connection: Connection, names: list[str], rows: list[tuple[object, ...]]) -> None:
    """Straight to the driver, since binding each value would cost far more than storing it."""
    table = f"hindcasts ({', '.join(map(connection.dialect.identifier_preparer.quote, names))})"
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(names))
        connection.exec_driver_sql(f"INSERT INTO {table} VALUES ({marks})", rows)
        return
    driver = connection.dialect.loaded_dbapi
    try:
        with connection.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except (driver.OperationalError, driver.InternalError) as error:
        raise OperationalError(None, None, error) from error  # which tells a worker to try again


def _plain(column: pd.Series) -> list[object]:
    """Numbers, or text. Both databases take a date as ISO text."""
    if column.dtype.kind in "fi":
        return list(column.tolist())
    codes, labels = pd.factorize(column)
    return list(labels.map(str).to_numpy(object)[codes].tolist())


def _as_json(extras: pd.DataFrame) -> list[str | None]:
    if not (names := extras.columns.tolist()):
        return [None] * len(extras)
    return [
        to_json(dict(zip(names, row, strict=True)), inf_nan_mode="null").decode()
        for row in extras.to_numpy(float).tolist()
    ]


def _of(model_id: str, location: str | None) -> list[ColumnElement[bool]]:
    at = [] if location is None else [HindcastRow.location == location]
    return [HindcastRow.model_id == model_id, *at]


def count_hindcast(session: Session, model_id: str, location: str | None) -> int:
    return session.scalar(select(func.count()).where(*_of(model_id, location))) or 0


def read_hindcast(
    session: Session, model_id: str, location: str | None = None, page: slice = slice(None)
) -> pd.DataFrame:
    query = (
        select(*HINDCAST_COLUMNS, cast(HindcastRow.extras, Text))
        .where(*_of(model_id, location))
        .order_by(HindcastRow.row)
        .slice(page.start, page.stop)
    )
    rows = session.connection().execute(query.execution_options(yield_per=_ROWS_AT_ONCE))
    parts = [_as_table(list(map(tuple, part))) for part in rows.partitions()]
    return pd.concat(parts or [_as_table([])], ignore_index=True)


def _as_table(rows: list[tuple[object, ...]]) -> pd.DataFrame:
    table = pd.DataFrame.from_records(rows, columns=[*_NAMES, "extras"])
    if not (lines := "\n".join(table.pop("extras").dropna())):
        return table
    return table.join(pyarrow.json.read_json(BytesIO(lines.encode())).to_pandas().astype(float))
