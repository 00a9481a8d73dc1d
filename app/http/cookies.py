"""The cookie of a browser that has signed in, and the token that shows a request is its own."""

import hmac

from starlette.requests import HTTPConnection
from starlette.responses import Response

from app.keys.sign_ins import SIGNED_IN_SECONDS

SIGN_IN_COOKIE = "headwater_sign_in"


def sign_in_of(connection: HTTPConnection) -> str:
    return connection.cookies.get(SIGN_IN_COOKIE, "")


def set_cookie(response: Response, connection: HTTPConnection, name: str, value: str) -> None:
    # Behind a proxy that ends TLS, only the browser's Origin may show it.
    secure = connection.headers.get("origin", str(connection.url)).startswith("https:")
    response.set_cookie(
        name, value, SIGNED_IN_SECONDS, httponly=True, samesite="lax", secure=secure
    )


def csrf_token(sign_in: str) -> str:
    """Only our own pages can know it, and it does not give the cookie away."""
    return hmac.new(sign_in.encode(), b"csrf", "sha256").hexdigest()


def tokens_match(given: str, expected: str) -> bool:
    return bool(expected) and hmac.compare_digest(given.encode(), expected.encode())
