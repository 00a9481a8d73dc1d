from datetime import date
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Table
from app.named import NamedRow


class ModelRow(NamedRow):
    __tablename__ = "models"

    forecast_spec: Mapped[dict[str, Any]]  # see `Pipeline.settled_spec`
    skill_summary: Mapped[dict[str, Any]]
    skill: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    settings: Mapped[list[Any]] = mapped_column(deferred=True)
    warnings: Mapped[list[Any]]
    diagnostics: Mapped[list[Any]]
    coefficients: Mapped[str]  # a chunk
    headwater_version: Mapped[str]


class FitRow(Table):
    __tablename__ = "fits"

    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)  # see `fit_key`
    digest: Mapped[str]  # a chunk


class HindcastRow(Table):
    __tablename__ = "hindcasts"

    model_id: Mapped[str] = mapped_column(ForeignKey("models.id"), primary_key=True)
    row: Mapped[int] = mapped_column(primary_key=True)
    issue_date: Mapped[date]
    target_start: Mapped[date]
    target_end: Mapped[date]
    water_year: Mapped[int]
    year: Mapped[int]  # the one that it is scored in
    issue: Mapped[str]
    location: Mapped[str]
    observed: Mapped[float]
    mean: Mapped[float]
    exceedance_90: Mapped[float]
    exceedance_70: Mapped[float]
    exceedance_50: Mapped[float]
    exceedance_30: Mapped[float]
    exceedance_10: Mapped[float]
    below: Mapped[float]
    near: Mapped[float]
    above: Mapped[float]
    lower_edge: Mapped[float]
    upper_edge: Mapped[float]
    climatology_mean: Mapped[float]
    climatology_median: Mapped[float]
    climatology_size: Mapped[float]  # how many past values it has
    crps: Mapped[float]
    climatology_crps: Mapped[float]
    rps: Mapped[float]
    climatology_rps: Mapped[float]
    covered80: Mapped[float]
    extras: Mapped[dict[str, Any] | None]  # the columns of an event, quantiles and baselines
