"""Open graphs, and tie specs to them."""

from threading import Lock
from typing import Any

from cachetools import LRUCache, cached
from sqlalchemy.orm import Session

from app.chunks import store
from app.database import Database
from app.graphs.tables import GraphRow
from headwater.cases.climate_graph import ClimateGraph
from headwater.packing import unpack
from headwater.spec.model import ModelSpec


@cached(LRUCache(2), lock=Lock())
def open_graph(database: Database, graph_id: str) -> ClimateGraph:
    with database.read() as session:
        digest = GraphRow.find(session, graph_id).arrays
    graph: ClimateGraph = unpack(store.get(database, digest))
    return graph


def pin_graphs(session: Session, spec: ModelSpec) -> ModelSpec:
    """The spec with ids for its graphs' names, so that a later version cannot change the model."""
    ids = {
        name: GraphRow.find(session, name, "method.graph").id for name in spec.method.graph_names()
    }

    def pinned(part: Any) -> Any:
        if isinstance(part, list):
            return [pinned(item) for item in part]
        if isinstance(part, dict):
            return {
                key: ids.get(value) if key == "graph" else pinned(value)
                for key, value in part.items()
            }
        return part

    return ModelSpec.model_validate(pinned(spec.model_dump())) if ids else spec
