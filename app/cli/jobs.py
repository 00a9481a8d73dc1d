"""The `jobs` commands."""

from typing import Literal

import typer

from app.cli.remote import LOCAL, Key, Limit, Timeout, Url, address, connect, every, show

jobs = typer.Typer(name="jobs", help="List, wait for and cancel jobs.", no_args_is_help=True)


@jobs.command("list")
def list_jobs(
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"] | None = None,
    limit: Limit = 20,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """List the newest jobs."""
    show(every(connect(url, key), "/v1/jobs", status=status, limit=limit))


@jobs.command("show")
def show_job(job: str, url: Url = LOCAL, key: Key = None) -> None:
    """Show how far a job has got."""
    show(connect(url, key).call("GET", address("jobs", job)))


@jobs.command()
def wait(job: str, timeout: Timeout = None, url: Url = LOCAL, key: Key = None) -> None:
    """Wait for a job, and show what it made. Exits with 0 only if it succeeds."""
    client = connect(url, key)
    made = client.finish(client.call("GET", address("jobs", job)), timeout=timeout)
    show(client.call("GET", made))


@jobs.command()
def cancel(job: str, url: Url = LOCAL, key: Key = None) -> None:
    """Stop a job and discard what it has done."""
    show(connect(url, key).call("POST", address("jobs", job, "cancel")))
