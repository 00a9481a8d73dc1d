"""What goes wrong around a schedule during a year. The data is simulated."""

import pytest

from headwater.products.tables import to_netcdf
from tests.servers import eventually
from tests.service.clock import Clock
from tests.service.test_water_year import GAUGE, PILLOW, RUNOFF, Agency
from tests.specs import NINO34, winter

pytestmark = pytest.mark.parametrize("stack", ["embedded"], indirect=True)
HOLDOUT = {"validation": {"kind": "holdout"}}
DAY = "2019-11-15"
FALL_BACK = {"wait_hours": 0, "then": "fall_back"}


class Desk:
    """A model, its data and its schedule, under one name. The ocean's record ends too early."""

    def __init__(self, server, climate, name):
        self.server, self.climate, self.name = server, climate, name
        self.upload("sst", climate.sst.sel(time=slice("2019-08")))
        self.upload("rain", climate.rain.sel(time=slice("2019-08")))
        self.train()

    def upload(self, part, data, **options):
        self.server.upload(f"{self.name}-{part}", to_netcdf(data), **options)

    def spec(self, method="linear", suffix="", **target):
        predictors = [NINO34 | {"dataset": f"{self.name}-sst"}] if method == "linear" else []
        target |= {"dataset": f"{self.name}-rain"}
        name = self.name + suffix
        return winter(method, name=name, target=target, predictors=predictors, **HOLDOUT)

    def train(self, *arguments, **target):
        return self.server.train(self.spec(*arguments, **target))

    def schedule(self, **settings):
        body = {"model": self.name, "cron": "0 6 29 2 *", "publish": True} | settings
        self.server.http.put(f"/v1/schedules/{self.name}", json=body).raise_for_status()

    def with_fallback(self):
        fallback = self.train("climatology", "-climate")["name"]
        self.schedule(late=FALL_BACK | {"fallback_model": fallback})

    def run(self, day=DAY):
        return self.server.job("POST", f"/v1/schedules/{self.name}/runs", json={"issue_date": day})

    def latest(self):
        return self.server.get("/v1/forecasts/latest", model=self.name)


@pytest.fixture
def desk(server, climate, request):
    return Desk(server, climate, request.node.originalname[5:45].replace("_", "-").strip("-"))


def test_running_now_settles_the_run_that_waits(desk, server, climate):
    desk.schedule()
    waiting, other_day = desk.run(), desk.run("2021-11-15")
    desk.upload("sst", climate.sst)
    now = desk.run()
    runs = {each["id"]: each for each in server.get(f"/v1/schedules/{desk.name}/runs")["items"]}
    assert [runs[each["id"]]["status"] for each in (waiting, other_day, now)] == [
        "skipped", "waiting", "succeeded",
    ]  # fmt: skip
    assert now["id"] in runs[waiting["id"]]["log"][-1]["text"]


def test_a_fallback_never_displaces_the_models_own_forecast(
    own_server, climate, tmp_path, monkeypatch
):
    Clock(tmp_path, monkeypatch, f"{DAY} 12:00")
    desk = Desk(server := own_server(), climate, "winter")
    desk.with_fallback()
    first = desk.run()["forecast"]
    assert desk.run()["forecast"] == desk.latest()["id"] != first, "one makeshift replaces another"
    desk.upload("sst", climate.sst)
    own = desk.run()["forecast"]
    desk.upload("sst", climate.sst.sel(time=slice("2019-08")), mode="replace")
    again = desk.run()
    assert desk.latest()["id"] == own
    assert server.get(f"/v1/forecasts/{again['forecast']}")["state"] == "draft"


def test_no_fallback_for_data_that_is_not_due(desk):
    desk.with_fallback()
    early = desk.run("2019-09-01")
    assert (early["status"], early["forecast"]) == ("failed", None)
    assert "next day of issue is 2019-11-15" in early["error"]


def test_a_changed_fallback_only_matters_once_it_is_needed(desk):
    desk.with_fallback()
    desk.train("climatology", "-climate", locations=["north"])
    assert desk.run("2018-11-15")["status"] == "succeeded"
    error = desk.run()["error"]
    assert "is needed through 2019-10-31" in error
    assert "differ in target.locations" in error


def test_retraining_never_undoes_a_forecasters_new_version(desk, server, climate):
    desk.upload("sst", climate.sst)
    desk.schedule(retrain=True)
    slow = winter("lasso", name=desk.name, target={"dataset": f"{desk.name}-rain"})
    job = server.http.post("/v1/models", json=slow).json()
    assert desk.run()["status"] == "succeeded"
    server.http.get(f"/v1/jobs/{job['id']}", headers={"Prefer": "wait=280"})
    newest = server.get(f"/v1/models/{desk.name}")
    assert (newest["version"], newest["spec"]["method"]["kind"]) == (2, "lasso")


def test_a_failed_retrain_leaves_the_last_version_to_issue(desk, server, climate):
    desk.upload("sst", climate.sst)
    # A second variable leaves the spec ambiguous, while the trained model knows its own.
    (name,) = climate.rain.data_vars
    desk.upload("rain", climate.rain.assign(snow=climate.rain[name]), mode="replace")
    desk.schedule(retrain=True)
    assert desk.run()["status"] == "succeeded"
    forecast = desk.latest()
    assert forecast["model_version"] == 1
    assert forecast["warnings"][0].startswith("Retraining failed")


def test_a_mean_cannot_stand_in_for_a_sum(desk, server):
    late = FALL_BACK | {"fallback_model": desk.train("climatology", "-mean", reduce="mean")["name"]}
    body = {"model": desk.name, "cron": "0 6 29 2 *", "late": late}
    answer = server.http.put("/v1/schedules/mean", json=body)
    assert (answer.status_code, "target.reduce" in answer.text) == (422, True)
    desk.train("climatology", "-mean", reduce="sum")  # which the model leaves unsaid
    assert server.http.put("/v1/schedules/mean", json=body).is_success


