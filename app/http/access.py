"""Keys and roles. The key is checked before any of a request's body is read."""

from typing import Any

from fastapi import Depends, Request, Response
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from app.database import OUTAGES
from app.errors import BusyError, ForbiddenError, plain_problem
from app.forecasts.public import is_public
from app.http.cookies import csrf_token, sign_in_of, tokens_match
from app.http.headers import header
from app.http.problems import problem_for, respond
from app.http.rates import Allowance, address_of
from app.keys.checking import KeyCheck
from app.keys.queries import find_key
from app.keys.schemas import ROLES, Key, Role
from app.keys.sign_ins import find_signed_in
from app.service import Service

OPEN_PATHS = ("/", "/healthz", "/readyz", "/openapi.json", "/docs", "/ui")
VIEWER_FILES = "/docs-assets"
# The dashboard's pages hold no data of their own. They call the API as the visitor.
_OPEN_FOLDERS = (f"{VIEWER_FILES}/", "/ui/")


class RequireKey:
    """Closed by default: a new route needs a key unless it is in `OPEN_PATHS` or `is_public`."""

    def __init__(self, app: ASGIApp, service: Service, keys: KeyCheck) -> None:
        self._app, self._service, settings = app, service, service.settings
        self._keys = keys
        self._reads = Allowance(settings.max_reads_per_second, "reads")
        self._writes = Allowance(settings.max_writes_per_second, "changes")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "/")
        if path in OPEN_PATHS or path.startswith(_OPEN_FOLDERS):
            return await self._app(scope, receive, send)
        try:
            refusal = await self._admit(scope)
        except (BusyError, ForbiddenError, *OUTAGES) as error:
            refusal = respond(problem_for(error))
        return await (refusal or self._app)(scope, receive, send)

    async def _admit(self, scope: Scope) -> Response | None:
        """Put the caller's key in the request's state, or return a refusal."""
        reading = scope.get("method") in ("GET", "HEAD")
        scheme, _, secret = header(scope, b"authorization").decode("latin-1").partition(" ")
        if scheme.lower() == "bearer":
            if (key := await self._keys.find(find_key, secret.strip(), scope)) is None:
                return _unauthorised("The key is unknown, expired or revoked.")
        else:
            key = await self._signed_in(HTTPConnection(scope), reading=reading)
        (self._writes if key and not reading else self._reads).spend(
            key.id if key else address_of(scope)
        )
        if key is None and not await run_in_threadpool(is_public, self._service, scope):
            return _unauthorised("Send a key as `Authorization: Bearer KEY`.")
        scope.setdefault("state", {})["key"] = key
        return None

    async def _signed_in(self, browser: HTTPConnection, *, reading: bool) -> Key | None:
        """A browser sends its cookie whoever asks, so a change also needs the `X-CSRF-Token`."""
        key = await self._keys.find(find_signed_in, token := sign_in_of(browser), browser.scope)
        given = browser.headers.get("x-csrf-token", "")
        if key and not reading and not tokens_match(given, csrf_token(token)):
            raise ForbiddenError(
                "The request has no valid X-CSRF-Token. Reload the page and try again."
            )
        browser.state.by_cookie = True
        return key


def _unauthorised(why: str) -> Response:
    return respond(plain_problem(401, why), {"WWW-Authenticate": "Bearer"})


def _needs(role: Role) -> Any:
    async def check(request: Request) -> None:
        if ROLES.index(held := request.state.key.role) < ROLES.index(role):
            raise ForbiddenError(
                f"This needs the role {role}, and the key has {held}.", expected=role, found=held
            )
        # Or a cookie could make itself a key, and so outlive its sign-in.
        if role == "admin" and getattr(request.state, "by_cookie", False):
            raise ForbiddenError("This needs the key itself, as `Authorization: Bearer KEY`.")

    return Depends(check)


BEARER = Depends(HTTPBearer(scheme_name="key", auto_error=False))  # for the OpenAPI document
FORECASTER = _needs("forecaster")
ADMIN = _needs("admin")
