from typing import Any

from sqlalchemy.orm import Mapped

from app.named import NamedRow


class AnalysisRow(NamedRow):
    __tablename__ = "analyses"

    summary: Mapped[dict[str, Any]]
    arrays: Mapped[str]  # the `Analysis`, as a chunk

    @classmethod
    def kind(cls) -> str:
        return "analysis"
