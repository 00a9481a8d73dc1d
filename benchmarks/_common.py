"""What the benchmarks share."""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

import numpy as np
import psutil

from headwater.arrays import Floats

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("HEADWATER_TEST_DATA", ROOT.parent / "shared" / "data"))


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median time of ``work``."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least CPU time of ``work``, which other programs barely disturb."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def megabytes(work: Callable[[], object]) -> str:
    """The most that ``work`` holds at once in Python, NumPy and numba, besides its inputs."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{peak / 2**20:.1f} MB"


@contextmanager
def peak_memory(*, children_only: bool = False) -> Iterator[list[float]]:
    """The megabytes of the largest of this process and its children, sampled through the block."""
    done, samples = Event(), [0.0]

    def watch() -> None:
        processes = psutil.Process().children() + ([] if children_only else [psutil.Process()])
        while True:
            with suppress(psutil.NoSuchProcess):
                samples.append(max(each.memory_info().rss for each in processes) / 2**20)
            if done.wait(0.05):
                return

    (watcher := Thread(target=watch)).start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()


def paper_problem() -> tuple[Floats, Floats, Floats]:
    """The 50 training years of Stevens et al.: predictors, target and recency weights."""
    x = np.loadtxt(DATA / "gtv-paper/X_obs.csv", delimiter=",", skiprows=1)[:50]
    y = np.loadtxt(DATA / "gtv-paper/y_avg.csv", skiprows=1)[:50]
    return x, y, 0.9 ** np.arange(49, -1, -1)
