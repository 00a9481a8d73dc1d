import pytest

import headwater
from headwater.products.tables import to_netcdf
from headwater.simulation import simulate_ensemble
from headwater.studies.diagnostics import DIAGNOSTICS
from tests.specs import FIELD, datasets, winter

RUNS = simulate_ensemble(members=10, years=12, degrees=10)
GRAPH = {"dataset": "runs", "predictor": FIELD}
SPEC = winter(
    {"kind": "gtv", "graph": "pacific", "steps": 4, "rule": "least_error"},
    validation={"kind": "holdout"},
)


@pytest.fixture(scope="module")
def graph(server):
    server.upload("runs", to_netcdf(RUNS))
    return server.result("POST", "/v1/graphs", json=GRAPH | {"name": "pacific"})


@pytest.fixture(scope="module")
def model(server, graph):
    return server.train(SPEC | {"name": "graphed"})


@pytest.fixture(scope="module")
def in_process(climate):
    data = datasets(climate) | {"runs": RUNS}
    graphs = {"pacific": headwater.build_graph(GRAPH, data)}
    return headwater.train(SPEC, data, graphs), data, graphs


def test_a_model_keeps_the_graph_version_that_trained_it(server, graph, model, in_process):
    assert (graph["members"], graph["simulated"]) == (10, True)
    assert (
        server.result("POST", "/v1/graphs", json=GRAPH | {"name": "pacific", "first_year": 1952})[
            "version"
        ]
        == 2
    )
    assert model["spec"]["method"]["graph"] == graph["id"]
    assert server.get("/v1/models/graphed/skill") == in_process[0].skill.model_dump()


def test_a_graph_of_other_predictors_is_refused_at_once(server, graph):
    response = server.http.post(
        "/v1/models", json=SPEC | {"predictors": [FIELD | {"box_degrees": 10}]}
    )
    assert (response.status_code, "does not cover" in response.json()["detail"]) == (422, True)


def test_a_selection_equals_the_librarys_and_an_entry_can_be_promoted(server, model, in_process):
    body = {"candidates": [{"model": "graphed"}, {"method": {"kind": "pcr"}}]}
    job = server.job("POST", "/v1/selections", json=body)
    assert job["parts_total"] == 3, "the model's stored hindcast is used again"
    selection = server.get(job["result"])
    trained, data, graphs = in_process
    expected = headwater.select(body, data, graphs, {"graphed": trained}).leaderboard
    assert selection.items() >= expected.model_dump(mode="json").items()

    promoted = server.result(
        "POST", f"{job['result']}/promote", json={"candidate": "pcr", "name": "chosen"}
    )
    (entry,) = (entry for entry in selection["entries"] if entry["name"] == "pcr")
    assert promoted["skill"]["overall"].items() >= entry["overall"].items()
    assert (
        server.http.post(f"{job['result']}/promote", json={"candidate": "none"}).status_code == 422
    )


@pytest.mark.parametrize("resample", ["years", "members"])
def test_a_bootstrap_in_parts_equals_the_librarys(server, model, in_process, resample):
    options = {"resample": resample, "replicates": 70, "seed": 5}
    bootstrap = server.result("POST", "/v1/models/graphed/bootstraps", json=options)
    summary, table = in_process[0].bootstrap(**options)
    assert bootstrap.items() >= summary.model_dump().items()
    rows = server.get(f"/v1/bootstraps/{bootstrap['id']}/coefficients")["items"]
    assert [row["sd"] for row in rows] == table["sd"].tolist()
    assert table["sd"].max() > 0
    plot = "skill" if resample == "members" else "selection_frequency"
    picture = server.http.get(
        f"/v1/bootstraps/{bootstrap['id']}/plots/{plot}", params={"format": "png"}
    )
    assert picture.content.startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "name", [name for name in DIAGNOSTICS if name not in ("roc", "economic_value")]
)
def test_diagnostics_equal_the_librarys(server, model, in_process, name):
    address, expected = f"/v1/models/graphed/diagnostics/{name}", in_process[0].diagnostic(name)
    assert server.get(address)["items"] == expected.astype(object).where(
        expected.notna(), None
    ).to_dict("records")
    assert server.http.get(address, params={"format": "netcdf"}).content.startswith(b"\x89HDF")
