"""Beside a runner: keep its lease alive, and end the process if its part is unwanted or too big."""

import logging
import os
import time
from contextlib import suppress
from threading import Thread

import psutil

from app.database import OUTAGES, now
from app.errors import plain_problem
from app.jobs import processes, queue
from app.service import Service
from workers.runner import Runner

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, service: Service, runner: Runner) -> None:
        self._settings, self._database, self._runner = service.settings, service.database, runner

    def start(self) -> None:
        for duty in (self._beat_forever, self._enforce_limits_forever):
            Thread(target=duty, daemon=True).start()

    def leave(self) -> None:
        with self._database.write() as session:
            processes.leave(session, self._runner.id)

    def _beat_forever(self) -> None:
        runner, unwanted = self._runner, None
        while True:
            try:
                part = runner.computing
                with self._database.write() as session:
                    processes.beat(session, runner.id, "worker", runner.lease)
                    wanted = part is None or queue.renew(session, part, runner.id, runner.lease)
                if not wanted and part is unwanted:
                    self._make_way()
                unwanted = None if wanted else part
            except OUTAGES:
                log.warning("The database cannot be reached.")
            time.sleep(runner.lease.total_seconds() / 5)

    def _enforce_limits_forever(self) -> None:
        while not self._runner.stopping.wait(0.2):
            if (part := self._runner.computing) and (reason := self._limit_passed(part)):
                with suppress(*OUTAGES):  # the next turn tries again
                    with self._database.write() as session:
                        queue.fail(session, part.job_id, plain_problem(422, reason))
                    self._make_way()

    def _limit_passed(self, part: queue.Part) -> str | None:
        hours, megabytes = self._settings.max_job_hours, self._settings.max_worker_mb
        if part.spent_before + (now() - part.claimed_at).total_seconds() > 3600 * hours:
            return f"The job passed the limit of {hours:g} hours of work (HEADWATER_MAX_JOB_HOURS)."
        if psutil.Process().memory_info().rss > megabytes * 2**20:
            return (
                f"The job passed the limit of {megabytes:,} MB of memory "
                "(HEADWATER_MAX_WORKER_MB). Use fewer locations or predictors."
            )
        return None

    def _make_way(self) -> None:
        """Compiled code cannot be interrupted, so the process ends and a new one replaces it."""
        self.leave()
        os._exit(0)
