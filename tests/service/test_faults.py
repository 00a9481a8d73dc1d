"""Real processes fail among running jobs, and nothing is lost.

HEADWATER_TEST_FAULTS sets the number of faults on each stack. Left out, one of each kind.
"""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import psutil
import pytest

from tests.servers import eventually
from tests.service.conftest import with_climate
from tests.service.storm import Storm
from tests.service.trials import ENDLESS
from tests.specs import FIELD, winter

SPEC = winter({"kind": "gtv", "steps": 4}, predictors=[FIELD])
CONTEST = {key: value for key, value in SPEC.items() if key != "method"} | {
    "candidates": [{"method": {"kind": kind}} for kind in ("ridge", "pcr")]
}
FLOW = "date,flow\n" + "".join(f"2020-01-{day:02},{day}\n" for day in range(1, 32))
# For each kind of job: where it is sent, its body, and the part of its result that is compared.
JOBS = [
    ("models", SPEC, "/hindcast", "items"),
    ("datasets", None, "/series", "values"),
    ("selections", CONTEST, "", "entries"),
    ("models/job-0/bootstraps", {"replicates": 150}, "/coefficients", "items"),
]


def send(storm, number):
    place, body, _, _ = JOBS[number % len(JOBS)]
    name = f"job-{number}"
    if body is None:
        return storm.call("PUT", f"/v1/datasets/{name}", content=FLOW)["id"]
    request = {"json": body | {"name": name}, "headers": {"Idempotency-Key": name}}
    return storm.call("POST", f"/v1/{place}", **request)["id"]


def outcome(storm, number, job_id):
    job = storm.call("GET", f"/v1/jobs/{job_id}", headers={"Prefer": "wait=200"})
    assert job["status"] == "succeeded", job["error"]
    place, _, path, part = JOBS[number % len(JOBS)]
    newest = f"/v1/{place.split('/')[-1]}/job-{number}"
    assert storm.call("GET", newest)["version"] == 1, "it was applied twice"
    return storm.call("GET", newest + path)[part]


@pytest.mark.long
def test_no_job_is_lost_stuck_or_applied_twice(own_server, climate, request):
    server = with_climate(own_server(workers=2, lease_seconds=2), climate)
    programs = (
        request.getfixturevalue(name) if "broker_url" in server.settings else None
        for name in ("postgres", "redis")
    )
    storm, numbers = Storm(server, *programs, seed=0), count(len(JOBS))
    undisturbed = [outcome(storm, number, send(storm, number)) for number in range(len(JOBS))]
    sent, running = {}, []

    def parts_done():
        jobs = [storm.call("GET", f"/v1/jobs/{each}") for each in running]
        return sum(job["parts_done"] for job in jobs), jobs

    for fault in storm.faults(int(os.environ.get("HEADWATER_TEST_FAULTS", len(storm.kinds)))):
        running = [job["id"] for job in parts_done()[1] if not job["finished_at"]]
        while len(running) < len(JOBS):
            sent[number] = send(storm, number := next(numbers))
            running.append(sent[number])
        before = parts_done()[0]
        time.sleep(storm.rng.uniform(0, 0.3))
        fault()
        # A part that loses its worker five times is meant to fail, so let the work move on.
        eventually(lambda before=before: parts_done()[0] > before)

    for number, job_id in sent.items():
        assert outcome(storm, number, job_id) == undisturbed[number % len(JOBS)]
    assert server.http.get("/v1/datasets/cut-off").status_code == 404
    assert server.get("/v1/models")["total"] == 1 + sum(n % len(JOBS) == 0 for n in sent)


def test_workers_end_with_their_service_and_progress_carries_on(own_server, climate):
    server = with_climate(own_server(lease_seconds=2), climate)
    address = server.http.post("/v1/models", json=SPEC).headers["Location"]
    eventually(lambda: server.get(address)["parts_done"])
    workers = server.workers()
    server.process.kill()
    eventually(
        lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers)
    )
    server.start()
    with server.http.stream("GET", f"{address}/events") as stream:
        jobs = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    assert (jobs[-1]["status"], jobs[-1]["progress"]) == ("succeeded", 1)


def test_fifty_clients_at_once_are_all_served(server):
    def client(number):
        with server.client(server.settings["admin_key"]) as http:
            key = http.post("/v1/keys", json={"name": f"crowd-{number}", "role": "reader"})
            job = http.put(
                f"/v1/datasets/crowd-{number}", content=FLOW, headers={"Prefer": "wait=200"}
            )
            series = http.get(f"/v1/datasets/crowd-{number}/series")
            return key.status_code, job.json()["status"], series.json()["values"][-1]

    with ThreadPoolExecutor(50) as pool:
        assert set(pool.map(client, range(50))) == {(201, "succeeded", 31)}
    assert "database is locked" not in server.log.read_text()


def test_a_short_job_overtakes_a_long_one_which_can_be_cancelled(server):
    long = server.http.post("/v1/models", json=ENDLESS | {"name": "endless"}).headers["Location"]
    eventually(lambda: server.get(long)["parts_done"])
    server.upload("urgent", FLOW.encode())
    assert server.get(long)["status"] == "running"
    for _ in range(2):
        assert server.http.post(f"{long}/cancel").json()["status"] == "cancelled"
    finished = server.job("POST", "/v1/models", json=winter())
    assert (finished["status"], server.get(long)["status"]) == ("succeeded", "cancelled")
    assert server.http.get("/v1/models/endless").status_code == 404
    assert server.http.post(f"/v1/jobs/{finished['id']}/cancel").status_code == 409
