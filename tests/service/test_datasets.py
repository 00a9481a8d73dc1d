import numpy as np
import pytest
from sqlalchemy import func, select

from app.chunks.tables import ChunkRow
from headwater.products.tables import to_netcdf
from tests.service.conftest import database_of

TABLE = b"date,station,precip (mm)\n2020-01-01,007,25.4\n2020-02-01,007,\n2020-04-01,007,50.8\n"


def count_chunks(server):
    with database_of(server).read() as session:
        return session.scalar(select(func.count()).select_from(ChunkRow))


def test_describes_a_grid(server):
    dataset = server.get("/v1/datasets/sst")
    assert dataset["span"] == {"start": "1985-01-01", "end": "2020-12-31"}
    assert (dataset["step"], dataset["latency_days"], dataset["simulated"]) == ("month", 10, True)
    assert dataset["location_count"] == 96
    (variable,) = dataset["variables"]
    assert (variable["units"], variable["empty_locations"], variable["missing_share"]) == (
        "degC",
        6,
        0,
    )


def test_series_come_back_as_sent_and_convert(server, climate):
    series = server.get("/v1/datasets/sst/series", location="5N_205E", units="K")
    expected = climate.sst.sst.sel(lat=5, lon=205).to_numpy().astype(float) + 273.15
    np.testing.assert_allclose(series["values"], expected, rtol=1e-12)
    assert series["time"][:2] == ["1985-01-01", "1985-02-01"]


def test_a_table_keeps_its_gaps_and_ids(server):
    dataset = server.upload("gauge", TABLE)
    assert dataset["gaps"] == [{"start": "2020-02-01", "end": "2020-03-31"}]
    series = server.get("/v1/datasets/gauge/series", units="inches")
    assert (series["location"], series["values"]) == (
        "007",
        [pytest.approx(1), None, pytest.approx(2)],
    )


def test_versions_are_immutable_and_keep_what_was_said_once(server):
    server.upload("revised", TABLE, latency_days=9)
    server.result("PUT", "/v1/datasets/revised/locations", content=b"id,area\n7,120\n")
    assert server.upload("revised", TABLE)["version"] == 2
    newest = server.upload("revised", TABLE.replace(b"25.4", b"30"))
    assert (newest["version"], newest["latency_days"], newest["locations"][0]["area_km2"]) == (
        3,
        9,
        120,
    )
    assert server.get("/v1/datasets/revised/series", version=1)["values"][0] == 25.4


def test_a_form_joins_files_and_describes_locations(server, climate):
    halves = [
        climate.rain.isel(time=part).drop_vars("area") for part in (slice(100, None), slice(100))
    ]
    files = [("file", to_netcdf(half)) for half in halves] + [
        ("locations", b"basin;area km2\nnorth;1,5\n")
    ]
    dataset = server.result("PUT", "/v1/datasets/joined", files=files)
    assert [place["area_km2"] for place in dataset["locations"]] == [1.5, None, None]
    series = server.get("/v1/datasets/joined/series", location="south")
    assert series["values"] == climate.rain.precip.sel(basin="south").to_numpy().tolist()


@pytest.mark.parametrize("format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_truncated_file_fails_and_stores_nothing(server, climate, tmp_path, format):
    climate.sst.to_netcdf(path := tmp_path / "whole.nc", format=format)
    before = count_chunks(server)
    job = server.job("PUT", "/v1/datasets/cut", content=path.read_bytes()[:-5000])
    assert job["status"] == "failed"
    assert "truncated" in job["error"]["detail"]
    assert server.http.get("/v1/datasets/cut").status_code == 404
    assert count_chunks(server) == before


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"variable": "snow", "location": "north"}, "no variable 'snow'"),
        ({}, "Say which location"),
        ({"location": "east"}, "no location 'east'"),
        ({"location": "north", "units": "degC"}, "cannot be converted"),
        ({"location": "north", "units": "9**9**9**9"}, "cannot be converted"),
    ],
)
def test_bad_series_requests_name_the_cause(server, query, cause):
    response = server.http.get("/v1/datasets/rain/series", params=query)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


def test_empty_bodies_and_unknown_options_are_refused_at_once(server):
    assert "empty" in server.http.put("/v1/datasets/nothing").json()["detail"]
    response = server.http.put("/v1/datasets/nothing", params={"latency": 3}, content=TABLE)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, "latency")
