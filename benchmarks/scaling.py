"""What more workers would gain, worked out from the parts of jobs run by one, on PostgreSQL."""

import time
from collections import defaultdict
from collections.abc import Callable

import numpy as np
from sqlalchemy.orm import Session

from app.cli.client import Client, Json
from app.jobs.queue import Part
from app.service import Service
from app.settings import load_settings
from benchmarks._servers import STUDY, serving, upload_study
from tests.servers import ADMIN_KEY
from workers.runner import Runner

WORKERS = (2, 10, 100)


class _TimedRunner(Runner):
    timings: dict[str, list[float]]  # seconds, by stage

    def _compute(self, part: Part) -> Callable[[Session], None]:
        started = time.perf_counter()
        commit = super()._compute(part)
        self.timings[part.stage].append(time.perf_counter() - started)
        return commit

    def timed_drain(self) -> float:
        """The seconds that were not computing: claiming and storing, under the job's lock."""
        self.timings, started = defaultdict(list), time.perf_counter()
        self.drain()
        return time.perf_counter() - started - sum(map(sum, self.timings.values()))


def _on(workers: int, parts: list[float]) -> float:
    """Each part goes to the first worker that is free."""
    busy_until = np.zeros(workers)
    for seconds in parts:
        busy_until[busy_until.argmin()] += seconds
    return float(busy_until.max())


def _report(client: Client, runner: _TimedRunner, label: str, path: str, body: Json) -> None:
    job = client.call("POST", path, json=body)
    locked = runner.timed_drain()
    client.finish(job)
    parts, alone = (
        runner.timings["work"],
        sum(runner.timings["plan"] + runner.timings["finish"]),
    )
    each = locked / (len(parts) + 2)

    def took(workers: int) -> float:
        return alone + 2 * each + max(_on(workers, [p + each for p in parts]), each * len(parts))

    print(
        f"{label}: {len(parts)} parts, the longest {max(parts):.2f} s; planning and finishing "
        f"{alone:.2f} s; {1000 * each:.0f} ms a part in the database; {took(1):.1f} s on one worker"
    )
    print(
        "  " + "; ".join(f"{n} workers {took(n):.1f} s, {took(1) / took(n):.1f}x" for n in WORKERS)
    )


def main() -> None:
    with serving(workers=0, on_postgres=True) as server:
        client = Client(server.url, ADMIN_KEY, use_proxy=False)
        runner = _TimedRunner(Service.open(load_settings(**server.settings)))
        upload_study(client)
        runner.timed_drain()
        gtv = STUDY["models"]["gtv"]
        client.call("POST", "/v1/models", json=gtv | {"method": {"kind": "gtv", "steps": 2}})
        runner.timed_drain()  # loads the kernels
        for name in ("auto", "gtv"):
            body = STUDY["models"][name] | {"name": name}
            _report(client, runner, f"30-year {name} hindcast", "/v1/models", body)
        replicates = {"replicates": 10_000}
        _report(client, runner, "10,000 gtv replicates", "/v1/models/gtv/bootstraps", replicates)
