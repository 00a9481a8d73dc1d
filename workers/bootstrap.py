"""Resample a model: one part for each batch of replicates."""

from functools import cached_property
from typing import Any

from sqlalchemy.orm import Session

from app.bootstraps.schemas import Resample
from app.bootstraps.tables import BootstrapRow
from app.chunks import store
from app.models import queries as models
from app.models.tables import ModelRow
from headwater.pipeline import Fit, Pipeline
from headwater.studies.bootstrap import Bootstrap
from workers.kind import JobKind, Save


class BootstrapJob(JobKind):
    @cached_property
    def request(self) -> Resample:
        return Resample.model_validate(self.raw_request)

    @cached_property
    def pipeline(self) -> Pipeline:
        with self.database.read() as session:
            return models.reopen(self.database, ModelRow.find(session, self.request.model_id))

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.request.spec, self.pipeline)

    def _fit(self) -> Fit:
        """A fit is the same whoever makes it, so it is added to the model's at once."""
        request, split = self.request, self.bootstrap.split
        key = models.fit_key(self.pipeline, request.datasets, split)
        if (fit := models.find_fit(self.database, request.model_id, key)) is None:
            fit = self.pipeline.fit(split)
            with self.database.write() as session:
                models.add_fit(session, request.model_id, key, fit)
        return fit

    def plan(self) -> list[dict[str, Any]]:
        self._fit()
        return [{"first": part.start, "stop": part.stop} for part in self.bootstrap.parts()]

    def work(self, payload: dict[str, Any]) -> Any:
        return self.bootstrap.run(self._fit(), range(payload["first"], payload["stop"]))

    def finish(self, results: list[Any]) -> Save:
        summary, table = self.bootstrap.summarise(self._fit(), results)
        coefficients = models.table_chunk(table)

        def save(session: Session) -> str:
            store.put(session, self.request.id, [coefficients])
            row = BootstrapRow(
                **self.raw_request, summary=summary.model_dump(), coefficients=coefficients.digest
            )
            return row.add_as_next_version(session)

        return save
