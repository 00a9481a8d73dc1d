import io

import pandas as pd
import pytest

import headwater
from app.cli.display import show_results
from headwater.enso.simulation import simulate_enso
from headwater.products.tables import to_netcdf

WORLD = simulate_enso(years=30, quadratic=1.5)
SPEC = {
    "index": {"dataset": "enso-sst"},
    "response": {"dataset": "enso-land"},
    "replicates": 250,
    "starts": 2,
}
HERE = "/v1/analyses/response"


@pytest.fixture(scope="module")
def analysis(server):
    server.upload("enso-sst", to_netcdf(WORLD.sst))
    server.upload("enso-land", to_netcdf(WORLD.land))
    job = server.job("POST", "/v1/analyses", json=SPEC | {"name": "response"})
    assert (job["status"], job["parts_total"]) == ("succeeded", 6), job
    return server.get(job["result"])


@pytest.fixture(scope="module")
def in_process():
    return headwater.analyse(SPEC, {"enso-sst": WORLD.sst, "enso-land": WORLD.land})


def test_an_analysis_in_parts_equals_the_librarys(server, analysis, in_process):
    assert analysis.items() >= in_process.summary.model_dump(mode="json").items()
    assert server.get("/v1/analyses", name="response")["items"][0]["id"] == analysis["id"]
    options = {"index": 9, "index_units": "physical", "units": "standardised"}
    scenario = server.get(f"{HERE}/scenario", **options)
    assert scenario == in_process.scenario(**options).model_dump()
    assert (scenario["outside_range"], scenario["simulated"]) == (True, True)
    rows = server.get(f"{HERE}/scenario/table", **options)["items"]
    assert rows[0].items() > scenario["locations"][0].items()


@pytest.mark.parametrize("path", ["maps/residual", "components", "skill", "index", "curve"])
def test_tables_as_json_and_csv(server, analysis, in_process, path):
    expected = in_process.table(path.removeprefix("maps/"))
    assert server.get(f"{HERE}/{path}", limit=9999)["items"] == expected.to_dict("records")
    text = server.http.get(f"{HERE}/{path}", params={"format": "csv"}).text
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(text)), expected, check_dtype=False)


def test_figures(server, analysis):
    assert "OUTSIDE THE" in server.http.get(f"{HERE}/plots/scenario?index=9").text
    curve = server.http.get(f"{HERE}/plots/curve?location=43N_274E&format=png")
    assert curve.content.startswith(b"\x89PNG")


def test_refusals(server, analysis):
    for response, reason in (
        (server.http.post("/v1/analyses", json=SPEC | {"last_year": 1965}), "Too few winters"),
        (server.http.get(f"{HERE}/scenario?index=nan"), "index"),
        (server.http.get(f"{HERE}/curve?location=moon"), "no location 'moon'"),
    ):
        assert (response.status_code, reason in response.json()["detail"]) == (422, True)
    assert server.http.get("/v1/analyses/none").json()["detail"] == "There is no analysis 'none'."
    assert server.client(None).get(HERE).status_code == 401


def test_its_datasets_cannot_be_deleted(server, analysis):
    response = server.http.delete("/v1/datasets/enso-land")
    assert (response.status_code, "analysis" in response.text) == (409, True)


def test_the_terminal_shows_it(analysis, capsys):
    show_results(
        {("analyses", "a"): analysis, ("analyses", "b"): analysis | {"without_strongest": None}}
    )
    shown = capsys.readouterr().out
    assert (shown.count("SIMULATED DATA"), shown.count("without the strongest")) == (2, 1)
    assert f"{analysis['response']['p_value']:.3f}" in shown
