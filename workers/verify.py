"""Score a model's forecasts whose observations are new or revised."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from pydantic_core import to_jsonable_python
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.audit import log
from app.database import now
from app.forecasts import queries as forecasts
from app.forecasts.tables import ForecastRow
from app.land.versions import pin_current
from app.models.queries import open_pipeline
from app.models.tables import ModelRow
from app.named import pins_of
from app.verification.due import Verify
from app.verification.tables import OutsideRow, ScoreRow
from headwater.operations.record import labels_of
from headwater.operations.scoring import observations, score_forecast, score_quantiles
from headwater.spec.model import ModelSpec
from headwater.spec.timing import Case
from workers.kind import JobKind, Save


@dataclass(frozen=True)
class _Candidate:
    id: str
    model_id: str
    issue_date: date
    outside: dict[str, list[float]] | None = None


class VerifyJob(JobKind):
    def finish(self, results: list[Any]) -> Save:
        name = Verify.model_validate(self.raw_request).model
        with self.database.read() as session:
            candidates = sorted(_candidates(session, name), key=lambda each: each.model_id)
            held = select(ScoreRow.id, ScoreRow.observations).where(ScoreRow.model == name)
            digests = {row.id: row.observations for row in session.execute(held)}
        scored = [
            row
            for model_id, group in groupby(candidates, lambda each: each.model_id)
            for row in self._score_changed(name, model_id, list(group), digests)
        ]

        def save(session: Session) -> str:
            for row in scored:
                if row.id not in digests:
                    session.add(row)
                elif before := session.get(ScoreRow, row.id):
                    _replace(session, before, row)
            return f"/v1/models/{name}/verification"

        return save

    def _score_changed(
        self, name: str, model_id: str, candidates: list[_Candidate], digests: dict[str, str]
    ) -> Iterator[ScoreRow]:
        with self.database.read() as session:
            model = ModelRow.find(session, model_id)
            spec = ModelSpec.model_validate(model.forecast_spec)
            newest = {spec.target.dataset: pin_current(session, model)[spec.target.dataset]}
        pipeline = open_pipeline(self.database, spec, pins_of(model.datasets) | newest)

        @cache
        def observed_for(day: date) -> tuple[Case, pd.Series, str]:
            observed = observations(pipeline, case := spec.timing.case_on(day))
            content = repr(observed.index.tolist()).encode() + observed.to_numpy().tobytes()
            return case, observed, hashlib.sha256(content).hexdigest()

        for each in candidates:
            case, observed, digest = observed_for(each.issue_date)
            if digests.get(each.id) == digest or (observed.empty and each.id not in digests):
                continue
            if each.outside:
                quantiles = np.array([*each.outside.values()])
                table, raw = score_quantiles([*each.outside], quantiles, observed), None
            else:
                table, raw = self._score_own(each.id, observed)
            yield ScoreRow(
                id=each.id,
                model=name,
                model_id=model_id,
                observations=digest,
                dataset_version=newest[spec.target.dataset].version,
                revisions=0,
                scored_at=now(),
                labels=to_jsonable_python(labels_of(spec.timing, case, each.issue_date)),
                columns=_as_lists(table),
                raw_columns=None if raw is None else _as_lists(raw),
            )

    def _score_own(self, id: str, observed: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """The forecast's scores, and those of the raw one behind it."""
        with self.database.read() as session:
            row = forecasts.find_forecast(session, id, "forecaster")
        forecast = forecasts.show(row)
        table = score_forecast(forecast, forecasts.read_issued(self.database, row), observed)
        return table, self._score_own(forecast.raw.id, observed)[0] if forecast.raw else None


def _candidates(session: Session, model: str) -> list[_Candidate]:
    own = select(ForecastRow.id, ForecastRow.model_id, ForecastRow.issue_date).where(
        ForecastRow.model == model, ForecastRow.published_at.is_not(None)
    )
    outside = select(
        OutsideRow.id, OutsideRow.model_id, OutsideRow.issue_date, OutsideRow.quantiles
    ).where(OutsideRow.model == model)
    return [_Candidate(*row) for query in (own, outside) for row in session.execute(query)]


def _as_lists(table: pd.DataFrame) -> dict[str, Any]:
    return {
        str(name): [None if value != value else value for value in column.tolist()]
        for name, column in table.items()
    }


def _replace(session: Session, before: ScoreRow, after: ScoreRow) -> None:
    """The audit log keeps what was observed before. A late report is no revision."""
    old, new = (
        dict(zip(row.columns["location"], row.columns["observed"], strict=True))
        for row in (before, after)
    )
    revised = {
        place: [value, new.get(place)] for place, value in old.items() if new.get(place) != value
    }
    after.revisions = before.revisions + bool(revised)
    session.merge(after)
    if revised:
        log.record(
            session, log.SERVICE, "forecast.rescored", after.model, after.id,
            dataset_version=after.dataset_version, observed=revised,
        )  # fmt: skip
