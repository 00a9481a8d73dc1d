"""The addresses of the database and the broker, checked before a driver can quote one."""

import re
from urllib.parse import quote, unquote, urlsplit

_PARTS = re.compile(
    # The password runs to the last "@" that is not in a query.
    r"(?P<scheme>[\w+]+)://(?:(?P<user>[^:/]*)(?::(?P<password>(?:(?!\?\w+=).)*))?@)?(?P<rest>.*)"
)


def database_address(text: str) -> str:
    if text.startswith("sqlite:///"):
        return text
    schemes = dict.fromkeys(("postgres", "postgresql", "postgresql+psycopg"), "postgresql+psycopg")
    return _checked(text, schemes, "postgresql://USER:PASSWORD@HOST/NAME")


def broker_address(text: str) -> str:
    if text.startswith("sqla+sqlite:///"):
        return text
    schemes = {each: each for each in ("redis", "rediss", "redis+socket")}
    return _checked(text, schemes, "redis://:PASSWORD@HOST/0")


def _checked(text: str, schemes: dict[str, str], form: str) -> str:
    """With its password escaped. A driver would take half of a raw one for the host, and log it."""
    refusal = ValueError(f"it must look like {form}")
    if not (parts := _PARTS.fullmatch(text.strip())) or parts["scheme"] not in schemes:
        raise refusal
    try:
        place = urlsplit(f"//{parts['rest']}")
        _ = place.port
    except ValueError:
        raise refusal from None
    if "@" in place.netloc + place.path:
        raise refusal
    given = [each for each in parts.group("user", "password") if each is not None]
    login = ":".join(quote(unquote(each), "") for each in given) + "@" * bool(given)
    return f"{schemes[parts['scheme']]}://{login}{parts['rest'].replace('@', '%40')}"
