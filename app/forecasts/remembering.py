"""Answer the dashboards' one busy address from memory."""

import asyncio
import time
from dataclasses import dataclass, field
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.http.headers import header

MEMORY_SECONDS = 0.25  # how long a change that another process makes can go unseen


@dataclass
class _Answer:
    until: float
    ready: asyncio.Event = field(default_factory=asyncio.Event)
    messages: list[Message] = field(default_factory=list)
    route: Any = None


class RememberLatest:
    """It stands behind the check of keys, and before tagging and compression.

    Any request but a read of forecasts clears the memory before it is answered. So a caller who
    publishes, or sees a job end, reads the result next.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._answers: dict[tuple[object, ...], _Answer] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or not scope["path"].startswith("/v1/forecasts"):

            async def send_forgetting(message: Message) -> None:
                self._answers.clear()
                await send(message)

            return await self._app(scope, receive, send_forgetting)
        if scope["path"] != "/v1/forecasts/latest":
            return await self._app(scope, receive, send)

        key = scope["state"]["key"]
        question = (
            key and key.role,
            scope["query_string"],
            header(scope, b"accept-encoding"),
            header(scope, b"if-none-match"),
        )
        answer = self._answers.get(question)
        if answer is None or time.monotonic() > answer.until:
            answer = await self._ask(question, scope, receive)
        elif not answer.messages:  # another request is asking, and one look-up serves both
            await answer.ready.wait()
            if not answer.messages:
                return await self._app(scope, receive, send)
        scope["route"] = answer.route  # for the metrics
        start, *body = answer.messages
        await send({**start, "headers": list(start["headers"])})  # outer layers add their own
        for message in body:
            await send(message)
        return None

    async def _ask(self, question: tuple[object, ...], scope: Scope, receive: Receive) -> _Answer:
        moment = time.monotonic()  # an answer may be megabytes, so none stays past its use
        self._answers = {key: each for key, each in self._answers.items() if each.until > moment}
        answer = self._answers[question] = _Answer(moment + MEMORY_SECONDS)
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        try:
            await self._app(scope, receive, keep)
            answer.messages, answer.route = messages, scope.get("route")
        finally:
            answer.ready.set()
        return answer
