import csv
import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import headwater
from headwater.products.tables import to_netcdf
from tests.specs import FIELD, NINO34, datasets, winter

SPEC = winter("auto", target={"keep_locations": True})


@pytest.fixture(scope="module")
def model(server):
    return server.train(SPEC | {"name": "basins"})


@pytest.fixture(scope="module")
def in_process(climate):
    return headwater.train(SPEC, datasets(climate))


def issue(server, model="basins", **request):
    response = server.http.post(f"/v1/models/{model}/forecasts", **request)
    assert response.status_code == 201, response.text
    return response.json()


def means(forecast):
    return [place["mean"] for place in forecast["locations"]]


def test_the_service_gives_the_librarys_numbers(server, model, in_process):
    assert server.get(f"/v1/models/{model['id']}/skill") == in_process.skill.model_dump()
    rows = server.get("/v1/models/basins/hindcast")["items"]
    assert [row["crps"] for row in rows] == in_process.hindcast["crps"].tolist()
    rows = server.get("/v1/models/basins/coefficients")["items"]
    assert [row["coefficient"] for row in rows] == in_process.coefficients["coefficient"].tolist()
    assert model["settings"] == in_process.settings
    forecast = issue(server)
    assert forecast.items() >= in_process.forecast().model_dump(mode="json").items()
    assert forecast["simulated"]


def test_tables_are_paged_or_come_whole_as_files(server, model, in_process):
    address, expected = "/v1/models/basins/hindcast", in_process.hindcast["mean"].tolist()
    first = server.get(address, limit=50)
    second = server.get(first["next"])
    assert ([row["mean"] for row in first["items"] + second["items"]], second["next"]) == (
        expected,
        None,
    )
    text = server.http.get(address, headers={"Accept": "text/csv"}).text
    assert [float(row["mean"]) for row in csv.DictReader(io.StringIO(text))] == expected
    cube = xr.open_dataset(
        server.http.get(address, params={"format": "netcdf"}).content, engine="netcdf4"
    )
    assert (cube["mean"].sel(location="area_mean").to_numpy().tolist(), cube["mean"].units) == (
        expected[::4],
        "mm",
    )


def test_a_past_date_gets_its_own_fit_and_equals_the_hindcast(server, model, in_process):
    forecast = issue(server, json={"issue_date": "2009-11-20"})
    assert (forecast["issue_date"], forecast["trained_through"]) == ("2009-11-20", 2009)
    assert means(forecast) == in_process.hindcast.query("water_year == 2010")["mean"].tolist()


def test_an_impatient_caller_gets_the_job(server, model):
    response = server.http.post(
        "/v1/models/basins/forecasts",
        json={"issue_date": "2003-11-15"},
        headers={"Prefer": "wait=0"},
    )
    assert response.status_code == 202
    job = server.http.get(response.headers["Location"], headers={"Prefer": "wait=60"}).json()
    assert server.get(job["result"])["water_year"] == 2004


def test_latest_is_the_latest_issue_date_and_answers_any_threshold(server, model):
    newest = issue(server)
    issue(server, json={"issue_date": "2009-11-15"})
    assert server.get("/v1/forecasts/latest", model="basins") == newest
    wet_end = newest["locations"][0]["exceedance"]["10"]
    place = server.get("/v1/forecasts/latest", model="basins", thresholds=wet_end, exceedance=5)[
        "locations"
    ][0]
    assert place["chances"] == [{"threshold": wet_end, "above": pytest.approx(0.1)}]
    assert place["exceedance"]["5"] > wet_end


def test_new_data_is_used_without_retraining(server, climate):
    server.upload("growing", to_netcdf(climate.sst.sel(time=slice("2019"))))
    server.train(winter(name="grown", predictors=[NINO34 | {"dataset": "growing"}]))
    assert issue(server, "grown")["water_year"] == 2020
    server.upload("growing", to_netcdf(climate.sst))
    forecast = issue(server, "grown")
    assert (forecast["water_year"], forecast["provenance"]["datasets"]["growing"]["version"]) == (
        2021,
        2,
    )
    assert server.train(winter(name="grown"))["version"] == 2


def test_a_longer_and_wider_dataset_changes_neither_the_target_nor_a_holdout(server, climate):
    server.upload("widening", to_netcdf(climate.rain.isel(basin=[0, 2], time=slice(300))))
    server.train(
        winter(name="held", target={"dataset": "widening"}, validation={"kind": "holdout"})
    )
    before = issue(server, "held", json={"issue_date": "2008-11-15"})
    server.upload("widening", to_netcdf(climate.rain))
    after = issue(server, "held", json={"issue_date": "2008-11-15"})
    assert after["provenance"]["datasets"]["widening"]["version"] == 2
    assert (means(after), after["trained_through"]) == (means(before), before["trained_through"])


def test_a_forecast_dated_in_the_future_does_not_become_the_latest(server):
    server.train(winter("climatology", name="typo", predictors=[]))
    real = issue(server, "typo")
    issue(server, "typo", json={"issue_date": "2205-11-15"})
    assert server.get("/v1/forecasts/latest", model="typo")["id"] == real["id"]


