"""Failures as pages that say what to do next."""

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from app.http.problems import EXPECTED_ERRORS, problem_for, respond
from app.web.rendering import address, render_page

_ADVICE = {
    403: ("Your key may not do this", "Ask an administrator for a key with a higher role."),
    404: ("Nothing is here", "Check the address, or start again from the outlook."),
    422: ("That could not be used", "Go back, correct it and try again."),
    429: ("Too many requests", "Wait a few seconds, and reload the page."),
}
_OTHERWISE = ("Something failed", "Try again. If it fails again, tell your administrator.")


def answer_errors_with_pages(pages: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        problem = problem_for(error)
        if request.headers.get("accept") == "application/json":  # a page's script is asking
            return respond(problem)
        if problem.status == 401:
            wanted = request.url.path + f"?{request.url.query}" * bool(request.url.query)
            return RedirectResponse(address("/ui/sign-in", then=wanted), 303)
        title, advice = _ADVICE.get(problem.status, _OTHERWISE)
        return render_page(
            request, "error", problem.status, title=title, detail=problem.detail, advice=advice
        )

    for kind in (*EXPECTED_ERRORS, Exception):
        pages.add_exception_handler(kind, handle)
