from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from tests.specs import winter

NAMES = count()


@pytest.fixture(scope="module")
def reader(server):
    return server.client(server.http.post("/v1/keys", json={"name": "wall"}).json()["secret"])


@pytest.fixture
def model(server):
    spec = winter(
        name=f"outlook{next(NAMES)}",
        target={"keep_locations": True},
        validation={"kind": "holdout"},
    )
    return server.train(spec)["name"]


def post(server, path, status=200, **body):
    response = server.http.post(f"/v1/{path}", json=body)
    assert response.status_code == status, response.text
    return response.json()


def issue(server, model, day="2019-11-15", status=201, **body):
    return post(server, f"models/{model}/forecasts", status, issue_date=day, **body)


def latest(client, model, **query):
    response = client.get("/v1/forecasts/latest", params={"model": model, **query})
    return response.json()["id"] if response.is_success else response.status_code


def sent_field(climate):
    sst = climate.sst.sel(time=slice("2019-07", "2019-10"))["sst"] + 0.5
    return {
        "time": [str(day)[:10] for day in sst.time.to_numpy()],
        "latitude": sst[sst.dims[1]].to_numpy().tolist(),
        "longitude": sst[sst.dims[2]].to_numpy().tolist(),
        "values": sst.astype(object).where(sst.notnull(), None).to_numpy().tolist(),
        "units": sst.units,
    }


def test_a_reader_sees_no_trace_of_a_draft(server, model, reader):
    draft = issue(server, model, "2003-11-15")
    id = draft["id"]
    job = post(server, f"forecasts/{id}/recompute") and server.get("/v1/jobs", limit=1)["items"][0]
    assert (draft["state"], latest(server.http, model)) == ("draft", id)
    assert (latest(reader, model), latest(reader, model, state="draft")) == (404, 403)
    assert latest(reader, model, as_of="2999-01-01") == 404
    hidden = [
        *(f"forecasts/{id}{part}" for part in ("", "/plots/terciles", "/provenance", "/export")),
        f"models/{model}/diagnostics/contributions?forecast={id}",
        f"jobs/{job['id']}",
        f"jobs/{job['id']}/events",
    ]
    for path in hidden:
        statuses = [client.get(f"/v1/{path}").status_code for client in (server.http, reader)]
        assert statuses == [200, 404], path
    for path in ("forecasts", "forecasts?state=draft", "jobs", "datasets/sst/uses", "audit"):
        assert id in server.http.get(f"/v1/{path}").text, path
        assert id not in reader.get(f"/v1/{path}").text, path


def test_a_reissue_supersedes_and_the_past_can_be_read_back(server, model, reader):
    older = issue(server, model, "2018-11-15", publish=True)
    first = post(server, f"forecasts/{issue(server, model)['id']}/publish")
    second = issue(server, model)
    assert latest(server.http, model) == first["id"]
    assert latest(server.http, model, state="draft") == second["id"]
    second = post(server, f"forecasts/{second['id']}/publish", reason="Revised.")
    ended = {
        "state": "superseded",
        "superseded_by": second["id"],
        "ended_at": second["published_at"],
    }
    assert reader.get(f"/v1/forecasts/{first['id']}").json() == first | ended
    assert latest(reader, model) == second["id"]

    post(server, f"forecasts/{second['id']}/withdraw", reason="A bad gauge.")
    assert latest(reader, model) == older["id"]
    for part in ("", "/export"):
        assert reader.get(f"/v1/forecasts/{second['id']}{part}").status_code == 404
    for stood in (older, first, second):
        assert latest(reader, model, as_of=stood["published_at"]) == stood["id"]
    assert latest(reader, model, as_of=first["published_at"].replace("Z", " 00:00")) == first["id"]
    assert latest(reader, model, as_of="2020-01-01") == 404
    assert latest(reader, model, as_of="2020-01-01T00:00") == 422, "a time needs its offset"

    entries = server.get("/v1/audit", subject=second["id"])["items"]
    assert [(each["action"], each["reason"]) for each in entries] == [
        ("forecast.withdrawn", "A bad gauge."),
        ("forecast.published", "Revised."),
        ("forecast.issued", None),
    ]
    for each, state in ((older, "published"), (first, "superseded"), (second, "withdrawn")):
        assert f"is {state}" in post(server, f"forecasts/{each['id']}/publish", 409)["detail"]
    post(server, f"forecasts/{first['id']}/withdraw", 409, reason="Too late.")
    post(server, f"forecasts/{older['id']}/withdraw", 422, reason=" ")


def test_no_what_if_or_replay_displaces_the_outlook(server, model, climate):
    outlook = issue(server, model, publish=True)["id"]
    fields = [sent_field(climate)]
    what_if = issue(server, model, fields=fields)["id"]
    issue(server, model, status=422, fields=fields, publish=True)
    post(server, f"forecasts/{what_if}/publish", 422)
    assert "has ended" in issue(server, model, status=409, publish=True)["detail"]
    issue(server, model, "2010-11-15", publish=True)
    assert latest(server.http, model) == outlook
    post(server, f"forecasts/{what_if}/publish", reason="The provider mailed these.")
    assert latest(server.http, model) == what_if
    assert post(server, f"forecasts/{what_if}/recompute")["confirmed"]


