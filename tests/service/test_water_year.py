"""An agency sets the service up in October, and it delivers all year. The data is made up."""

import json
import subprocess
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import headwater
from headwater.operations.notebook import Operations
from tests.servers import HEADWATER, Server, clean_environment, eventually
from tests.service.clock import Clock
from tests.service.receiver import Receiver
from tests.sources.loopback import Loopback

PILLOW, GAUGE = "1:CO:SNTL", "2:CO:USGS"
UNITS = {PILLOW: "in", GAUGE: "ac_ft"}
MONTHS = pd.period_range("1995-10", "2021-09", freq="M")
ISSUES = ["01-01", "02-01", "03-01", "04-01", "05-01"]
USUAL = {
    "timing": {"months": "Apr-Jul", "issue": ISSUES},
    "target": {"dataset": "flow", "reduce": "sum"},
    "validation": {"kind": "expanding", "first_year": 2019},
}
RUNOFF = USUAL | {
    "predictors": [{"kind": "series", "dataset": "snow"}],
    "method": {"kind": "linear"},
}
CLIMATE = USUAL | {"method": {"kind": "climatology"}}


class Agency:
    """NRCS's API, which gives each month once it has ended, unless it is held back."""

    def __init__(self, clock):
        rng = np.random.default_rng(0)
        wetness = np.repeat(rng.lognormal(0, 0.3, len(MONTHS) // 12), 12)
        self.records = {
            station: pd.Series(
                (usual * wetness * rng.gamma(90, 1 / 90, len(MONTHS))).round(), MONTHS
            )
            for station, usual in ((PILLOW, 100), (GAUGE, 5000))
        }
        self.clock, self.snow_ends = clock, None
        self.provider = Loopback()
        self.provider.files["nrcs/stations"] = lambda query: [
            {"stationTriplet": query["stationTriplets"]}
        ]
        self.provider.files["nrcs/data"] = self._data

    def known(self, station):
        ended = self.records[station][: pd.Period(self.clock.last_set.date(), "M") - 1]
        return ended[: self.snow_ends] if station == PILLOW else ended

    def datasets(self):
        found = {}
        for name, station in (("snow", PILLOW), ("flow", GAUGE)):
            known = self.known(station)
            axes = {"time": known.index.to_timestamp(), "station": [station]}
            found[name] = xr.DataArray(
                known.to_numpy()[:, None], axes, name=name, attrs={"units": UNITS[station]}
            )
        return found

    def _data(self, query):
        station = query["stationTriplets"]
        values = [
            {"year": month.year, "month": month.month, "value": value}
            for month, value in self.known(station)[query["beginDate"] :].items()
        ]
        element = {"elementCode": query["elements"], "storedUnitCode": UNITS[station]}
        return [
            {"stationTriplet": station, "data": [{"stationElement": element, "values": values}]}
        ]


@pytest.fixture
def year(postgres, redis, tmp_path, monkeypatch):
    clock = Clock(tmp_path, monkeypatch, "2020-10-01 12:00")
    with ExitStack() as stack:
        agency, receiver = Agency(clock), stack.enter_context(Receiver())
        stack.callback(agency.provider.close)
        server = Server(
            tmp_path,
            database_url=postgres.new_database(),
            broker_url=redis.new_database(),
            sources__nrcs=agency.provider.addresses["nrcs"],
            webhook_networks="127.0.0.1",
        )
        stack.callback(server.kill)
        server.start()
        second = subprocess.Popen(
            [*HEADWATER, "scheduler"], env=clean_environment(**server.settings)
        )
        stack.callback(second.wait)
        stack.callback(second.kill)
        yield clock, agency, receiver, server, second


@pytest.mark.long
def test_one_water_year(year):
    clock, agency, receiver, server, second_scheduler = year

    def runs(schedule="monthly"):
        return server.get(f"/v1/schedules/{schedule}/runs")["items"][::-1]

    def at_rest():
        for schedule in server.get("/v1/schedules")["items"]:
            if not schedule["paused"] and pd.Timestamp(schedule["next_at"]) <= clock.last_set:
                return False
            for run in runs(schedule["name"]):
                if run["status"] in ("queued", "running") or (
                    run["next_look_at"] and pd.Timestamp(run["next_look_at"]) <= clock.last_set
                ):
                    return False
        return True

    def go_to(moment):
        clock.set(moment)
        eventually(at_rest, 60)

    def median(forecast):
        return forecast["locations"][0]["median"]

    def latest(**query):
        return server.get("/v1/forecasts/latest", model="runoff", **query)

    def expect(day, operations):
        operations.update(agency.datasets())
        medians.append(operations.issue(day).locations[0].median)

    # October: sources, two models, three schedules and a webhook.
    server.http.post("/v1/webhooks", json={"url": receiver.url}).raise_for_status()
    for name, station, element in (("snow", PILLOW, "WTEQ"), ("flow", GAUGE, "SRVO")):
        source = {"kind": "awdb", "stations": station, "variables": element, "step": "month"}
        body = {"source": source | {"first_day": "1995-10-01"}, "latency_days": 0}
        server.result("PUT", f"/v1/datasets/{name}/source", json=body)
    server.train(RUNOFF | {"name": "runoff"})
    server.train(CLIMATE | {"name": "climate"})
    late = {"wait_hours": 48, "then": "fall_back", "fallback_model": "climate"}
    for name, body in {
        "monthly": {"cron": "0 6 1 1-5 *", "publish": True, "retrain": True, "late": late},
        "feeds": {"cron": "0 6 20 2,3,8,9 *", "issue": False},
        "shelved": {"cron": "0 6 * * *"},
    }.items():
        body |= {"model": "runoff", "time_zone": "America/Denver"}
        server.http.put(f"/v1/schedules/{name}", json=body).raise_for_status()
    server.http.post("/v1/schedules/shelved/pause").raise_for_status()
    notebook, fallback = (
        Operations(headwater.train(spec, agency.datasets())) for spec in (RUNOFF, CLIMATE)
    )
    medians = []

    # January is on time, and setting the clock back over it repeats nothing.
    go_to("2021-01-01 12:59")
    assert runs() == []
    for moment in ("2021-01-01 13:00", "2021-01-01 12:00", "2021-01-01 13:05"):
        go_to(moment)
    january = latest()
    expect("2021-01-01", notebook)

    # February's file is a day late.
    agency.snow_ends = "2020-12"
    go_to("2021-02-01 13:00")
    assert (runs()[-1]["status"], latest()) == ("waiting", january)
    agency.snow_ends = None
    go_to("2021-02-02 09:00")
    february = latest()
    expect("2021-02-01", notebook)

    # Then it is revised, and the forecaster reissues.
    agency.records[PILLOW]["2021-01"] += 20
    go_to("2021-02-20 13:00")
    affected = server.get("/v1/datasets/snow/affected-forecasts")["items"]
    assert [each["id"] for each in affected] == [february["id"]]
    recompute = f"/v1/forecasts/{february['id']}/recompute"
    assert server.http.post(recompute).json()["confirmed"]
    moved = server.http.post(recompute, json={"data": "newest"}).json()
    server.job("POST", "/v1/schedules/monthly/runs", json={"issue_date": "2021-02-01"})
    assert not moved["confirmed"]
    assert moved["median_changes"] == {GAUGE: pytest.approx(median(latest()) - median(february))}
    assert latest(as_of="2021-02-19")["id"] == february["id"]
    expect("2021-02-01", notebook)

    # In March the feed freezes: it goes on answering, with nothing new.
    agency.snow_ends = "2021-01"
    for moment in ("2021-03-01 13:00", "2021-03-03 13:00", "2021-03-20 12:00"):
        go_to(moment)
    assert "fallback model 'climate'" in latest()["warnings"][0]
    expect("2021-03-01", fallback)

    # Everything is down over 1 April and 1 May. The other scheduler starts the catching up.
    eventually(lambda: len(receiver.requests) >= 5)
    server.kill()
    agency.snow_ends = None
    clock.set("2021-05-03 15:00")
    server.start()
    eventually(at_rest, 60)
    assert second_scheduler.poll() is None
    expect("2021-04-01", notebook)
    expect("2021-05-01", notebook)

    made = sorted(server.get("/v1/forecasts")["items"], key=lambda each: each["created_at"])
    assert [
        (each["issue_date"], each["published_at"][:10], each["state"], each["delivery"]["outcome"])
        for each in made
    ] == [
        ("2021-01-01", "2021-01-01", "published", "on_time"),
        ("2021-02-01", "2021-02-02", "superseded", "waited"),
        ("2021-02-01", "2021-02-20", "published", "on_time"),
        ("2021-03-01", "2021-03-03", "published", "fell_back"),
        ("2021-04-01", "2021-05-03", "published", "on_time"),
        ("2021-05-01", "2021-05-03", "published", "on_time"),
    ]
    ids = [each["id"] for each in made]
    assert [run["forecast"] for run in runs()] == ids
    assert [run["due_at"] for run in runs()[-2:]] == [
        "2021-04-01T12:00:00Z",
        "2021-05-01T12:00:00Z",
    ]
    assert list(map(median, made)) == pytest.approx(medians, rel=1e-6)
    assert [each["model_version"] for each in made] == [2, 3, 4, 1, 5, 5]

    # August brings the observations, and September a revision of them.
    official = "issue_date,exceedance_90,exceedance_50,exceedance_10\n2021-01-01,10,20,30\n"
    server.http.put(
        "/v1/models/runoff/outside-forecasts/nrcs?units=kaf", content=official
    ).raise_for_status()
    assert server.get("/v1/models/runoff/verification")["sources"] == []
    for revision, moment in enumerate(("2021-08-20 12:00", "2021-09-20 12:00")):
        agency.records[GAUGE]["2021-07"] += 500 * revision
        go_to(moment)

        def scored(revision=revision):
            rows = server.get("/v1/models/runoff/verification/scores")["items"]
            return [row["revisions"] for row in rows] == [revision] * 7 and rows

        rows = {row["forecast"]: row for row in eventually(scored, 60)}
        observed = agency.records[GAUGE]["2021-04":"2021-07"].sum()
        losses = [abs(observed - median(each)) / 2 for each in made]
        assert [rows[id]["pinball50"] for id in ids] == pytest.approx(losses)
        assert [rows[id]["source"] for id in ids] == [
            "published", "replaced", "published", "published", "late", "published",
        ]  # fmt: skip
        own, caught_up, outside = server.get("/v1/models/runoff/verification")["sources"]
        assert [(each["source"], each["n"]) for each in (own, caught_up, outside)] == [
            ("published", 4), ("late", 1), ("nrcs", 1),
        ]  # fmt: skip
        assert own["overall"]["pinball50"]["value"] == pytest.approx(
            np.mean(np.take(losses, [0, 2, 3, 5]))
        )
        assert outside["overall"]["pinball50"]["value"] == pytest.approx(abs(observed - 20_000) / 2)
        assert (own["verdict"], outside["comparison"]["n"]) == ("unproven", 1)
    notebook.update(agency.datasets())
    assert [rows[ids[i]]["crps"] for i in (0, 2, 4, 5)] == pytest.approx(
        notebook.scores()["crps"].tolist(), rel=1e-5
    )

    go_to("2021-09-30 23:00")
    assert (len(runs()), [run["status"] for run in runs("feeds")]) == (6, ["succeeded"] * 4)
    assert server.get("/v1/jobs", status="failed")["items"] == []
    # A kill between sending and noting it repeats a delivery, under the same id.
    events = {headers["webhook-id"]: json.loads(body) for headers, body in receiver.requests}
    heard = [
        (each["type"], each["data"].get("forecast") or each["data"]["dataset"])
        for each in events.values()
    ]
    assert sorted(heard) == [("feed.stale", "snow"), *(("forecast.published", id) for id in ids)]

    # A pause is not caught up, and a provider's outage only adds a warning.
    resumed = server.http.post("/v1/schedules/shelved/resume").json()
    assert (resumed["next_at"], resumed["last_run"]) == ("2021-10-01T12:00:00Z", None)
    del agency.provider.files["nrcs/data"]
    rerun = server.job("POST", "/v1/schedules/shelved/runs", json={"issue_date": "2021-05-01"})
    assert (
        "refresh of 'flow' failed"
        in server.get(f"/v1/forecasts/{rerun['forecast']}")["warnings"][0]
    )
