from typing import Any

from sqlalchemy.orm import Mapped

from app.named import NamedRow


class GraphRow(NamedRow):
    __tablename__ = "graphs"

    summary: Mapped[dict[str, Any]]
    arrays: Mapped[str]  # the `ClimateGraph`, as a chunk
