"""The `models` commands."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.exporting import Figures, Format, Locations, Output, Units, save
from app.cli.remote import LOCAL, Key, Timeout, Url, address, connect, every, given, show
from headwater.errors import InputError

models = typer.Typer(
    name="models", help="Train models, and read their skill and hindcasts.", no_args_is_help=True
)
Model = Annotated[str, typer.Argument(help="An id, or a name for its newest version.")]
Wait = Annotated[bool, typer.Option(help="With --no-wait, show the job and leave it running.")]


def _read_spec(path: Path) -> dict[str, Any]:
    import tomllib

    from pydantic_core import to_jsonable_python

    parse = json.loads if path.suffix.lower() == ".json" else tomllib.loads
    try:
        spec = parse(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} cannot be read: {error}") from None
    if not isinstance(spec, dict) or "models" in spec:
        raise InputError(f"{path.name} must hold one model's spec. For a study, use `run`.")
    return dict(to_jsonable_python(spec, inf_nan_mode="strings"))


def _train(url: str, key: str | None, body: Any, wait: bool, timeout: float | None) -> None:
    job = (client := connect(url, key)).call("POST", "/v1/models", json=body)
    show(client.call("GET", client.finish(job, timeout=timeout)) if wait else job)


@models.command()
def train(
    spec: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A model's spec, in TOML or JSON.")
    ],
    name: Annotated[str | None, typer.Option(help="[default: the spec's, or the file's]")] = None,
    wait: Wait = True,
    timeout: Timeout = None,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Hindcast, score and fit a model."""
    _train(url, key, {"name": spec.stem} | _read_spec(spec) | given(name=name), wait, timeout)


@models.command()
def retrain(
    model: Model, wait: Wait = True, timeout: Timeout = None, url: Url = LOCAL, key: Key = None
) -> None:
    """Make a model's next version from the same spec and the newest data."""
    old = connect(url, key).call("GET", address("models", model))
    _train(url, key, old["spec"] | {"name": old["name"]}, wait, timeout)


@models.command("list")
def list_models(name: str | None = None, url: Url = LOCAL, key: Key = None) -> None:
    """List the models, newest first."""
    show(every(connect(url, key), "/v1/models", name=name))


@models.command("show")
def show_model(model: Model, url: Url = LOCAL, key: Key = None) -> None:
    """Show a model's spec, data and settings."""
    show(connect(url, key).call("GET", address("models", model)))


@models.command()
def skill(model: Model, url: Url = LOCAL, key: Key = None) -> None:
    """Show a model's scores and verdict."""
    show(connect(url, key).call("GET", address("models", model, "skill")))


@models.command()
def hindcast(
    model: Model,
    output: Output,
    format: Format = None,
    units: Units = None,
    location: Locations = None,
    figure: Figures = None,
    issue: Annotated[str | None, typer.Option(help="Only this day of issue, MM-DD.")] = None,
    start: Annotated[str | None, typer.Option(help="The first issue date to keep.")] = None,
    end: Annotated[str | None, typer.Option(help="The last issue date to keep.")] = None,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Save a model's hindcast as a file."""
    path = address("models", model, "hindcast", "export")
    query = given(units=units, location=location, figure=figure, issue=issue, start=start, end=end)
    save(connect(url, key), path, output, format, **query)
