"""What models, graphs, selections and bootstraps share: an id, and versions under a name."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Self

from pydantic import ConfigDict
from sqlalchemy import Select, UniqueConstraint, func, select
from sqlalchemy.orm import Mapped, Session, declared_attr, mapped_column

from app.database import Table, now
from app.datasets.schemas import Pin
from app.datasets.uses import record_use
from app.errors import NotFoundError
from headwater.errors import InputError
from headwater.results import Result
from headwater.spec.base import Name, Spec


def pins_of(stored: Mapping[str, Any]) -> dict[str, Pin]:
    return {name: Pin(**pin) for name, pin in stored.items()}


class NamedRow(Table):
    __abstract__ = True

    id: Mapped[str] = mapped_column(primary_key=True, sort_order=-1)
    name: Mapped[str] = mapped_column(sort_order=-1)
    version: Mapped[int] = mapped_column(sort_order=-1)
    spec: Mapped[dict[str, Any]]  # with every default written out, so that none can drift
    datasets: Mapped[dict[str, Any]]  # a `Pin` for each dataset that it read
    created_at: Mapped[datetime] = mapped_column(default=now)

    @declared_attr.directive
    def __table_args__(cls) -> tuple[UniqueConstraint]:
        return (UniqueConstraint("name", "version"),)

    @classmethod
    def kind(cls) -> str:
        return str(cls.__tablename__).removesuffix("s")

    @classmethod
    def newest_first(cls, name: str | None = None) -> Select[Self]:
        if name is None:
            return select(cls).order_by(cls.id.desc())
        return select(cls).filter_by(name=name).order_by(cls.version.desc())

    @classmethod
    def find(cls, session: Session, id_or_name: str, field: str | None = None) -> Self:
        """A name means its newest version. ``field`` is where a request's body named it."""
        if row := session.get(cls, id_or_name) or session.scalar(
            cls.newest_first(id_or_name).limit(1)
        ):
            return row
        message = f"There is no {cls.kind()} {id_or_name!r}."
        raise (
            InputError(message, field=field, found=id_or_name) if field else NotFoundError(message)
        )

    def add_as_next_version(self, session: Session) -> str:
        """Returns its address. Jobs with one subject run in turn, so no two race for a number."""
        table = type(self)
        self.version = (
            session.scalar(select(func.max(table.version)).where(table.name == self.name)) or 0
        ) + 1
        session.add(self)
        session.flush()
        record_use(session, self.kind(), self.id, self.name, pins_of(self.datasets))
        return f"/v1/{self.__tablename__}/{self.id}"


class NameOption(Spec):
    name: Name | None = None
    """Using a name again makes its next version. Left out, the new id."""

    def others(self) -> dict[str, Any]:
        return {key: value for key, value in self if key != "name"}


class Named(Result):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    version: int
    created_at: datetime
