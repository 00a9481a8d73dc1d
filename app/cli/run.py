"""Run a study through the HTTP API."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskID,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
)

from app.cli.client import Client, Json
from app.cli.display import Results, show_results
from app.cli.study import Study
from headwater.errors import HeadwaterError, InputError


def run_command(
    path: Path,
    data: Path | None,
    *,
    url: str | None,
    key: str | None,
    home: Path | None,
    only: Sequence[str],
    as_json: bool,
    workers: int | None,
) -> None:
    study = Study.read(path)
    study = study.only(only) if only else study
    for name, entry in study.datasets.items():
        with _about(f"datasets.{name}"):
            entry.check(path, data)
    with ExitStack() as stack:
        if url is None:
            from app.cli.hosting import private_service

            client = Client(*stack.enter_context(private_service(home, workers)), use_proxy=False)
        elif key:
            client = Client(url, key, use_proxy=True)
        else:
            raise InputError("--url needs a key. Put it in HEADWATER_KEY.")
        results = run_study(client, study, path, data)
        if as_json:
            print(json.dumps({name: body for (_, name), body in results.items()}, indent=2))
        else:
            show_results(results)


def run_study(client: Client, study: Study, path: Path, data: Path | None) -> Results:
    """One job is sent ahead of the one awaited, so that no worker idles and few change task."""
    console = Console(stderr=True, markup=False)
    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    results = {}
    with Progress(*columns, console=console) as progress:
        bars = {entry: progress.add_task(".".join(entry), total=1) for entry in study.entries()}
        for section, entries in study:
            names = list(entries)
            jobs: dict[str, Json] = {}
            for position, name in enumerate(names):
                for ahead in names[len(jobs) : position + 2]:
                    with _about(f"{section}.{ahead}"):
                        jobs[ahead] = start_entry(client, study, section, ahead, path, data)
                bar = bars[section, name]
                with _about(f"{section}.{name}"):
                    address = client.finish(jobs[name], partial(_advance, progress, bar))
                    if section != "datasets":
                        results[section, name] = client.call("GET", address)
                    if section == "models":
                        for warning in results[section, name]["warnings"]:
                            console.print(f"{name}: {warning}")
                        results[section, name] = _skill_and_forecast(client, address)
    return results


def _skill_and_forecast(client: Client, model: str) -> Json:
    skill = client.call("GET", f"{model}/skill")
    return {
        "skill": skill,
        "forecast": client.forecast(model) if skill["kind"] == "forecast" else None,
    }


def start_entry(
    client: Client, study: Study, section: str, name: str, path: Path, data: Path | None
) -> Json:
    if section == "datasets":
        return study.datasets[name].start(client, name, path, data)
    body = to_jsonable_python(
        getattr(study, section)[name] | {"name": name}, inf_nan_mode="strings"
    )
    owner = f"/models/{body.pop('model')}" if section == "bootstraps" else ""
    return client.call("POST", f"/v1{owner}/{section}", json=body)


def _advance(progress: Progress, bar: TaskID, job: Json) -> None:
    progress.update(bar, completed=job["progress"])


@contextmanager
def _about(entry: str) -> Iterator[None]:
    try:
        yield
    except HeadwaterError as error:
        raise HeadwaterError(f"{entry}: {error}") from error
