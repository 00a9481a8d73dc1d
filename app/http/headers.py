"""Headers for middleware, which runs on every request and cannot afford to parse them all."""

from starlette.types import Message, Scope


def header(holder: Scope | Message, name: bytes) -> bytes:
    """A request's or an answer's header, by its name in lower case. Empty if there is none."""
    for key, value in holder.get("headers", ()):
        if key == name:
            return bytes(value)
    return b""
