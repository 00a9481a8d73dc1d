"""Issue a forecast that is too much work for the API."""

from typing import Any

from sqlalchemy.orm import Session

from app.forecasts.issuing import Prepared
from app.forecasts.schemas import Issue
from workers.kind import JobKind, Save


class ForecastJob(JobKind):
    def finish(self, results: list[Any]) -> Save:
        prepared = Prepared(self.database, Issue.model_validate(self.raw_request))
        fit = prepared.stored_fit() or prepared.new_fit()
        save_forecast = prepared.issue(fit)

        def save(session: Session) -> str:
            prepared.keep_fit(session, fit)
            save_forecast(session)
            return f"/v1/forecasts/{prepared.id}"

        return save
