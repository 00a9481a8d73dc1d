from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.named import NamedRow


class BootstrapRow(NamedRow):
    __tablename__ = "bootstraps"

    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), index=True)
    summary: Mapped[dict[str, Any]]
    coefficients: Mapped[str]  # a chunk
