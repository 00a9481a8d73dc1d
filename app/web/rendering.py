"""Templates to pages. Everything is escaped, and a page may load nothing from elsewhere."""

from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

import headwater
from app.web import bars, glossary, sentences, words

PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def address(path: str, **query: Any) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{path}{'&' if '?' in path else '?'}{given}" if given else path


_TEMPLATES = Environment(
    loader=PackageLoader("app.web"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    extensions=["jinja2.ext.do"],
)
_TEMPLATES.filters |= words.FILTERS | sentences.FILTERS
_TEMPLATES.tests["skill_score"] = lambda name: name.endswith("ss") or name.startswith("cqvss")
_TEMPLATES.globals |= {
    "address": address,
    "bars": bars,
    "glossary": glossary,
    "version": headwater.__version__,
}


def render_page(request: Request, template: str, status: int = 200, **values: Any) -> Response:
    visitor = getattr(request.state, "visitor", {})
    html = _TEMPLATES.get_template(f"{template}.html").render(request=request, **visitor, **values)
    return HTMLResponse(html, status, PAGE_HEADERS)
