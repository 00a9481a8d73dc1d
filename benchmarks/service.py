"""Whole jobs through HTTP, on an embedded service, with the peak memory of a worker."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import xarray as xr

from app.cli.client import Client, Json
from app.cli.dataset_entry import DatasetEntry
from app.cli.hosting import private_service
from benchmarks._common import DATA, peak_memory
from benchmarks._servers import STUDY, upload_study
from benchmarks.solver import cvxpy_warm_fit

GTV = STUDY["models"]["gtv"]


@contextmanager
def _service(workers: int) -> Iterator[Client]:
    with private_service(None, workers) as (url, key):
        client = Client(url, key, use_proxy=False)
        for job in upload_study(client):
            client.finish(job)
        warm_up = GTV | {"method": {"kind": "gtv", "steps": 2, "thresholds": 0.9}}
        client.finish(client.call("POST", "/v1/models", json=warm_up))
        yield client


def _run(client: Client, label: str, path: str, body: Json) -> float:
    started = time.perf_counter()
    with peak_memory(children_only=True) as peaks:
        client.finish(client.call("POST", path, json=body))
    elapsed = time.perf_counter() - started
    print(f"{label}: {elapsed:.1f} s, {max(peaks):.0f} MB a worker", flush=True)
    return elapsed


def _simulated_runs(path: Path) -> None:
    """40 members of 66 years, drawn with COBE's covariance, so that the graphs are as dense."""
    sst = xr.open_dataset(DATA / STUDY["datasets"]["sst"]["file"])["sst"]
    boxes = sst.coarsen(lat=5, lon=5).mean()
    years = boxes.to_numpy().reshape(60, 12, -1)[:, 6:10].reshape(60, -1)
    anomalies = (
        years
        - np.polynomial.polynomial.polyval(
            np.arange(60), np.polyfit(np.arange(60), np.nan_to_num(years), 1)[::-1]
        ).T
    )
    drawn = np.random.default_rng(0).normal(size=(40, 66, 60)) @ anomalies / np.sqrt(60)
    time_axis = [
        pd.Timestamp(year, month, 1) for year in range(1940, 2006) for month in range(7, 11)
    ]
    axes = {
        "member": [f"run{n}" for n in range(40)],
        "time": time_axis,
        "lat": boxes.lat,
        "lon": boxes.lon,
    }
    runs = xr.DataArray(
        drawn.reshape(40, 264, *boxes.shape[1:]).astype(np.float32), axes, name="anomaly"
    )
    runs.assign_attrs(units="K").to_dataset().assign_attrs(simulated=1).to_netcdf(path)


def _paper_study(client: Client) -> None:
    with TemporaryDirectory() as folder:
        _simulated_runs(path := Path(folder) / "runs.nc")
        client.finish(DatasetEntry(file=path).start(client, "runs", path, None))
    model = GTV | {
        "name": "paper",
        "target": GTV["target"] | {"keep_locations": True},
        "validation": {"kind": "holdout", "first_year": 2001},
        "method": {
            "kind": "gtv",
            "graph": "runs",
            "recency": 0.9,
            "rule": "least_error",
            "l1s": (np.logspace(-1, 1, 10) / 25).tolist(),
            "tvs": (np.logspace(-3, -1, 10) / 25).tolist(),
        },
    }
    graph = {"name": "runs", "dataset": "runs", "predictor": GTV["predictors"][0]}
    total = (
        _run(client, "  graph of 40 simulated members", "/v1/graphs", graph)
        + _run(client, "  19 targets x 3 thresholds x 100 pairs x 5 folds", "/v1/models", model)
        + _run(
            client,
            "  1,000 bootstrap replicates",
            "/v1/models/paper/bootstraps",
            {"resample": "members"},
        )
    )
    each = {threshold: cvxpy_warm_fit(threshold, "SCS") for threshold in (0.35, 0.5, 0.75)}
    peer = 19 * 500 * sum(each.values()) + 1000 * each[0.5]
    print(
        f"the paper's study: {total:.1f} s; cvxpy on one core {peer / 3600:.1f} h; "
        f"{peer / total:,.0f}x"
    )


def main() -> None:
    with _service(1) as client:
        one = _run(client, "30-year nested gtv hindcast, 1 worker", "/v1/models", GTV)
    with _service(2) as client:
        two = _run(client, "30-year nested gtv hindcast, 2 workers", "/v1/models", GTV)
        print(f"two workers are {one / two:.2f}x as fast as one")
        _run(client, "30-year nested auto hindcast", "/v1/models", STUDY["models"]["auto"])
        _paper_study(client)
        fine = {"predictors": [GTV["predictors"][0] | {"box_degrees": 5}]}
        _run(client, "auto at 5 degrees, 30 years", "/v1/models", STUDY["models"]["auto"] | fine)
        holdout = {"validation": {"kind": "holdout", "first_year": 1981}}
        _run(client, "gtv at 5 degrees, one fit on 30 years", "/v1/models", GTV | fine | holdout)
