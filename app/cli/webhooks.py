"""The `webhooks` commands. They need an admin's key."""

from typing import Annotated, Literal

import typer

from app.cli.remote import LOCAL, Key, Limit, Url, address, connect, every, given, show

webhooks = typer.Typer(
    name="webhooks", help="Send events to other systems, and read the log.", no_args_is_help=True
)


@webhooks.command()
def create(
    receiver: Annotated[str, typer.Argument(help="The address to send events to.")],
    event: Annotated[
        list[str] | None, typer.Option(help="Such as job.failed. Repeats. [default: all]")
    ] = None,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Make a webhook. Its signing secret is shown this once."""
    show(connect(url, key).call("POST", "/v1/webhooks", json=given(url=receiver, events=event)))


@webhooks.command("list")
def list_webhooks(url: Url = LOCAL, key: Key = None) -> None:
    """List the webhooks."""
    show(every(connect(url, key), "/v1/webhooks"))


@webhooks.command()
def test(webhook: str, url: Url = LOCAL, key: Key = None) -> None:
    """Queue a test event."""
    show(connect(url, key).call("POST", address("webhooks", webhook, "test")))


@webhooks.command()
def deliveries(
    webhook: str,
    status: Literal["pending", "delivered", "failed"] | None = None,
    limit: Limit = 20,
    url: Url = LOCAL,
    key: Key = None,
) -> None:
    """Show the newest deliveries, with their attempts."""
    path = address("webhooks", webhook, "deliveries")
    show(every(connect(url, key), path, status=status, limit=limit))


@webhooks.command()
def retry(webhook: str, delivery: str, url: Url = LOCAL, key: Key = None) -> None:
    """Send a delivery again."""
    path = address("webhooks", webhook, "deliveries", delivery, "retry")
    show(connect(url, key).call("POST", path))


@webhooks.command()
def stop(webhook: str, url: Url = LOCAL, key: Key = None) -> None:
    """Send a webhook nothing more."""
    show(connect(url, key).call("DELETE", address("webhooks", webhook)))
