import numpy as np
from sqlalchemy import func, select

from app.models.tables import FitRow
from headwater.products.tables import to_netcdf
from tests.daily.made_up import DATA, spec, train
from tests.service.conftest import database_of


def test_perfect_prognosis_through_the_service(server):
    runs = DATA["forecasts"]
    server.upload("fields", to_netcdf(DATA["fields"]))
    server.upload("gauges", to_netcdf(DATA["gauges"]))
    server.upload("forecasts", to_netcdf(runs.sel(init=slice("2016-02-20"))))
    model, expected = server.train(spec() | {"name": "storms"}), train()

    def fits():
        with database_of(server).read() as session:
            return session.scalar(select(func.count()).where(FitRow.model_id == model["id"]))

    before = fits()
    server.upload("forecasts", to_netcdf(runs.sel(init=slice("2016-02-21", None))), mode="append")
    forecast = server.http.post("/v1/models/storms/forecasts").json()
    assert (forecast["issue_date"], fits()) == ("2016-02-27", before), "new runs need no new fit"
    np.testing.assert_allclose(
        [place["event"]["chance"] for place in forecast["locations"]],
        [place.event.chance for place in expected.forecast().locations],
        rtol=1e-4,
    )
    assert server.http.get("/v1/models/storms/plots/quantile_fan").text.startswith("<?xml")
    for name in server.get("/v1/models/storms")["diagnostics"]:
        assert server.get(f"/v1/models/storms/diagnostics/{name}")["items"], name
    assert server.http.get("/v1/models/storms/diagnostics/contributions").status_code == 422
    assert server.http.post("/v1/models/storms/bootstraps", json={}).status_code == 422
