from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Table


class SimulationRow(Table):
    """The versions of a dataset that one simulation made, as its weather grew or was revised."""

    __tablename__ = "simulations"

    name: Mapped[str] = mapped_column(ForeignKey("datasets.name"), primary_key=True)
    first_version: Mapped[int] = mapped_column(primary_key=True)
    last_version: Mapped[int]
    weather: Mapped[str] = mapped_column(index=True)  # the dataset that it follows
    request: Mapped[dict[str, Any]]  # the `Derive` that made the last version
