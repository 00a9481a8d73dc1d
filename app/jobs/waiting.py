"""Start a job from a request, and hold the answer as long as `Prefer: wait` asks."""

import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from typing import Annotated

import anyio
from fastapi import Depends, Header, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from app.chunks import store
from app.database import new_id
from app.http.context import Context
from app.http.repeats import Repeat
from app.jobs import queue
from app.jobs.schemas import Job
from app.service import Service

MAX_WAIT_SECONDS = 3600


def read_job(service: Service, job_id: str) -> Job:
    with service.database.read() as session:
        return Job.of(queue.find_job(session, job_id))


async def watch(service: Service, job_id: str, seconds: float) -> AsyncIterator[Job]:
    """The job as it is, again and again, until it ends or the time is up."""
    started = time.monotonic()
    while True:
        yield (job := await run_in_threadpool(read_job, service, job_id))
        if job.ended or (waited := time.monotonic() - started) >= seconds:
            return
        # Often at first, so that the wait adds little to a short job.
        await anyio.sleep(min(0.02 + waited / 30, 0.5, seconds - waited))


class _Jobs:
    def __init__(
        self,
        service: Context,
        response: Response,
        prefer: Annotated[
            str | None,
            Header(
                description="`wait=SECONDS` holds the answer until the job ends.",
                examples=["wait=60"],
            ),
        ] = None,
    ) -> None:
        self._service, self._response = service, response
        asked = re.search(r"\bwait\s*=\s*\"?([0-9]{1,9})", prefer or "", re.I)
        self.wait = min(int(asked[1]), MAX_WAIT_SECONDS) if asked else None

    @contextmanager
    def draft(self) -> Iterator[str]:
        """A new job's id, to own chunks before the job exists. An error frees them."""
        job_id = new_id("job")
        try:
            yield job_id
        except Exception:
            with self._service.database.write() as session:
                store.release(session, job_id)
            raise

    def start(
        self,
        job_id: str,
        kind: str,
        subject: str,
        request: BaseModel,
        repeat: tuple[Repeat, BaseModel] | None = None,
    ) -> str:
        """Commit the job, then wake a worker. Returns its id, or what a repeated request made."""
        with self._service.database.write() as session:
            if earlier := repeat and repeat[0].claim(session, repeat[1], job_id):
                store.release(session, job_id)
                return earlier
            limit = self._service.settings.max_queued_jobs
            queue.submit(session, job_id, kind, subject, request, max_queued=limit)
        self._service.broker.wake(job_id)
        return job_id

    async def answer(self, job_id: str, default_wait: int = 0) -> Job:
        self._response.headers["Location"] = f"/v1/jobs/{job_id}"
        if self.wait is not None:
            self._response.headers["Preference-Applied"] = f"wait={self.wait}"
        async for job in watch(
            self._service, job_id, default_wait if self.wait is None else self.wait
        ):
            latest = job
        return latest


Jobs = Annotated[_Jobs, Depends()]
