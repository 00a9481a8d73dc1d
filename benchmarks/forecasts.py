"""The latest of 100,000 forecasts beside a bare route, and a forecast from a posted field."""

import asyncio
import json
import subprocess
import sys
import time
from datetime import timedelta
from itertools import count

import numpy as np
import psutil
import xarray as xr

from app.cli.client import Client
from app.database import Database
from app.forecasts.tables import ForecastRow
from app.schema import METADATA
from app.settings import Settings
from benchmarks._common import DATA
from benchmarks._servers import STUDY, serving, upload_study
from tests.servers import ADMIN_KEY, Server, eventually, free_port

STORED, CONNECTIONS, SECONDS, ROUNDS = 100_000, 16, 2, 5
LATEST = "/v1/forecasts/latest?model=gtv"
BARE = """
import sys, fastapi, uvicorn
app, body = fastapi.FastAPI(), open(sys.argv[2], "rb").read()
@app.get("/v1/forecasts/latest")
async def latest():
    return fastapi.Response(body, media_type="application/json")
uvicorn.run(app, port=int(sys.argv[1]), log_config=None, access_log=False)
"""


def _load(port: int, key: str, seconds: float, *, remembered: bool = True) -> list[float]:
    """Each request's time. Plain sockets, since an HTTP library would be the slower side."""
    head = f"GET {LATEST} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
    times, numbers, until = [], count(), time.perf_counter() + seconds

    async def ask() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (started := time.perf_counter()) < until:
            # A tag that nobody has sent before makes the service look in the database.
            tag = "" if remembered else f'If-None-Match: "{next(numbers)}"\r\n'
            writer.write(f"{head}{tag}\r\n".encode())
            answer = await reader.readuntil(b"\r\n\r\n")
            assert answer.startswith(b"HTTP/1.1 200"), answer
            await reader.readexactly(int(answer.split(b"content-length: ")[1].split()[0]))
            times.append(time.perf_counter() - started)
        writer.close()

    async def together() -> None:
        await asyncio.gather(*(ask() for _ in range(CONNECTIONS)))

    asyncio.run(together())
    return times


def _cpu_seconds(pid: int) -> float:
    return float(sum(psutil.Process(pid).cpu_times()[:2]))


def _rates(pid: int, port: int, key: str, remembered: bool = True) -> tuple[float, float]:
    """Requests a second, by the clock and by the server's own processor time."""
    before = _cpu_seconds(pid)
    done = len(_load(port, key, SECONDS, remembered=remembered))
    return done / SECONDS, done / (_cpu_seconds(pid) - before)


def _fill(server: Server, forecast_id: str) -> None:
    """Copies of one forecast on earlier days, all under the one name, a third of them drafts."""
    url = server.settings.get("database_url")
    database = Database(Settings(home=server.home / "store", database_url=url).database)
    for first in range(1, STORED, 5000):
        with database.write() as session:
            row = session.get_one(ForecastRow, forecast_id)
            values = {column.name: getattr(row, column.name) for column in row.__table__.columns}
            copies = [
                values
                | {"id": f"forecast_{n:024x}", "issue_date": row.issue_date - timedelta(n // 3 + 1)}
                | {"state": ("published", "superseded", "draft")[n % 3]}
                for n in range(first, min(first + 5000, STORED))
            ]
            session.execute(METADATA.tables["forecasts"].insert(), copies)


def _latest(server: Server, forecast_id: str) -> None:
    _fill(server, forecast_id)
    key = server.http.post("/v1/keys", json={"name": "dashboard"}).json()["secret"]
    (body := server.home / "body.json").write_bytes(server.http.get(LATEST).content)
    bare = subprocess.Popen([sys.executable, "-c", BARE, str(port := free_port()), body])
    try:
        eventually(lambda: psutil.Process(bare.pid).net_connections("tcp"))
        own = server.process.pid, server.port, key
        rounds = np.array(
            [
                [_rates(bare.pid, port, key), _rates(*own), _rates(*own, False)]
                for _ in range(ROUNDS)
            ]
        )
    finally:
        bare.terminate()
        bare.wait()
    peer, *ours = np.median(rounds, axis=0)
    print(f"  a bare route, {body.stat().st_size:,} bytes: {peer[0]:,.0f} a second")
    for label, rates in zip(("latest", "latest, never from memory"), ours, strict=True):
        by_clock, by_processor = rates / peer
        print(f"  {label}: {rates[0]:,.0f} a second, {by_clock:.2f}x ({by_processor:.2f}x by CPU)")

    jobs = [
        server.http.post("/v1/models", json=STUDY["models"]["gtv"]).json()["id"] for _ in range(8)
    ]
    eventually(lambda: server.get(f"/v1/jobs/{jobs[0]}")["parts_done"])
    slow = [
        1000 * np.percentile(_load(server.port, key, 4, remembered=each), 99)
        for each in (True, False)
    ]
    assert server.get(f"/v1/jobs/{jobs[-1]}")["status"] in ("queued", "running")
    print(f"  p99 while workers train: {slow[0]:.0f} ms; never from memory, {slow[1]:.0f} ms")


def _posted_field(server: Server) -> None:
    whole = xr.open_dataset(DATA / STUDY["datasets"]["sst"]["file"])["sst"]
    sst = whole.sel(time=slice("2009-07", "2009-10")).load()
    field = {
        "time": [str(day)[:10] for day in sst.time.to_numpy()],
        "latitude": sst.lat.to_numpy().tolist(),
        "longitude": sst.lon.to_numpy().tolist(),
        "units": sst.units,
    }
    for label in ("JSON", "NetCDF"):
        times, before = [], _cpu_seconds(server.process.pid)
        for n in range(21):  # each is new, so that nothing is already stored
            sent = sst.copy(data=sst.to_numpy() + np.float32(n / 100))
            values = np.ma.masked_invalid(sent.to_numpy().astype(float).round(3)).tolist()
            as_json = json.dumps({"fields": [field | {"values": values}]})
            content = as_json if label == "JSON" else bytes(sent.to_netcdf(engine="netcdf4"))
            started = time.perf_counter()
            server.http.post("/v1/models/gtv/forecasts", content=content).raise_for_status()
            times.append(1000 * (time.perf_counter() - started))
        used = 1000 * (_cpu_seconds(server.process.pid) - before) / len(times)
        print(f"  from {sst.size:,} values as {label}: {np.median(times):.0f} ms ({used:.0f} CPU)")


def main() -> None:
    for production in (False, True):
        print("PostgreSQL and Redis" if production else "SQLite", flush=True)
        with serving(workers=2, on_postgres=production) as server:
            client = Client(server.url, ADMIN_KEY, use_proxy=False)
            for job in upload_study(client):
                client.finish(job)
            holdout = {"name": "gtv", "validation": {"kind": "holdout", "first_year": 1981}}
            server.train(STUDY["models"]["gtv"] | holdout)
            published = client.forecast("/v1/models/gtv", json={"publish": True})
            _posted_field(server)
            _latest(server, published["id"])
