"""Every kind of job through the library, HTTP and the command line, at two sizes.

Each interface and size has a fresh process, or a fresh service with one worker. It first runs the
jobs on tiny inputs, so that these times leave out what `cold_start` measures.
"""

import os
import re
import subprocess
import sys
import time
import tomllib
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import headwater
from app.cli.client import Client, Json
from app.cli.hosting import private_service
from app.cli.run import start_entry
from app.cli.study import Study
from benchmarks._common import peak_memory
from benchmarks._inputs import write_inputs

STUDY = Path(__file__).with_suffix(".toml")
WARM_UP, SCALES = 0.1, (1, 10)
LARGEST = "weeks-3-4"  # the model whose results are read back


class Job(NamedTuple):
    section: str
    name: str
    body: Json = {}
    toml: str = ""  # a study of this entry alone


def jobs() -> Iterator[Job]:
    for text in re.split(r"(?m)^(?=\[)", STUDY.read_text())[1:]:
        ((section, entries),) = tomllib.loads(text).items()
        ((name, body),) = entries.items()
        over_the_warm_up = 'mode = "replace"' if section == "datasets" else ""
        yield Job(section, name, body, text + over_the_warm_up)
    yield from (Job("forecasts", name) for name in ("winter-auto", LARGEST))
    yield from (Job("exports", f"hindcast.{suffix}") for suffix in ("csv", "nc"))


class Library:
    def __init__(self, stack: ExitStack) -> None:
        self.made: dict[str, dict[str, Any]] = {"datasets": {}, "graphs": {}, "models": {}}

    def run(self, job: Job, folder: Path) -> None:
        datasets, graphs, models = self.made.values()
        body = dict(job.body)
        match job.section:
            case "datasets":
                datasets[job.name] = headwater.read(folder / body.pop("file"), **body)
            case "calibrations":
                datasets[job.name] = headwater.calibrate_land(body, datasets)[0]
            case "simulations":
                datasets[job.name] = headwater.simulate_land(body, datasets)
            case "graphs":
                graphs[job.name] = headwater.build_graph(body, datasets)
            case "models":
                models[job.name] = headwater.train(body, datasets, graphs)
                models[job.name].forecast()
            case "selections":
                headwater.select(body, datasets, graphs, models)
            case "bootstraps":
                models[body.pop("model")].bootstrap(**body)
            case "analyses":
                headwater.analyse(body, datasets)
            case "forecasts":
                models[job.name].forecast(thresholds=[10])
            case "exports":
                models[LARGEST].export(folder / job.name)


class Http:
    def __init__(self, stack: ExitStack) -> None:
        self.url, self.key = stack.enter_context(private_service(None, workers=1))
        self.client = Client(self.url, self.key, use_proxy=False)

    def run(self, job: Job, folder: Path) -> None:
        client = self.client
        if job.section == "forecasts":
            client.forecast(f"/v1/models/{job.name}", json={"thresholds": [10]})
        elif job.section == "exports":
            query = {"format": "netcdf" if job.name.endswith(".nc") else "csv"}
            client.download(f"/v1/models/{LARGEST}/hindcast/export", folder / job.name, query)
        else:
            study = Study.model_validate(tomllib.loads(job.toml))
            made = client.finish(start_entry(client, study, job.section, job.name, STUDY, folder))
            client.call("GET", made)
            if job.section == "models":
                client.call("GET", f"{made}/skill")
                client.forecast(made)


class CommandLine(Http):
    def run(self, job: Job, folder: Path) -> None:
        if job.section == "forecasts":
            command = ["forecasts", "issue", job.name, "--threshold", "10"]
        elif job.section == "exports":
            command = ["models", "hindcast", LARGEST, str(folder / job.name)]
        else:
            (study := folder / "entry.toml").write_text(job.toml)
            command = ["run", str(study), "--json"]
        subprocess.run(
            [sys.executable, "-m", "app.cli", *command, "--url", self.url],
            env=os.environ | {"HEADWATER_KEY": self.key},
            capture_output=True,
            check=True,
        )


def measure(
    interface: type[Library | Http], tiny: Path, folder: Path
) -> dict[str, tuple[float, float]]:
    """Each job's seconds, and the peak megabytes of the largest process."""
    found = {}
    with ExitStack() as stack:
        caller = interface(stack)
        for job in jobs():
            caller.run(job, tiny)
        for job in jobs():
            with peak_memory() as peak:
                started = time.perf_counter()
                caller.run(job, folder)
                seconds = time.perf_counter() - started
            found[f"{job.section}.{job.name}"] = seconds, max(peak)
    return found


def main() -> None:
    with TemporaryDirectory() as scratch:
        folders = {scale: Path(scratch, str(scale)) for scale in (WARM_UP, *SCALES)}
        for scale, folder in folders.items():
            folder.mkdir()
            write_inputs(folder, scale)
        for scale in SCALES:
            found = []
            for interface in (Library, Http, CommandLine):
                with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                    run = fresh.submit(measure, interface, folders[WARM_UP], folders[scale])
                    found.append(run.result())
            show(scale, *found)


def show(scale: float, *found: dict[str, tuple[float, float]]) -> None:
    print(f"{f'{scale}x the usual size':32}{'library':>20}{'HTTP':>20}{'command line':>20}")
    for name, (alone, _) in found[0].items():
        cells = "".join("{:9.2f} s{:6.0f} MB".format(*each[name]) for each in found)
        slow = found[1][name][0] > max(1.2 * alone, alone + 1)
        print(f"{name:32}{cells}{'  HTTP adds over 20% and 1 s' if slow else ''}", flush=True)
