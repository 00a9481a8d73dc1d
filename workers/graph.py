"""Build a graph from climate simulations."""

from typing import Any

from sqlalchemy.orm import Session

from app.chunks import store
from app.graphs.schemas import BuildGraph
from app.graphs.tables import GraphRow
from app.models.queries import open_pinned
from headwater.packing import pack
from headwater.studies.graphs import GraphBuilder, summarise
from workers.kind import JobKind, Save


class GraphJob(JobKind):
    def finish(self, results: list[Any]) -> Save:
        request = BuildGraph.model_validate(self.raw_request)
        graph = GraphBuilder(request.spec, open_pinned(self.database, request.datasets)).build()
        summary, arrays = summarise(graph).model_dump(), store.Chunk(pack(graph))

        def save(session: Session) -> str:
            store.put(session, request.id, [arrays])
            row = GraphRow(**self.raw_request, summary=summary, arrays=arrays.digest)
            return row.add_as_next_version(session)

        return save
