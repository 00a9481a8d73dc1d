"""One worker process. `headwater worker` and `headwater serve` start and watch these."""

import gc
import os
import sys
import warnings
from threading import Lock, Thread

from celery import signals
from celery.exceptions import SecurityWarning

from app import logs
from app.broker import WORK_TASK
from app.service import Service
from app.settings import load_settings
from workers.runner import Runner
from workers.watch import Watch


def _end_with_supervisor() -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    os._exit(0)


def main() -> None:
    Thread(target=_end_with_supervisor, daemon=True).start()
    service = Service.open(load_settings())
    logs.configure(service.settings)
    runner, celery, busy = Runner(service), service.broker.celery, Lock()

    @celery.task(name=WORK_TASK)
    def work(_job_id: str) -> None:
        with busy:
            runner.drain()

    def end_once_idle() -> None:
        """Celery would take seconds to notice, and Python another to unload the libraries."""
        runner.stopping.wait()
        with busy:
            watch.leave()
            gc.collect()  # which removes any scratch folder
            os._exit(0)

    signals.setup_logging.connect(lambda **_: None, weak=False)  # keeps the logging set up above
    signals.worker_shutting_down.connect(lambda **_: runner.stopping.set(), weak=False)
    (watch := Watch(service, runner)).start()
    Thread(target=end_once_idle, daemon=True).start()
    # Celery's worry about running as root is pickled messages, which are never accepted.
    warnings.simplefilter("ignore", SecurityWarning)
    gc.freeze()  # or each full collection would walk the imported modules
    celery.Worker(
        pool="solo", concurrency=1, quiet=True, redirect_stdouts=False,
        without_gossip=True, without_mingle=True, without_heartbeat=True,
    ).start()  # fmt: skip
    watch.leave()


if __name__ == "__main__":
    main()
