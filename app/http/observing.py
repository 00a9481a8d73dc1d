"""Give each request an id, and log and count its answer."""

import logging
import random
import re
import time

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import logs
from app.errors import plain_problem
from app.http.headers import header
from app.http.problems import respond

log = logging.getLogger(__name__)
_USABLE_ID = re.compile(rb"[\w.-]{1,64}")

REQUEST_SECONDS = Histogram(
    "headwater_request_seconds",
    "Time to answer a request, in this process.",
    ("operation", "status"),
    buckets=(0.005, 0.025, 0.1, 0.5, 2.5, 10, 60),
    registry=None,
)


class Observe:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = time.perf_counter()
        request_id = header(scope, b"x-request-id")  # a proxy's own, so that the logs join up
        if not _USABLE_ID.fullmatch(request_id):
            request_id = b"%016x" % random.getrandbits(64)
        answer: Message = {}

        async def send_with_id(message: Message) -> None:
            nonlocal answer
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
                answer = message
            await send(message)

        with logs.about(request=request_id.decode()):
            try:
                await self._app(scope, receive, send_with_id)
            except Exception:
                log.exception("The request failed.")
                if answer:
                    raise  # only a dropped connection can tell the client now
                why = f"The service failed. Its log has the details, under {request_id.decode()}."
                await respond(plain_problem(500, why))(scope, receive, send_with_id)
            finally:
                if answer:
                    _record(scope, answer, time.perf_counter() - started)
        return None


def _record(scope: Scope, answer: Message, seconds: float) -> None:
    operation, status = getattr(scope.get("route"), "name", "none"), answer["status"]
    REQUEST_SECONDS.labels(operation, status).observe(seconds)
    # Dashboards and health checks read all day, which would bury everything else.
    level = logging.DEBUG if scope["method"] == "GET" and status < 400 else logging.INFO
    if log.isEnabledFor(level):
        location = header(answer, b"location").decode("latin-1")
        fields = {
            "method": scope["method"],
            "path": scope["path"][:300],  # never the query, where a key may be put by mistake
            "status": status,
            "ms": round(seconds * 1000, 1),
            "key": getattr(scope.get("state", {}).get("key"), "id", None),
            "job": location.removeprefix("/v1/jobs/") if "/v1/jobs/" in location else None,
        }
        log.log(level, "Answered.", extra={"fields": fields})
