import json
from datetime import UTC, date, datetime

import pytest
from typer.testing import CliRunner

from app.cli.publication import publication
from app.cli.schedules import schedules
from app.schedules.cron import next_after
from app.verification.queries import cut_off
from headwater.errors import UnavailableError
from headwater.products.tables import to_netcdf
from tests.daily import made_up as storms
from tests.servers import ADMIN_KEY, eventually
from tests.service.receiver import Receiver
from tests.specs import winter
from tests.windows.made_up import STATIONS, weeks

RARELY = "0 6 29 2 *"
HOLDOUT = {"validation": {"kind": "holdout"}}


@pytest.fixture(scope="module")
def models(server):
    server.train(winter(name="planned", **HOLDOUT))
    server.train(
        winter("climatology", name="elsewhere", target={"locations": ["north"]}, **HOLDOUT)
    )


def put(server, name, **changes):
    return server.http.put(
        f"/v1/schedules/{name}", json={"model": "planned", "cron": RARELY} | changes
    )


def run(server, name, day):
    return server.job("POST", f"/v1/schedules/{name}/runs", json={"issue_date": day})


@pytest.mark.parametrize(
    ("cron", "start", "expected"),
    [
        (
            "30 2 * * *",
            "2027-03-13 00:00",
            ["13 09:30", "14 09:00", "15 08:30"],
        ),  # 02:30 is skipped
        ("30 1 * * *", "2027-11-06 00:00", ["06 07:30", "07 07:30", "08 08:30"]),  # 01:30 repeats
        ("30 1 * * *", "2027-11-07 08:10", ["08 08:30", "09 08:30", "10 08:30"]),  # and has passed
        ("0 * * * *", "2027-11-07 06:30", ["07 07:00", "07 08:00", "07 09:00"]),
        ("0 6 L 2,3 *", "2028-01-01 00:00", ["29 13:00", "31 12:00", "28 13:00"]),
    ],
)
def test_clock_changes_and_leap_days(cron, start, expected):
    moment, found = datetime.fromisoformat(start).replace(tzinfo=UTC), []
    for _ in expected:
        found.append(f"{(moment := next_after(cron, 'America/Denver', moment)):%d %H:%M}")
    assert found == expected


@pytest.mark.parametrize(
    ("scheduled", "start", "end", "expected"),
    [
        ("01-01", "04-01", "07-31", "04-01"),  # when the season starts
        ("04-01", "04-01", "07-31", "04-09"),  # a week's grace
        ("07-28", "04-01", "07-31", "07-29"),
        ("01-10", "01-11", "01-11", "01-11"),  # tomorrow's rain, before it is known
        ("01-10", "01-13", "01-13", "01-13"),
        ("01-10", "01-11", "01-24", "01-12"),
    ],
)
def test_no_forecast_counts_that_could_have_seen_its_outcome(scheduled, start, end, expected):
    days = (date.fromisoformat(f"2027-{each}") for each in (scheduled, start, end))
    assert f"{cut_off(*days):%m-%d %H}" == f"{expected} 12"


def test_a_bad_schedule_is_refused_with_the_cause(server, models):
    for changes, cause in [
        ({"cron": "0 6 1"}, "five fields"),
        ({"cron": "0 25 1 * *"}, "bad hour"),
        ({"cron": "0 6 30 2 *"}, "bad day-of-month"),
        ({"cron": "*/0 ² * * *"}, "cron expression"),
        ({"time_zone": "Mountain"}, "no time zone 'Mountain'"),
        ({"time_zone": "America"}, "no time zone"),
        ({"model": "absent"}, "no model 'absent'"),
        ({"late": {"then": "fall_back"}}, "fallback_model"),
        ({"late": {"then": "fall_back", "fallback_model": "elsewhere"}}, "target.locations"),
        ({"issue": False, "publish": True}, "only refreshes"),
    ]:
        response = put(server, "bad", **changes)
        assert (response.status_code, cause in response.json()["detail"]) == (422, True), (
            response.text
        )
    assert server.http.get("/v1/schedules/bad").status_code == 404


def test_late_data_waits_or_fails_as_declared(server, models):
    put(server, "patient")
    waiting = run(server, "patient", "2021-11-15")
    assert waiting["status"] == "waiting"
    assert waiting["readiness"]["inputs"] == [
        {
            "dataset": "sst",
            "last_value": "2020-12-31",
            "needed_through": "2021-10-31",
            "stale": True,
        }
    ]
    assert (
        server.get("/v1/models/planned/readiness", issue_date="2021-11-15") == waiting["readiness"]
    )
    cancelled = server.http.post(f"/v1/schedules/patient/runs/{waiting['id']}/cancel").json()
    assert cancelled["status"] == "cancelled"

    put(server, "patient", late={"wait_hours": 0, "then": "issue_anyway"})
    failed = run(server, "patient", "2021-11-15")
    assert (failed["status"], failed["forecast"]) == ("failed", None)
    assert "'sst' is needed through 2021-10-31" in failed["error"]
    assert server.http.post(f"/v1/schedules/patient/runs/{failed['id']}/cancel").status_code == 409


