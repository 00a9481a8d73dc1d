"""Keep worker processes running.

Each is a Celery worker of its own with the solo pool. Nothing is forked, so no process inherits
another's SQLite locks, and every platform runs the same way.
"""

import logging
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from app.settings import Settings

log = logging.getLogger(__name__)
_GRACE_SECONDS = 5
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


@contextmanager
def running_workers(settings: Settings) -> Iterator[None]:
    def start() -> subprocess.Popen[bytes]:
        # A worker exits when its input closes, so it cannot outlive this process.
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "workers"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=settings.for_workers() | _ONE_THREAD,
        )

    def replace_the_dead() -> None:
        while not stop.wait(1):
            for slot, process in enumerate(processes):
                if process.poll() is not None:
                    log.warning(
                        "A worker ended with code %s. Starting another.", process.returncode
                    )
                    process.communicate()
                    processes[slot] = start()

    processes, stop = [start() for _ in range(settings.workers)], Event()
    (watcher := Thread(target=replace_the_dead, daemon=True)).start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
        for process in processes:
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(deadline - time.monotonic())
            process.kill()
            process.communicate()
