from typing import Any

from sqlalchemy.orm import Mapped

from app.named import NamedRow


class SelectionRow(NamedRow):
    """Its spec is the `Contest`."""

    __tablename__ = "selections"

    leaderboard: Mapped[dict[str, Any]]