def test_a_run_that_a_pause_held_visits_its_sources_again(
    own_server, tmp_path, monkeypatch, request
):
    agency = Agency(clock := Clock(tmp_path, monkeypatch, "2021-01-31 12:00"))
    request.addfinalizer(agency.provider.close)
    server = own_server(sources__nrcs=agency.provider.addresses["nrcs"])
    for name, station, element in (("snow", PILLOW, "WTEQ"), ("flow", GAUGE, "SRVO")):
        source = {"kind": "awdb", "stations": station, "variables": element, "step": "month"}
        body = {"source": source | {"first_day": "1995-10-01"}, "latency_days": 0}
        server.result("PUT", f"/v1/datasets/{name}/source", json=body)
    server.train(RUNOFF | {"name": "runoff"})
    server.http.put("/v1/schedules/monthly", json={"model": "runoff", "cron": "0 6 1 * *"})

    def status():
        return (server.get("/v1/schedules/monthly")["last_run"] or {}).get("status")

    agency.snow_ends = "2020-12"
    clock.set("2021-02-01 06:00")
    eventually(lambda: status() == "waiting")
    server.http.post("/v1/schedules/monthly/pause")
    clock.set("2021-02-03 06:00")
    server.result("POST", "/v1/datasets/snow/refresh")  # after the deadline, and still too early
    agency.snow_ends = None
    clock.set("2021-02-05 06:00")
    server.http.post("/v1/schedules/monthly/resume")
    eventually(lambda: status() in ("succeeded", "failed"))
    assert status() == "succeeded"


def test_a_record_in_new_units_changes_no_forecast_or_score(desk, server, climate):
    desk.schedule()
    desk.run("2017-11-15")
    before = desk.latest()

    def scores():
        server.result("POST", f"/v1/models/{desk.name}/verification")
        rows = server.get(f"/v1/models/{desk.name}/verification/scores")["items"]
        return [rows[0][each] for each in ("observed", "crps")]

    scored, (name,) = scores(), climate.rain.data_vars
    inches = climate.rain.assign({name: (climate.rain[name] / 25.4).assign_attrs(units="in")})
    desk.upload("rain", inches, mode="replace", units="in")
    assert scores() == pytest.approx(scored, rel=1e-4)
    body = {"issue_date": "2017-11-15"}
    after = server.http.post(f"/v1/models/{desk.name}/forecasts", json=body).json()
    assert (after["units"], after["locations"][0]["median"]) == (
        before["units"],
        pytest.approx(before["locations"][0]["median"], rel=1e-4),
    )


def test_a_cron_that_runs_all_year_issues_each_forecast_once(
    own_server, climate, tmp_path, monkeypatch
):
    clock = Clock(tmp_path, monkeypatch, "2019-10-01 12:00")
    desk = Desk(server := own_server(), climate, "winter")
    late = FALL_BACK | {"fallback_model": desk.train("climatology", "-climate")["name"]}
    desk.schedule(cron="0 6 15 * *", late=late)

    def run_on(day):
        clock.set(f"{day} 06:00")

        def ended():
            run = server.get("/v1/schedules/winter")["last_run"]
            return run and run["issue_date"] == day and run["finished_at"] and run["status"]

        return eventually(ended)

    assert [run_on(day) for day in ("2019-10-15", DAY, "2019-12-15")] == [
        "skipped", "succeeded", "skipped",
    ]  # fmt: skip
    assert desk.latest()["delivery"]["outcome"] == "fell_back"
    desk.upload("sst", climate.sst)  # at last, so the model's own forecast replaces the stopgap
    assert [run_on(day) for day in ("2020-01-15", "2020-02-15", "2020-04-15")] == [
        "succeeded", "skipped", "skipped",
    ]  # fmt: skip
    issued = [each["issue_date"] for each in server.get("/v1/forecasts")["items"]]
    assert issued == ["2020-01-15", DAY]

    desk.schedule(cron="0 6 1 9 *")  # which never comes after the day of issue
    clock.set("2021-08-31 06:00")
    assert run_on("2021-09-01") == "failed"


def test_live_scores_pool_only_the_versions_that_forecast_the_same_thing(desk, server):
    def scored(body, day):
        version = server.train(body)["id"]
        issue = {"issue_date": day, "publish": True}
        server.http.post(f"/v1/models/{version}/forecasts", json=issue).raise_for_status()
        server.result("POST", f"/v1/models/{version}/verification")
        rows = server.get(f"/v1/models/{desk.name}/verification/scores")["items"]
        return sorted({int(row["issue_date"][:4]) for row in rows})

    def timed(**timing):
        return desk.spec() | {"timing": desk.spec()["timing"] | timing}

    assert scored(desk.spec(), "2010-11-15") == [2010]
    assert scored(timed(months="Dec-Feb"), "2011-11-15") == [2011]
    assert scored(desk.spec(reduce="mean"), "2012-11-15") == [2012]
    assert scored(desk.spec(combine="sum"), "2013-11-15") == [2013]
    assert scored(desk.spec(locations=["north"]), "2014-11-15") == [2014]
    assert scored(desk.spec("climatology", reduce="sum"), "2015-11-15") == [2010, 2015]
    assert scored(timed(issue=["11-15", "12-15"]), "2016-12-15") == [2010, 2015, 2016]
    assert scored(desk.spec(combine=None), "2017-11-15") == [2017]
    assert scored(desk.spec(combine=None, locations=["north"]), "2018-11-15") == [2017, 2018]
