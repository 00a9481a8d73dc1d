"""Open a stored analysis."""

from threading import Lock

from cachetools import LRUCache, cached

from app.analyses.tables import AnalysisRow
from app.chunks import store
from app.database import Database
from headwater.enso.analysis import Analysis
from headwater.packing import unpack


def open_analysis(database: Database, id_or_name: str) -> tuple[str, Analysis]:
    """With its name."""
    with database.read() as session:
        row = AnalysisRow.find(session, id_or_name)
    return row.name, _unpacked(database, row.arrays)


@cached(LRUCache(4), lock=Lock())
def _unpacked(database: Database, digest: str) -> Analysis:
    analysis: Analysis = unpack(store.get(database, digest))
    return analysis
