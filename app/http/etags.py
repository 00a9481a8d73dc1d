"""An ETag on every whole answer to a GET, and 304 for a client that already has it."""

import hashlib

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.headers import header

_HASH_IN_A_THREAD = 2**20  # bytes


def etag_of(body: bytes) -> bytes:
    """Weak, because the same content may be sent compressed or not."""
    return b'W/"%s"' % hashlib.sha256(body).hexdigest()[:32].encode()


class ETags:
    """A route that knows its answer's tag may set it, and saves the hashing."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET":
            return await self._app(scope, receive, send)
        held: Message | None = None

        async def send_tagged(message: Message) -> None:
            nonlocal held
            if message.get("status") == 200 and header(message, b"content-length"):
                held = message  # until the body shows what the tag is
                return
            if held is not None:
                start, held = held, None
                if "body" in message and not message.get("more_body"):
                    await _tag(scope, start, message)
                await send(start)
            await send(message)

        return await self._app(scope, receive, send_tagged)


async def _tag(scope: Scope, start: Message, content: Message) -> None:
    headers, body = list(start["headers"]), content["body"]
    if not (tag := header(start, b"etag")):
        large = len(body) > _HASH_IN_A_THREAD
        tag = await run_in_threadpool(etag_of, body) if large else etag_of(body)
        headers.append((b"etag", tag))
    if not header(start, b"cache-control"):
        headers.append((b"cache-control", b"private, no-cache"))  # keep it, but ask each time
    known = header(scope, b"if-none-match")
    if known and (known == b"*" or tag.removeprefix(b"W/") in known):
        headers = [each for each in headers if each[0] not in (b"content-length", b"content-type")]
        start["status"], content["body"] = 304, b""
    start["headers"] = headers
