"""Limits on request bodies, and bodies that are files."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from fastapi import Request
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.chunks.store import FILE_CHUNK_BYTES
from app.errors import TooLargeError
from app.http.headers import header
from app.http.json_limits import MAX_JSON_LISTS, MAX_OUTLINE_POINTS, require_modest_json
from app.http.openapi import as_bytes
from headwater.errors import InputError

MAX_JSON_MB = 4
MAX_BODY_MB = 64  # of a body that may be or hold a file, other than a dataset's upload
BINARY = as_bytes("application/octet-stream")


class LimitBodies:
    """The limit depends on the route, which is known by the time that the body is first read."""

    def __init__(self, app: ASGIApp, max_upload_mb: int) -> None:
        self._app, self._max_upload_mb = app, max_upload_mb

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received, json = 0, bytearray()

        async def counted() -> Message:
            nonlocal received
            self._require_within(scope, int(header(scope, b"content-length") or 0))
            message = await receive()
            received += len(piece := message.get("body", b""))
            self._require_within(scope, received)
            if _takes_json(scope):
                json.extend(piece)
                if not message.get("more_body"):
                    lists = MAX_OUTLINE_POINTS if _holds_outlines(scope) else MAX_JSON_LISTS
                    require_modest_json(bytes(json), lists)
            return message

        await self._app(scope, counted, send)

    def _require_within(self, scope: Scope, size: int) -> None:
        if _route_name(scope) == "upload_dataset":
            limit = self._max_upload_mb
        elif _takes_json(scope) and not _holds_outlines(scope):
            limit = MAX_JSON_MB
        else:
            limit = MAX_BODY_MB
        if size > limit * 2**20:
            raise TooLargeError(
                f"The request's body is larger than the limit of {limit:,} MB.", field="body"
            )


def _route_name(scope: Scope) -> str | None:
    return getattr(scope.get("route"), "name", None)


def _holds_outlines(scope: Scope) -> bool:
    return _route_name(scope) == "set_source"


def _takes_json(scope: Scope) -> bool:
    return getattr(scope.get("route"), "body_field", None) is not None


async def body_in_pieces(request: Request) -> AsyncIterator[bytes]:
    """Of one size but for the last, so that the same file always makes the same chunks."""
    waiting, empty = bytearray(), True
    try:
        async for data in request.stream():
            waiting += data
            empty = empty and not data
            while len(waiting) >= FILE_CHUNK_BYTES:
                yield bytes(memoryview(waiting)[:FILE_CHUNK_BYTES])
                waiting = waiting[FILE_CHUNK_BYTES:]
    except ClientDisconnect:
        raise InputError("The upload was cut short.", field="body") from None
    if empty:
        raise InputError("The request's body is empty. Send the file as the body.", field="body")
    if waiting:
        yield bytes(waiting)


@asynccontextmanager
async def body_as_file(request: Request) -> AsyncIterator[Path]:
    """The body, streamed to a file that lasts as long as the block."""
    with TemporaryDirectory(prefix="headwater-") as folder:
        path = Path(folder) / "body"
        async with await anyio.open_file(path, "wb") as file:
            async for piece in body_in_pieces(request):
                await file.write(piece)
        yield path
