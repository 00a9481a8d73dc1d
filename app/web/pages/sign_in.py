"""Sign in with a key, and out again."""

import re
import secrets
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.background import BackgroundTask

from app.http.cookies import SIGN_IN_COOKIE, csrf_token, set_cookie, sign_in_of, tokens_match
from app.web.pages.figures import plot_titles
from app.web.rendering import render_page
from app.web.visit import keys_of

router = APIRouter()
# The form repeats this cookie, so that another site cannot sign a visitor in with its own key.
_FORM_COOKIE = "headwater_form"
MAX_FORM_BYTES = 8192


async def _fields(request: Request) -> dict[str, str]:
    """Anyone may send these forms, so little of one is read."""
    body = b""
    async for piece in request.stream():
        if len(body := body + piece) > MAX_FORM_BYTES:
            raise HTTPException(
                413, f"The form is larger than the limit of {MAX_FORM_BYTES:,} bytes."
            )
    return dict(parse_qsl(body.decode(errors="replace")))


def _form(request: Request, then: str, status: int = 200, fault: str | None = None) -> Response:
    token = request.cookies.get(_FORM_COOKIE, "")
    if not re.fullmatch("[0-9a-f]{32}", token):
        token = secrets.token_hex(16)
    response = render_page(request, "sign_in", status, token=token, then=then, fault=fault)
    set_cookie(response, request, _FORM_COOKIE, token)
    return response


@router.get("/sign-in")
def show_form(request: Request, then: str = "") -> Response:
    return _form(request, then)


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    fields = await _fields(request)
    key, then = fields.get("key", "").strip(), fields.get("then", "")
    if not tokens_match(fields.get("token", ""), request.cookies.get(_FORM_COOKIE, "")):
        return _form(request, then, 403, "The form had expired, or cookies are off. Try again.")
    if (signed_in := await keys_of(request).sign_in(key, request.scope)) is None:
        return _form(request, then, 401, "That key is unknown, expired or revoked.")
    request.state.key, token = signed_in  # the log names the key
    response = RedirectResponse(then if then.startswith("/ui/") else "/ui/", 303)
    set_cookie(response, request, SIGN_IN_COOKIE, token)
    response.background = BackgroundTask(plot_titles)  # loads Matplotlib before a page waits on it
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    response = RedirectResponse("/ui/sign-in", 303)
    if token := sign_in_of(request):
        if not tokens_match((await _fields(request)).get("token", ""), csrf_token(token)):
            raise HTTPException(403, "The page was out of date. Reload it and sign out again.")
        await keys_of(request).sign_out(token, request.scope)
        response.delete_cookie(SIGN_IN_COOKIE)
    return response