def test_a_daily_model_skips_other_months_and_says_when_it_lacked_data(server):
    server.upload("gauges", to_netcdf(STATIONS))
    spec = weeks("auto", predictors=[], target={"dataset": "gauges", "variable": "tmean"})
    spec["timing"] |= {"months": "Dec-Feb", "first_issue": None}
    server.train(spec | {"name": "cold", "validation": {"kind": "holdout", "first_year": 2018}})
    put(
        server, "weekly", model="cold", publish=True, late={"wait_hours": 0, "then": "issue_anyway"}
    )
    assert run(server, "weekly", "2019-06-01")["status"] == "skipped"
    assert run(server, "weekly", "2019-12-01")["readiness"]["ready"]
    forecast = server.get(f"/v1/forecasts/{run(server, 'weekly', '2020-01-05')['forecast']}")
    assert forecast["delivery"]["outcome"] == "issued_anyway"
    assert "needed through 2020-01-03, and ends on 2019-12-31" in forecast["warnings"][0]
    assert server.http.post(f"/v1/forecasts/{forecast['id']}/recompute").json()["confirmed"]
    (record,) = server.result("POST", "/v1/models/cold/verification")["sources"]
    assert (record["source"], record["n"]) == ("late", 1)


@pytest.mark.parametrize("stack", ["embedded"], indirect=True)
def test_webhooks_tell_of_alerts_withdrawals_and_failures(own_server):
    server = own_server(webhook_networks="127.0.0.1")
    server.upload("gauges", to_netcdf(storms.DATA["gauges"]))
    server.upload("ensemble", to_netcdf(storms.DATA["ensemble"]))
    server.train(storms.spec("statistics", name="storms"))
    rows = storms.train("statistics").hindcast
    day = rows["issue_date"][rows["alert"] == 1].iloc[-1]
    alerted = rows["location"][(rows["alert"] == 1) & (rows["issue_date"] == day)].tolist()
    with Receiver() as receiver:
        secret = server.http.post("/v1/webhooks", json={"url": receiver.url}).json()["secret"]
        put(server, "daily", model="storms", publish=True, late={"wait_hours": 0})
        server.http.post("/v1/models/storms/forecasts", json={"issue_date": str(day)})  # a draft
        forecast = run(server, "daily", str(day))["forecast"]
        server.http.post(f"/v1/forecasts/{forecast}/withdraw", json={"reason": "A bad run."})
        failed = run(server, "daily", "2025-01-10")
        job = server.job("PUT", "/v1/datasets/broken", content=b"\0\1")
        eventually(lambda: len(receiver.requests) >= 5)
        events = receiver.events(secret)
    heard = {each["type"]: each["data"] for each in events}
    assert len(events) == len(heard) == 5
    assert heard["forecast.alert"]["locations"] == alerted
    assert {heard[f"forecast.{each}"]["forecast"] for each in ("published", "withdrawn")} == {
        forecast
    }
    assert (heard["schedule.failed"]["run"], heard["job.failed"]["job"]) == (
        failed["id"],
        job["id"],
    )


def test_the_daily_work_from_the_command_line(server, models, tmp_path):
    def call(group, *arguments):
        environment = {"HEADWATER_URL": server.url, "HEADWATER_KEY": ADMIN_KEY}
        result = CliRunner().invoke(group, arguments, env=environment, catch_exceptions=False)
        return json.loads(result.stdout or "null")

    settings = (
        "--model",
        "planned",
        "--cron",
        RARELY,
        "--time-zone",
        "america/denver",
        "--publish",
    )
    assert call(schedules, "set", "typed", *settings)["next_at"].endswith("-02-29T13:00:00Z")
    assert call(schedules, "pause", "typed")["next_at"] is None
    assert call(publication, "readiness", "planned", "--issue-date", "2018-11-15")["ready"]
    with pytest.raises(UnavailableError, match="needed through"):
        call(publication, "readiness", "planned", "--issue-date", "2022-11-15")
    raw = call(schedules, "run", "typed", "--issue-date", "2018-11-15")["forecast"]
    adjusted = call(publication, "adjust", raw, "--scale", "0.9", "--reason", "Dry.")["id"]
    assert call(publication, "publish", adjusted)["state"] == "published"

    again = call(schedules, "run", "typed", "--issue-date", "2018-11-15")
    assert "was adjusted by a forecaster" in again["log"][0]["text"]
    assert server.get("/v1/forecasts/latest", model="planned")["id"] == adjusted

    assert call(publication, "recompute", adjusted)["largest_difference"] == 0
    assert [each["name"] for each in call(publication, "provenance", raw)["datasets"]] == [
        "rain",
        "sst",
    ]
    (table := tmp_path / "official.csv").write_text("date,90%,50%,10%\n2018-11-15,5,10,15\n")
    assert (
        call(publication, "outside", "planned", "nrcs", str(table), "--units", "in")["forecasts"]
        == 1
    )
    assert [
        each["source"] for each in call(publication, "verify", "planned", "--rescore")["sources"]
    ] == [
        "late",
        "nrcs",
    ]
    assert call(schedules, "resume", "typed")["next_at"]
    call(schedules, "delete", "typed")
    assert call(publication, "audit", "--subject", "typed")[0]["action"] == "schedule.deleted"
