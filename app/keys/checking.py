"""Whose key a request brings. The API and the dashboard share it, and so its limit on guesses."""

import time
from collections.abc import Callable

from cachetools import LRUCache
from starlette.concurrency import run_in_threadpool
from starlette.types import Scope

from app.http.rates import Allowance, address_of
from app.keys import sign_ins
from app.keys.queries import KEY_MEMORY_SECONDS, find_key
from app.keys.schemas import Key
from app.service import Service

MAX_UNKNOWN_KEYS_PER_SECOND = 50  # from one address
_MOST_REMEMBERED = 10_000
# Finds the key behind a secret: `find_key` for a bearer's, and `find_signed_in` for a cookie's.
LookUp = Callable[[Service, str], Key | None]


class KeyCheck:
    def __init__(self, service: Service) -> None:
        self._service = service
        # Each key, and until when it is trusted.
        self._recent: LRUCache[tuple[LookUp, str], tuple[Key, float]] = LRUCache(_MOST_REMEMBERED)
        self._strangers = Allowance(MAX_UNKNOWN_KEYS_PER_SECOND, "unknown keys")

    async def find(self, look_up: LookUp, secret: str, scope: Scope) -> Key | None:
        """A look-up costs more than most answers, so a good key is remembered for a moment."""
        if not secret:
            return None
        moment = time.monotonic()
        key, until = self._recent.get((look_up, secret), (None, 0.0))
        if key is None:  # so a key in use is never locked out by others behind the same proxy
            self._strangers.spend(address_of(scope))
        elif moment < until and not key.expired:
            return key
        if key := await run_in_threadpool(look_up, self._service, secret):
            self._recent[look_up, secret] = key, moment + KEY_MEMORY_SECONDS
        else:
            self._recent.pop((look_up, secret), None)
        return key

    async def sign_in(self, secret: str, scope: Scope) -> tuple[Key, str] | None:
        """The key, and the token for a browser's cookie. Each try counts, as it may add a row."""
        self._strangers.spend(address_of(scope))
        if (key := await run_in_threadpool(find_key, self._service, secret)) is None:
            return None
        return key, await run_in_threadpool(sign_ins.start, self._service, key)

    async def sign_out(self, token: str, scope: Scope) -> None:
        if await self.find(sign_ins.find_signed_in, token, scope):
            await run_in_threadpool(sign_ins.end, self._service, token)
            self._recent.pop((sign_ins.find_signed_in, token), None)
