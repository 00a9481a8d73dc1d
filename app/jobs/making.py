"""Start the job that makes a model, a graph, a selection or a bootstrap."""

from collections.abc import Callable
from typing import Annotated

from fastapi import Depends
from pydantic import BaseModel
from sqlalchemy.orm import Session
from starlette.concurrency import run_in_threadpool

from app.database import new_id
from app.http.context import Context
from app.http.repeats import Repeat
from app.jobs.schemas import Job
from app.jobs.waiting import Jobs
from app.named import NameOption


class _Making:
    def __init__(self, service: Context, jobs: Jobs, repeat: Repeat) -> None:
        self._service, self._jobs, self._repeat = service, jobs, repeat

    async def start(
        self, kind: str, body: NameOption, check: Callable[[Session, str, str], BaseModel]
    ) -> Job:
        """``check`` gets the new id and name. It refuses what it can, and gives the request."""

        def submit() -> str:
            made = new_id(kind)
            name = body.name or made
            with self._service.database.read() as session:
                if earlier := self._repeat.earlier(session, body):
                    return earlier
                request = check(session, made, name)
            section = "analyses" if kind == "analysis" else f"{kind}s"
            return self._jobs.start(
                new_id("job"), kind, f"{section}/{name}", request, (self._repeat, body)
            )

        return await self._jobs.answer(await run_in_threadpool(submit))


Making = Annotated[_Making, Depends()]
