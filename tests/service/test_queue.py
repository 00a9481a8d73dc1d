"""The rules of the jobs table, step by step, with no worker running."""

from dataclasses import replace
from datetime import timedelta

import pytest
from pydantic import BaseModel

from app.errors import BusyError
from app.jobs import queue
from app.jobs.sweep import sweep
from app.schema import migrate
from app.service import Service
from app.settings import Settings

LAPSED, LONG = timedelta(seconds=-1), timedelta(hours=1)


class Nothing(BaseModel):
    pass


@pytest.fixture
def service(stack, tmp_path):
    service = Service.open(Settings(home=tmp_path, **stack()))
    migrate(service.database)
    service.broker.prepare()
    yield service
    service.database.engine.dispose()


@pytest.fixture
def do(service):
    def in_transaction(step, *arguments, **options):
        with service.database.write() as session:
            return step(session, *arguments, **options)

    return in_transaction


def submit(do, job_id, subject=None):
    do(queue.submit, job_id, "kind", subject or job_id, Nothing(), max_queued=3)


def test_a_part_that_is_done_twice_counts_once(service, do):
    submit(do, "job_1")
    do(queue.complete_plan, do(queue.claim, "a", LONG), [{}])
    frozen = do(queue.claim, "a", LAPSED)
    sweep(service)
    do(queue.complete_work, do(queue.claim, "b", LONG), b"first")
    assert not do(queue.renew, frozen, "a", LONG)
    do(queue.complete_work, frozen, b"late")
    assert do(queue.work_results, "job_1") == [b"first"]

    last, saves = do(queue.claim, "b", LONG), []
    for _ in range(2):
        do(queue.complete_job, last, lambda session: saves.append(1) or "/made")
    job = do(queue.find_job, "job_1")
    assert (job.status, job.parts_done, job.result, saves) == ("succeeded", 3, "/made", [1])


def test_a_renewed_lease_is_left_alone(service, do):
    submit(do, "job_1")
    assert do(queue.renew, do(queue.claim, "a", LAPSED), "a", LONG)
    sweep(service)
    assert do(queue.claim, "b", LONG) is None


def test_a_part_that_keeps_killing_workers_fails_its_job(service, do):
    submit(do, "job_1")
    for _ in range(queue.MAX_ATTEMPTS):
        assert do(queue.claim, "a", LAPSED)
        sweep(service)
    job = do(queue.find_job, "job_1")
    assert (job.status, "died" in job.error["detail"]) == ("failed", True)


def test_a_job_that_has_run_for_a_while_gives_way_to_a_new_one(do):
    submit(do, "job_1")
    slow = do(queue.claim, "a", LONG)
    do(queue.complete_plan, replace(slow, claimed_at=slow.claimed_at - timedelta(seconds=5)), [{}])
    submit(do, "job_2")
    assert [do(queue.claim, "a", LONG).job_id for _ in range(2)] == ["job_2", "job_1"]


def test_jobs_with_one_subject_run_in_order_and_the_queue_is_limited(do):
    for job_id, subject in [("job_1", "sst"), ("job_2", "sst"), ("job_3", "rain")]:
        submit(do, job_id, subject)
    with pytest.raises(BusyError):
        submit(do, "job_4")
    assert [do(queue.claim, "a", LONG).job_id for _ in range(2)] == ["job_1", "job_3"]
    assert do(queue.claim, "a", LONG) is None
    do(queue.cancel, "job_1")
    assert do(queue.claim, "a", LONG).job_id == "job_2"


def test_skipping_the_wait_for_the_disk_ends_with_its_transaction(service):
    on_sqlite = service.database.engine.dialect.name == "sqlite"
    ask = "PRAGMA synchronous" if on_sqlite else "SHOW synchronous_commit"

    def setting(**options):
        with service.database.write(**options) as session:
            return session.connection().exec_driver_sql(ask).scalar()

    found = [setting(), setting(durable=False), setting()]
    assert found == ([2, 1, 2] if on_sqlite else ["on", "off", "on"])