def test_of_drafts_published_at_once_one_stands(server, model):
    drafts = [issue(server, model)["id"] for _ in range(4)]
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda id: server.http.post(f"/v1/forecasts/{id}/publish"), drafts * 2)
        assert sorted(each.status_code for each in answers) == [200] * 4 + [409] * 4
    states = [each["state"] for each in server.get("/v1/forecasts", model=model)["items"]]
    assert sorted(states) == ["published"] + ["superseded"] * 3


def test_an_adjustment_keeps_the_raw_forecast_its_author_and_its_reason(server, model):
    raw = issue(server, model, thresholds=[300])
    whole = raw["locations"][0]
    path = f"forecasts/{raw['id']}/adjustments"
    once = post(server, path, 201, scale=0.5, locations=["area_mean"], reason="Dry soils.")
    twice = post(server, f"forecasts/{once['id']}/adjustments", 201, shift=10, reason="A storm.")
    assert once["locations"][1:] == raw["locations"][1:]
    assert twice["locations"][0]["exceedance"] == pytest.approx(
        {level: amount / 2 + 10 for level, amount in whole["exceedance"].items()}
    )
    assert twice["locations"][0]["chances"][0]["above"] < whole["chances"][0]["above"]
    assert (twice["raw"]["id"], twice["raw"]["locations"][0]["mean"]) == (raw["id"], whole["mean"])
    assert [(each["author"], each["reason"]) for each in twice["adjustments"]] == [
        ("HEADWATER_ADMIN_KEY", "Dry soils."),
        ("HEADWATER_ADMIN_KEY", "A storm."),
    ]
    assert server.get(f"/v1/forecasts/{raw['id']}") == raw
    assert post(server, f"forecasts/{twice['id']}/recompute")["confirmed"]
    for body in (
        {"scale": 2},
        {"reason": "None."},
        {"shift": 1, "locations": ["x"], "reason": "?"},
    ):
        post(server, path, 422, **body)


def test_filters_by_location_and_date(server, model):
    made = [issue(server, model, f"{year}-11-15") for year in (2019, 2018, 2017)]
    ids, place = [each["id"] for each in made], made[0]["locations"][2]

    def found(**filters):
        return [each["id"] for each in server.get("/v1/forecasts", model=model, **filters)["items"]]

    assert found(issued_from="2018-11-15") == ids[:2]
    assert found(issued_to="2018-11-15") == ids[1:]
    assert (found(valid_on="2019-03-31"), found(valid_on="2019-04-01")) == ([ids[1]], [])
    assert (found(location=place["location"]), found(location="nowhere")) == (ids, [])
    only = server.get("/v1/forecasts/latest", model=model, location=place["location"])
    assert only == made[0] | {"locations": [place]}
    assert latest(server.http, model, location="nowhere") == 422


def test_a_public_model_shows_its_published_forecasts_and_nothing_else(server, model):
    nobody = server.client(None)
    published, draft = issue(server, model, publish=True)["id"], issue(server, model)["id"]
    assert latest(nobody, model) == 401
    server.http.put(f"/v1/models/{model}/access", json={"public": True}).raise_for_status()
    assert latest(nobody, model) == published
    assert nobody.get(f"/v1/forecasts/{published}").status_code == 200
    export = f"/v1/forecasts/latest/export?model={model}"
    assert published in nobody.get(export).text
    assert nobody.get(f"{export}&state=draft").status_code == 403
    listed = nobody.get("/v1/forecasts", params={"model": model}).json()["items"]
    assert [each["id"] for each in listed] == [published]
    assert (latest(nobody, model, state="draft"), latest(nobody, model, as_of="2999-01-01")) == (
        403,
        403,
    )
    for path in (
        f"forecasts/{draft}",
        f"forecasts/{draft}/export",
        f"forecasts/{published}/provenance",
        f"models/{model}",
        "forecasts",
    ):
        assert nobody.get(f"/v1/{path}").status_code == 401, path
    assert nobody.post(f"/v1/forecasts/{draft}/publish").status_code == 401
    server.http.put(f"/v1/models/{model}/access", json={"public": False}).raise_for_status()
    assert latest(nobody, model) == 401


def test_the_etag_changes_with_the_forecast(server, model, reader):
    address = f"/v1/forecasts/latest?model={model}"
    issue(server, model, "2018-11-15", publish=True)
    held = {"If-None-Match": reader.get(address).headers["ETag"]}
    assert [reader.get(address, headers=held).status_code for _ in range(2)] == [304, 304]
    issue(server, model, publish=True)
    assert reader.get(address, headers=held).status_code == 200