class TestSentFields:
    @pytest.fixture
    def warm(self, climate):
        return (climate.sst.sst.sel(time=slice("2020-07", "2020-10")) + 274.15).assign_attrs(
            units="K"
        )

    @staticmethod
    def as_json(field):
        values = field.astype(object).where(field.notnull(), None).to_numpy().tolist()
        axes = {"latitude": field.lat.data.tolist(), "longitude": field.lon.data.tolist()}
        time = field.time.dt.strftime("%Y-%m-%d").data.tolist()
        return {"fields": [{"time": time, **axes, "values": values, "units": field.units}]}

    def test_as_json_or_as_a_file(self, server, model, in_process, warm):
        expected = [place.mean for place in in_process.forecast(fields={"sst": warm}).locations]
        assert expected != means(issue(server))
        from_file = issue(server, content=to_netcdf(warm.to_dataset()))
        np.testing.assert_allclose(
            [means(from_file), means(issue(server, json=self.as_json(warm)))], [expected] * 2
        )
        assert list(from_file["provenance"]["sent"]) == ["sst"]
        table = server.get("/v1/models/basins/diagnostics/contributions", forecast=from_file["id"])
        assert np.mean([row["anomaly"] for row in table["items"]]) > 0.3

    def test_wrong_fields_are_refused_and_store_nothing(self, server, model, warm):
        before = server.get("/v1/forecasts", model="basins")["total"]
        ragged = self.as_json(warm)
        ragged["fields"][0]["values"].pop()
        for request, cause in [
            ({"json": self.as_json(warm.assign_coords(lon=warm.lon + 1))}, "grid"),
            ({"json": self.as_json(warm.assign_attrs(units="degF"))}, "units"),
            ({"json": ragged}, "shape"),
            ({"content": to_netcdf(warm.to_dataset())[:3000]}, "truncated"),
            ({"json": {"issue_date": "2020-11-05"}}, "not published until 2020-11-11"),
            ({"json": {"issue_date": "2021-11-15"}}, "missing sst"),
            ({"json": {"issue_date": "1990-11-15"}}, "Too few years"),
            ({"json": {"issue": "2020-11-15"}}, "issue"),
            ({"json": {"thresholds": [1]}, "params": {"thresholds": 2}}, "not both"),
            ({"json": {}, "params": {"units": "mm"}}, "describes a file"),
        ]:
            response = server.http.post("/v1/models/basins/forecasts", **request)
            assert (response.status_code, cause in response.json()["detail"]) == (422, True), (
                response.text
            )
        assert server.get("/v1/forecasts", model="basins")["total"] == before


@pytest.mark.parametrize(
    ("changes", "field", "cause"),
    [
        ({"target": {"dataset": "nowhere"}}, "dataset", "no dataset 'nowhere'"),
        ({"target": {"variable": "snow"}}, "target.variable", "no variable 'snow'"),
        (
            {"predictors": [FIELD | {"region": {"west": 0, "east": 9}}]},
            "predictors.0.region",
            "region is empty",
        ),
        ({"train_from": 2015}, "predictors", "Too few years"),
        ({"timing": {"months": "Nov-Mar", "issue": "11-01"}}, "predictors.0", "not published"),
        ({"method": {"kind": "gtv", "graph": "none"}}, "method.graph", "no graph 'none'"),
        ({"method": {"kind": "magic"}}, "method", "'magic'"),
    ],
)
def test_what_is_plainly_wrong_is_refused_at_once(server, changes, field, cause):
    response = server.http.post("/v1/models", json=winter(**changes))
    assert (response.status_code, response.headers["content-type"]) == (
        422,
        "application/problem+json",
    )
    (fault,) = response.json()["errors"]
    assert (fault["field"], cause in fault["message"]) == (field, True)


def test_a_failed_training_stores_no_model(server):
    land = FIELD | {"region": {"south": 30, "north": 40, "west": 240, "east": 260}}
    job = server.job(
        "POST", "/v1/models", json=winter("ridge", name="landlocked", predictors=[land])
    )
    assert (job["status"], job["error"]["status"]) == ("failed", 422)
    assert "all land" in job["error"]["detail"]
    assert server.http.get("/v1/models/landlocked").status_code == 404


def test_hostile_names_stay_text(server, climate):
    names = ["=1+1", "<script>$x$</script>", "b"]
    server.upload("odd", to_netcdf(climate.rain.assign_coords(basin=names)))
    server.train(winter(name="odd", target={"dataset": "odd", "combine": None}))
    text = server.http.get("/v1/models/odd/hindcast", params={"format": "csv"}).text
    assert pd.read_csv(io.StringIO(text))["location"][:2].tolist() == ["'=1+1", names[1]]
    picture = server.http.get("/v1/models/odd/plots/hindcast", params={"location": names[1]})
    assert picture.headers["content-type"] == "image/svg+xml"
    assert "<script" not in picture.text


def test_an_idempotency_key_makes_one_of_each(server, model):
    def post(path, body):
        return server.http.post(path, json=body, headers={"Idempotency-Key": path})

    for path, body, other in [
        ("/v1/models", winter(), winter("ridge")),
        ("/v1/models/basins/forecasts", {}, {"thresholds": [1]}),
    ]:
        assert post(path, body).json()["id"] == post(path, body).json()["id"]
        assert "different request" in post(path, other).json()["detail"]


def test_a_reader_is_explained_only_what_is_published(server):
    server.train(winter(name="explained"))
    reader = server.client(server.http.post("/v1/keys", json={"name": "board"}).json()["secret"])
    address = "/v1/models/explained/diagnostics/contributions"
    draft = issue(server, "explained")
    assert reader.get(address).status_code == 404
    server.http.post(f"/v1/forecasts/{draft['id']}/publish", json={})
    assert reader.get(address).json() == server.get(address)
