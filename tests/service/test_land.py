import io

import numpy as np
import pandas as pd
import xarray as xr

import headwater
from headwater.products.tables import to_netcdf
from tests.hydrology.made_up import (
    CALIBRATION,
    FORCING,
    OBSERVED,
    PARAMETERS,
    RUNS,
    datasets,
    summer,
)
from tests.servers import eventually


def test_from_weather_to_drought_traces(own_server):
    server = own_server()
    server.upload("basins", to_netcdf(OBSERVED))
    server.upload("runs", to_netcdf(RUNS))
    found = server.result("POST", "/v1/calibrations", json=CALIBRATION | {"name": "parameters"})
    expected = headwater.calibrate_land(CALIBRATION, datasets())[1]
    assert found["basins"] == expected.model_dump()["basins"]

    simulation = {"name": "land", "forcing": FORCING, "parameters": PARAMETERS}
    assert server.result("POST", "/v1/simulations", json=simulation)["simulated"]
    for changes, status in (
        ({"name": "basins"}, 409),
        ({"parameters": {"dataset": "basins"}}, 422),
    ):
        assert server.http.post("/v1/simulations", json=simulation | changes).status_code == status
    assert server.http.get("/v1/calibrations/land").status_code == 404

    server.train(summer("land_ensemble") | {"name": "drought"})
    model = headwater.train(summer("land_ensemble"), datasets())
    forecast = server.http.post("/v1/models/drought/forecasts").json()
    np.testing.assert_allclose(
        [place["event"]["chance"] for place in forecast["locations"]],
        [place.event.chance for place in model.forecast().locations],
        rtol=1e-6,
    )
    address = f"/v1/forecasts/{forecast['id']}/traces"
    table = pd.read_csv(io.BytesIO(server.http.get(address, params={"format": "csv"}).content))
    assert len(table) == 92 * 16 * 2
    (path := server.home / "forcing.nc").write_bytes(
        server.http.get(address, params={"content": "forcing"}).content
    )
    rain = model.traces(content="forcing").variables["precipitation"].read(slice(None))
    np.testing.assert_allclose(xr.load_dataset(path).precipitation, rain, rtol=1e-6)
    assert server.http.get("/v1/models/drought/plots/reliability").status_code == 200


def test_an_outlook_through_the_year_and_past_a_recalibration(own_server):
    server = own_server()

    def weather(first, last, **options):
        server.upload("basins", to_netcdf(OBSERVED.sel(time=slice(first, last))), **options)

    def calibrate_and_simulate(**changes):
        server.result(
            "POST", "/v1/calibrations", json=CALIBRATION | {"name": "parameters"} | changes
        )
        server.result("POST", "/v1/simulations", json=simulation)

    def medians(forecast):
        return [place["median"] for place in forecast["locations"]]

    def issue():
        return server.http.post("/v1/models/drought/forecasts", json={"issue_date": july}).json()

    simulation = {"name": "land", "forcing": FORCING, "parameters": PARAMETERS}
    july, spec = "2012-07-01", summer(issue="07-01")
    weather(None, "2012-03-31")
    calibrate_and_simulate()
    server.train(spec | {"name": "drought"})
    schedule = {
        "model": "drought",
        "cron": "0 6 29 2 *",
        "publish": True,
        "late": {"wait_hours": 0},
    }
    assert server.http.put("/v1/schedules/summer", json=schedule).is_success

    # Inside the season, the forecast needs June's soil moisture, which nobody has asked for.
    weather("2012-04-01", "2012-06-30", mode="append")
    run = server.job("POST", "/v1/schedules/summer/runs", json={"issue_date": july})
    assert run["status"] == "succeeded", run
    model = headwater.train(spec, datasets())
    expected = [place.median for place in model.forecast(july).locations]
    np.testing.assert_allclose(
        medians(server.get(f"/v1/forecasts/{run['forecast']}")), expected, 1e-6
    )

    weather("2012-07-01", "2012-08-31", mode="append")
    scores = "/v1/models/drought/verification/scores"
    observed = [row["observed"] for row in eventually(lambda: server.get(scores)["items"])]
    np.testing.assert_allclose(observed, model.hindcast.query("year == 2012")["observed"], 1e-6)

    calibrate_and_simulate(seed=1)
    np.testing.assert_allclose(medians(issue()), expected, 1e-6)
    server.train(spec | {"name": "drought"})
    assert not np.allclose(medians(issue()), expected, 1e-2)
    assert [row["observed"] for row in server.get(scores)["items"]] == observed

    # A basin with a short record must not cost the others their past.
    young = OBSERVED.isel(basin=[0]).sel(time=slice("2009", "2012-08")).assign_coords(basin=["new"])
    server.upload("basins", to_netcdf(young), mode="append")

    def failed():
        return [job for job in server.get("/v1/jobs")["items"] if job["status"] == "failed"]

    assert "would cut the simulation" in eventually(failed)[0]["error"]["detail"]
    assert server.get("/v1/datasets/land")["span"] == {"start": "1992-01-01", "end": "2012-08-31"}

    # Without that version, it follows the weather again.
    assert server.http.delete("/v1/datasets/basins/versions/4").is_success
    weather("2012-09-01", "2012-09-30", mode="append")
    eventually(lambda: server.get("/v1/datasets/land")["span"]["end"] == "2012-09-30")
