"""The scheduler's loop: each chore, and how often it is done."""

import logging
from datetime import timedelta
from itertools import count
from threading import Event

from app.database import OUTAGES, new_id
from app.errors import BusyError
from app.jobs import processes
from app.jobs.sweep import sweep, tidy
from app.schedules.clockwork import advance_schedules
from app.service import Service
from app.verification.due import start_due_scoring

log = logging.getLogger(__name__)
_TURN_SECONDS = 0.25


def run_scheduler(service: Service, stop: Event) -> None:
    """Any number may run at once."""
    identity, lease = new_id("scheduler"), timedelta(seconds=service.settings.lease_seconds + 5)

    def beat(service: Service) -> None:
        with service.database.write() as session:
            processes.beat(session, identity, "scheduler", lease)

    turns_between = {advance_schedules: 1, sweep: 4, start_due_scoring: 4, beat: 16, tidy: 240}
    for turn in count():
        for chore in (chore for chore, turns in turns_between.items() if turn % turns == 0):
            try:
                chore(service)
            except OUTAGES:  # it may be restarting; a later turn tries again
                log.warning("The database cannot be reached.")
                stop.wait(1)
                break
            except BusyError:
                pass  # the queue is full for now
            except Exception:
                log.exception("The scheduler failed in %s.", chore.__name__)
        if stop.wait(_TURN_SECONDS):
            return
