"""What dashboards and monitoring rely on: ETags, compression, CORS, logs, metrics and rates."""

import json
import logging

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app import logs
from app.api import create_app
from app.errors import BusyError
from app.http import rates
from app.keys import checking
from app.schema import migrate
from app.service import Service
from app.settings import Settings, load_settings
from headwater.errors import InputError
from tests.servers import ADMIN_KEY, eventually
from tests.service.in_process import ask


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    settings = Settings(
        home=tmp_path_factory.mktemp("app"),
        admin_key=ADMIN_KEY,
        cors_origins="https://dashboard.test, http://localhost:3000",
        max_writes_per_second=1,
    )
    migrate((service := Service.open(settings)).database)
    app = create_app(service)
    app.add_api_route("/v1/broken", lambda: 1 / 0)
    return app


def test_an_unchanged_answer_is_not_sent_again(server):
    first = server.http.get("/v1/keys")
    known = {"If-None-Match": f'"other", {first.headers["etag"]}'}
    again = server.http.get("/v1/keys", headers=known)
    assert (again.status_code, again.content) == (304, b"")
    assert again.headers["etag"] == first.headers["etag"]
    assert server.client(None).get("/v1/keys", headers=known).status_code == 401
    server.http.post("/v1/keys", json={"name": "a change"})
    assert server.http.get("/v1/keys", headers=known).status_code == 200


def test_a_large_answer_is_compressed_for_those_who_ask(server):
    packed, plain = (
        server.http.get("/v1/sources", headers={"Accept-Encoding": each})
        for each in ("gzip", "identity")
    )
    assert packed.num_bytes_downloaded < plain.num_bytes_downloaded / 2
    assert (packed.content, packed.headers["etag"]) == (plain.content, plain.headers["etag"])


def test_only_listed_origins_may_read_and_never_with_cookies(app, server):
    ours = "https://dashboard.test"
    asking = {
        "access_control_request_method": "GET",
        "access_control_request_headers": "authorization, if-none-match",
    }
    answers = [
        ask(app, "OPTIONS", "/v1/jobs", None, origin=ours, **asking),
        ask(app, "GET", "/v1/jobs", origin=ours),
        ask(app, "GET", "/v1/jobs", None, origin=ours),
    ]
    assert [each.status_code for each in answers] == [200, 200, 401]
    assert {each.headers["access-control-allow-origin"] for each in answers} == {ours}
    assert not any("access-control-allow-credentials" in each.headers for each in answers)
    assert "ETag" in answers[1].headers["access-control-expose-headers"]
    for refused in (
        ask(app, "GET", "/v1/jobs", origin="https://other.test"),
        server.http.get("/v1/jobs", headers={"Origin": ours}),  # the default lists none
    ):
        assert "access-control-allow-origin" not in refused.headers
    with pytest.raises(InputError, match=r"CORS_ORIGINS.*no path"):
        load_settings(cors_origins="https://dashboard.test/page")


def test_a_fault_of_ours_names_its_request(app, caplog):
    answer = ask(app, "GET", "/v1/broken", x_request_id="not an id")
    assert answer.status_code == 500
    assert len(answer.headers["x-request-id"]) == 16
    assert answer.headers["x-request-id"] in answer.json()["detail"]
    assert "ZeroDivisionError" in caplog.text


def test_the_log_joins_a_request_to_its_job(server):
    headers = {"X-Request-ID": "cron-7"}
    job = server.http.put("/v1/datasets/logged", content=b"\0\1", headers=headers).json()

    def lines():
        text = server.log.read_text().splitlines()
        return [json.loads(line) for line in text if job["id"] in line]

    eventually(lambda: any(line["level"] == "warning" for line in lines()))
    (request,) = (line for line in lines() if line.get("request") == "cron-7")
    assert (request["status"], request["path"]) == (202, "/v1/datasets/logged")
    assert {line["job"] for line in lines()} == {job["id"]}


@pytest.mark.parametrize("format", ["json", "text"])
def test_no_secret_reaches_the_log(format):
    secrets = ["open-sesame", "hw_" + "k" * 43, "whsec_c2VjcmV0+/=", "hunter2"]
    error = OSError(f"{secrets[2]} at postgresql://me:{secrets[3]}@db/water")
    record = logging.LogRecord("app", 40, "", 0, "Got %s.", (secrets[0],), (OSError, error, None))
    record.fields = {"path": f"/v1/{secrets[1]}\nforged"}
    with logs.about(job="job_1"):
        line = logs.Formatter(Settings(admin_key=secrets[0], log_format=format)).format(record)
    assert [secret for secret in secrets if secret in line] == []
    assert (line.count("[secret]"), "job_1" in line, "\nforged" in line) == (4, True, False)


def metrics_of(server):
    families = text_string_to_metric_families(server.http.get("/metrics").raise_for_status().text)
    return {
        (sample.name.removeprefix("headwater_"), *sorted(sample.labels.values())): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_count_what_the_api_lists(server):
    server.get("/v1/datasets")
    found = metrics_of(server)
    succeeded = server.get("/v1/jobs", status="succeeded")["total"]
    assert found["jobs", "succeeded"] == succeeded >= 2
    assert sum(value for key, value in found.items() if key[0] == "job_seconds_count") == succeeded
    assert found["processes", "worker"] >= 1
    assert found["request_seconds_count", "200", "list_datasets"] >= 1
    assert server.client(None).get("/metrics").status_code == 401


def test_a_flood_gets_429_and_other_callers_go_on(app):
    answers = [ask(app, "POST", "/v1/jobs/none/cancel") for _ in range(40)]
    assert [each.status_code for each in answers[:10]] == [404] * 10
    refusal = next(each for each in answers if each.status_code == 429)
    assert (refusal.headers["retry-after"], refusal.json()["status"]) == ("5", 429)
    assert ask(app, "GET", "/v1/jobs").status_code == 200


def test_the_dashboard_gives_no_more_guesses_at_a_key_than_the_api(app, monkeypatch):
    monkeypatch.setattr(checking, "MAX_UNKNOWN_KEYS_PER_SECOND", 1)
    monkeypatch.setattr(rates, "monotonic", lambda: 0.0)
    app = create_app(app.state.service)
    assert ask(app, "GET", "/v1/jobs").status_code == 200
    guesses = [ask(app, "GET", "/ui/", None, cookie=f"headwater_sign_in=k{n}") for n in range(10)]
    assert [each.status_code for each in guesses] == [303] * 9 + [429]
    assert ask(app, "GET", "/v1/jobs", "another").status_code == 429
    assert ask(app, "GET", "/v1/jobs").status_code == 200


def test_an_allowance_refills(monkeypatch):
    clock, allowance = [0.0], rates.Allowance(2, "reads")
    monkeypatch.setattr(rates, "monotonic", lambda: clock[0])
    for allowed in (20, 6):
        for _ in range(allowed):
            allowance.spend("one")
        with pytest.raises(BusyError, match="2 reads a second"):
            allowance.spend("one")
        allowance.spend("another")
        clock[0] += 3
