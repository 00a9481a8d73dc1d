"""Put the dashboard in front of the API."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

from app.web.pages import (
    analyses,
    datasets,
    errors,
    figures,
    jobs,
    models,
    new_model,
    outlook,
    schedules,
    selections,
    sign_in,
)

_PAGES = (
    sign_in,
    outlook,
    models,
    new_model,
    selections,
    analyses,
    datasets,
    jobs,
    schedules,
    figures,
)


def mount_dashboard(app: FastAPI) -> None:
    pages = FastAPI(openapi_url=None)
    pages.state.api = app
    errors.answer_errors_with_pages(pages)
    for module in _PAGES:
        pages.include_router(module.router)
    pages.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    app.add_api_route("/", lambda: RedirectResponse("/ui/"), include_in_schema=False)
    app.mount("/ui", pages)
