"""For each row of docs/limits.md, a way to pass the limit. All the data is made up.

A trial takes the server and the row's number. It stores what it needs, and returns the attempt: a
function that gives what the service said.
"""

import socket
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from app.http.paging import MAX_PAGE_MB
from tests.servers import ADMIN_KEY
from tests.specs import FIELD, NINO34, winter

HOLDOUT = {"validation": {"kind": "holdout"}}
ENDLESS = winter({"kind": "gtv", "steps": 20}, predictors=[FIELD | {"box_degrees": 10}])
WINDOW = {"kind": "window", "lead_days": 14}


def grid(side, periods, *, step="MS", start="1985-01", members=0):
    """A NetCDF file of noise, in cells a tenth of a degree wide."""
    axes = {"member": np.arange(members)} if members else {}
    axes |= {"time": pd.date_range(start, periods=periods, freq=step)}
    axes |= dict.fromkeys(("lat", "lon"), 0.05 + np.arange(side) / 10)
    values = np.random.default_rng(0).integers(1, 100, [*map(len, axes.values())], np.int8)
    rain = xr.DataArray(values, axes, tuple(axes), "precip", {"units": "mm"})
    return bytes(rain.to_netcdf(engine="scipy"))


def cells(dataset, side, months="Jul-Oct"):
    """A field with a column for each month and each cell of a corner of the grid."""
    region = {"south": 0, "west": 0, "north": side / 10, "east": side / 10}
    return FIELD | {"dataset": dataset, "months": months, "box_degrees": 0.1, "region": region}


DATASETS = {
    "fine": partial(grid, 600, 12),
    "long": partial(grid, 110, 36 * 12),
    "daily": partial(grid, 200, 10, step="D"),
    "runs": partial(grid, 4, 15 * 12, members=3),
}
MODELS = {
    "small": winter(**HOLDOUT),
    "wide": winter("ridge", predictors=[cells("long", 35)], **HOLDOUT),
    "mapped": winter(
        "climatology",
        predictors=[],
        target={"dataset": "long", "combine": None},
        validation={"kind": "holdout", "first_year": 1996},
    ),
}


def need(server, *names):
    for name in names:
        if server.http.get(f"/v1/{'models' if name in MODELS else 'datasets'}/{name}").is_success:
            continue
        if name in MODELS:
            server.train(MODELS[name] | {"name": name})
        else:
            server.upload(name, DATASETS[name]())


def refusal(response):
    """The message, whether the request was refused or its job failed."""
    if response.status_code == 202:
        assert response.json()["status"] == "failed", response.text
        return response.json()["error"]["detail"]
    assert response.is_client_error, response.text[:500]
    return response.text


def request(method, path, *needs, **parts):
    """A trial of one request. Each of ``parts`` is a value, or a function of the limit."""

    def trial(server, limit):
        need(server, *needs)
        made = {name: each(limit) if callable(each) else each for name, each in parts.items()}
        headers = {"Prefer": "wait=250", "Content-Type": "application/json"}
        headers |= made.pop("headers", {})
        return lambda: refusal(server.http.request(method, path, headers=headers, **made))

    return trial


def model(spec, *needs):
    return request("POST", "/v1/models", *needs, json=spec)


def forecast(content, **parts):
    return request("POST", "/v1/models/small/forecasts", "small", content=content, **parts)


def raw(head):
    """For what no client library would send."""

    def trial(server, limit):
        def attempt():
            with socket.create_connection(("127.0.0.1", server.port), 60) as connection:
                connection.sendall(head(limit).encode())
                said = b""
                with suppress(ConnectionResetError):
                    while piece := connection.recv(2**16):
                        said += piece
            assert said.startswith(b"HTTP/1.1 4"), said
            return said.partition(b"\r\n\r\n")[2].decode()

        return attempt

    return trial


def declared_upload(limit):
    return (
        f"PUT /v1/datasets/huge HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        f"Connection: close\r\nContent-Length: {limit * 2**20 + 1}\r\n\r\n"
    )


def megabytes(limit):
    """Of no declared length."""
    return (b" " * 2**20 for _ in range(limit + 1))


def flood(method, path, role=None):
    """With a new key of that role, or else with a new guess each time."""

    def trial(server, limit):
        key = role and server.http.post("/v1/keys", json={"name": "flood", "role": role}).json()

        def attempt():
            with server.client(None) as client:
                for number in range(1000 * limit):
                    secret = key["secret"] if key else f"guess-{number}"
                    headers = {"Authorization": f"Bearer {secret}"}
                    response = client.request(method, path, headers=headers)
                    if response.status_code == 429:
                        assert number >= 9 * limit, "the burst was cut short"
                        return response.text
            return "Nothing was refused."

        return attempt

    return trial


def after(method, path, **parts):
    """The same request, once more than the limit allows."""

    def trial(server, limit):
        for _ in range(limit):
            server.http.request(method, path, **parts).raise_for_status()
        return lambda: refusal(server.http.request(method, path, **parts))

    return trial


def page_of_forecasts(server, limit):
    need(server, "long", "mapped")
    sizes = []
    while sum(sizes[1:]) < limit * 2**20:
        sizes.append(len(server.http.post("/v1/models/mapped/forecasts", json={}).content))

    def attempt():
        page = server.get("/v1/forecasts", model="mapped")
        assert len(page["items"]) == len(sizes) - 1
        assert len(server.get(page["next"])["items"]) == 1
        return f"{MAX_PAGE_MB} MB"

    return attempt


def long_wait(server, limit):
    job = server.get("/v1/jobs", status="succeeded")["items"][0]["id"]
    asked = {"Prefer": f"wait={limit + 1}"}
    return lambda: server.http.get(f"/v1/jobs/{job}", headers=asked).headers["Preference-Applied"]


