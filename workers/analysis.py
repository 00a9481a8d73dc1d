"""Analyse a response to ENSO: one part for each batch of bootstrap samples."""

from functools import cached_property
from typing import Any

from sqlalchemy.orm import Session

from app.analyses.schemas import Analyse
from app.analyses.tables import AnalysisRow
from app.chunks import store
from app.models.queries import open_pinned
from headwater.enso.analyser import Analyser, Part
from headwater.packing import pack
from workers.kind import JobKind, Save


class AnalysisJob(JobKind):
    @cached_property
    def analyser(self) -> Analyser:
        request = Analyse.model_validate(self.raw_request)
        return Analyser(request.spec, open_pinned(self.database, request.datasets))

    def plan(self) -> list[dict[str, Any]]:
        return [part._asdict() for part in self.analyser.parts()]

    def work(self, payload: dict[str, Any]) -> Any:
        return self.analyser.run(Part(**payload))

    def finish(self, results: list[Any]) -> Save:
        analysis = self.analyser.finish(results)
        summary, arrays = analysis.summary.model_dump(mode="json"), store.Chunk(pack(analysis))

        def save(session: Session) -> str:
            store.put(session, self.raw_request["id"], [arrays])
            row = AnalysisRow(**self.raw_request, summary=summary, arrays=arrays.digest)
            return row.add_as_next_version(session)

        return save
