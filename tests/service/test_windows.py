import numpy as np
from sqlalchemy import func, select

from app.models.tables import FitRow
from headwater.products.tables import to_netcdf
from tests.service.conftest import database_of
from tests.windows.made_up import STATIONS, train, weeks


def test_weeks_three_and_four_through_the_service(server):
    server.upload("stations", to_netcdf(STATIONS.sel(time=slice("2019-10"))))
    model = server.train(weeks("auto", predictors=[]) | {"name": "weeks"})
    expected = train("auto", predictors=[])
    rows = server.get("/v1/models/weeks/hindcast")["items"]
    np.testing.assert_allclose([row["crps"] for row in rows], expected.hindcast["crps"], rtol=1e-7)
    assert len(server.get("/v1/models/weeks/skill")["by_date"]) == 26

    def fits():
        with database_of(server).read() as session:
            return session.scalar(select(func.count()).where(FitRow.model_id == model["id"]))

    before = fits()
    server.upload("stations", to_netcdf(STATIONS.sel(time=slice("2019-11", None))), mode="append")
    forecast = server.http.post("/v1/models/weeks/forecasts").json()
    assert (forecast["issue_date"], fits()) == ("2020-01-02", before), "new days need no new fit"
    means = [place.mean for place in expected.forecast().locations]
    np.testing.assert_allclose([place["mean"] for place in forecast["locations"]], means, rtol=1e-7)
    assert server.http.get(f"/v1/forecasts/{forecast['id']}/plots/terciles").text.startswith(
        "<?xml"
    )
    for path in ("diagnostics/coefficients", "diagnostics/contributions", "plots/residuals"):
        assert server.http.get(f"/v1/models/weeks/{path}").status_code == 422
    assert server.http.post("/v1/models/weeks/bootstraps", json={}).status_code == 422