def bootstrap(of, replicates, *needs):
    path = f"/v1/models/{of}/bootstraps"
    return request("POST", path, *needs, of, json=lambda n: {"replicates": replicates(n)})


TRIALS = {
    "A dataset's upload": raw(declared_upload),
    "A forecast request, a source, or any other file": forecast(megabytes),
    "Any other JSON body": request("POST", "/v1/models", content=megabytes),
    "The address and headers": raw(lambda n: "GET / HTTP/1.1\r\nX: ".ljust(n * 2**10 + 1, "x")),
    "The sign-in form": request("POST", "/ui/sign-in", content=lambda n: "k" * (n + 1)),
    "Nesting of JSON": request(
        "POST", "/v1/models", content=lambda n: "[" * (n + 1) + "]" * (n + 1)
    ),
    "Named fields in JSON": model(lambda n: dict.fromkeys(map(str, range(n + 1)))),
    "Lists and objects in JSON": model(lambda n: [[]] * n),
    "The same in a source, whose basins spend one on each point": request(
        "PUT", "/v1/datasets/outlined/source", json=lambda n: {"basins": {"points": [[]] * n}}
    ),
    "Values in JSON": forecast(lambda n: "[" + "0," * n + "0]"),
    "Values in a file sent with a forecast request": forecast(
        lambda n: grid(600, n // 600**2 + 1), headers={"Content-Type": "application/x-netcdf"}
    ),
    "Training years": model(lambda n: winter(train_from=2021 - n)),
    "Targets in a model": model(winter(target={"dataset": "long", "combine": None}), "long"),
    "Targets in a model with no observed predictor": model(
        MODELS["mapped"] | {"target": {"dataset": "fine"}}, "fine"
    ),
    "Days x locations of a window model": model(
        {"timing": WINDOW, "target": {"dataset": "daily", "combine": "mean"}}, "daily"
    ),
    "Predictors in a spec": model(lambda n: winter(predictors=[NINO34] * (n + 1))),
    "Columns that they make": model(winter("ridge", predictors=[cells("long", 71)]), "long"),
    "Grid cells x periods x years that one predictor reads": model(
        winter("ridge", predictors=[FIELD | {"dataset": "fine", "months": "Nov-Oct"}]), "fine"
    ),
    "Edges in one graph": model(
        winter({"kind": "gtv", "thresholds": 0}, predictors=[cells("long", 35)], **HOLDOUT), "long"
    ),
    "Columns of a climate-model graph": request(
        "POST",
        "/v1/graphs",
        "runs",
        "long",
        json={"dataset": "runs", "predictor": cells("long", 45)},
    ),
    "Steps, or listed values, of one penalty": model(
        lambda n: winter({"kind": "lasso", "steps": n + 1})
    ),
    "Settings that a penalised method tunes among": model(winter({"kind": "gtv", "steps": 82})),
    "Members of `auto`": model(
        lambda n: winter({"kind": "auto", "members": [{"method": {"kind": "ridge"}}] * (n + 1)})
    ),
    "Candidates in a selection": request(
        "POST", "/v1/selections", json=lambda n: {"candidates": [{}] * (n + 1)}
    ),
    "Replicates of a bootstrap": bootstrap("small", lambda n: n + 1),
    "Replicates x columns of a bootstrap": bootstrap("wide", lambda n: n // 4900 + 1, "long"),
    "Replicates of an analysis": request(
        "POST",
        "/v1/analyses",
        json=lambda n: {
            "index": {"dataset": "sst"},
            "response": {"dataset": "rain"},
            "replicates": n + 1,
        },
    ),
    "Thresholds, or exceedance levels, in a request": request(
        "POST", "/v1/models/small/forecasts", "small", json=lambda n: {"thresholds": [1] * (n + 1)}
    ),
    "Locations x thresholds and levels": request(
        "POST",
        "/v1/models/mapped/forecasts",
        "long",
        "mapped",
        json=lambda n: {"thresholds": list(range(n // 110**2 + 1))},
    ),
    "Values in a GeoJSON or Delft-FEWS export": request(
        "GET", "/v1/models/mapped/hindcast/export?format=geojson", "long", "mapped"
    ),
    "Webhooks": after(
        "POST",
        "/v1/webhooks",
        json={"url": "http://127.0.0.1/never-sent", "events": ["feed.stale"]},
    ),
    "Items in a page": request("GET", "/v1/jobs", params=lambda n: {"limit": n + 1}),
    "A page of forecasts": page_of_forecasts,
    "`Prefer: wait`": long_wait,
    "Unknown keys and sign-ins from one address": flood("GET", "/v1/jobs"),
    "Reads with one key": flood("GET", "/v1/keys", "reader"),
    "Changes with one key": flood("POST", "/v1/keys", "reader"),
    "Work on one job, over all workers": model(ENDLESS),
    "A worker's memory": model(ENDLESS),
    "Jobs queued or running": after(
        "PUT", "/v1/datasets/queued", content="date,flow\n2020-01-01,1"
    ),
}
# These defaults would take hours or a larger machine to reach, so their trials lower them.
_SLOW = {"max_reads_per_second": 5, "max_writes_per_second": 3, "max_queued_jobs": 4, "workers": 0}
LOWERED = {
    "max_reads_per_second": _SLOW,
    "max_writes_per_second": _SLOW,
    "max_queued_jobs": _SLOW,
    "max_job_hours": {"max_job_hours": 0.0002},
    "max_worker_mb": {"max_worker_mb": 200},
}
