"""What a kind of job provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from sqlalchemy.orm import Session

from app.database import Database

# Stores a job's outcome inside the transaction that ends it, and returns the outcome's address.
Save = Callable[[Session], str]


class JobKind(ABC):
    """Each stage may run on any worker, and more than once. So a stage depends only on its
    arguments and the request, and writes nothing that a second run would spoil. A worker keeps
    the object while it runs the same job, so a `cached_property` is read once."""

    def __init__(self, database: Database, job_id: str, request: dict[str, Any]) -> None:
        self.database, self.job_id, self.raw_request = database, job_id, request

    def plan(self) -> list[dict[str, Any]]:
        """The payload of each part of the work."""
        return []

    def work(self, payload: dict[str, Any]) -> Any:
        """One part's result: anything that `headwater.packing` can store."""
        raise NotImplementedError("a kind that plans parts must also work them")

    @abstractmethod
    def finish(self, results: list[Any]) -> Save:
        """``results`` are in the order of the plan."""
