"""The `keys` commands. They need no key, so they also let a locked-out admin back in."""

from typing import Annotated, Literal

import typer

from app.cli.local import Home, open_current, open_migrated, store_of

keys = typer.Typer(
    name="keys",
    help="Make, list and revoke API keys, directly in the database.",
    no_args_is_help=True,
)


@keys.command("create")
def create_key(
    name: str,
    role: Literal["reader", "forecaster", "admin"] = "reader",
    expires_at: Annotated[
        str | None, typer.Option(help="A date or a time, such as 2030-10-01. [default: never]")
    ] = None,
    home: Home = None,
) -> None:
    """Make a key and print its secret, which is shown this once."""
    from app.keys import queries
    from app.keys.schemas import KeyRequest
    from headwater.spec.base import parse

    request = parse(KeyRequest, {"name": name, "role": role, "expires_at": expires_at})
    with (service := open_migrated(home)).database.write() as session:
        key = queries.create_key(session, request)
    print(key.secret)
    typer.echo(f"This {role} key is for the store {store_of(service)}.", err=True)


@keys.command("list")
def list_keys(home: Home = None) -> None:
    """List the keys, without their secrets."""
    from app.keys.queries import ALL_KEYS
    from app.keys.schemas import Key

    with open_current(home).database.read() as session:
        for key in map(Key.model_validate, session.scalars(ALL_KEYS)):
            state = "revoked" if key.revoked_at else "expired" if key.expired else "live"
            until = key.expires_at.isoformat() if key.expires_at else "no expiry"
            print(key.id, key.role, state, key.name, until, sep="\t")


@keys.command("revoke")
def revoke_key(key_id: str, home: Home = None) -> None:
    """Stop a key from working."""
    from app.keys import queries

    queries.revoke_key(open_current(home).database, key_id)
