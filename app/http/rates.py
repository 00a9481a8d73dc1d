"""Limits on how fast one caller may send requests. Each API process counts for itself."""

from time import monotonic

from cachetools import LRUCache
from starlette.types import Scope

from app.errors import BusyError

BURST_SECONDS = 10  # a caller may spend this long's allowance at once
_MOST_CALLERS = 10_000


def address_of(scope: Scope) -> str:
    return str((scope.get("client") or [""])[0])


class Allowance:
    """A token bucket for each caller."""

    def __init__(self, per_second: int, what: str) -> None:
        self._cost = 1 / per_second
        self._refusal = f"The limit is {per_second:,} {what} a second. Try again shortly."
        # When each bucket will be full again, in a list so that it can be changed in place.
        self._full_at: LRUCache[str, list[float]] = LRUCache(_MOST_CALLERS)

    def spend(self, caller: str) -> None:
        moment = monotonic()
        bucket = self._full_at.setdefault(caller, [moment])
        if bucket[0] - moment >= BURST_SECONDS:
            raise BusyError(self._refusal)
        bucket[0] = max(bucket[0], moment) + self._cost
