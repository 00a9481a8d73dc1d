"""What every request passes through."""

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.gzip import DEFAULT_EXCLUDED_CONTENT_TYPES, GZipMiddleware

from app.forecasts.remembering import RememberLatest
from app.http.access import RequireKey
from app.http.bodies import LimitBodies
from app.http.etags import ETags
from app.http.observing import Observe
from app.keys.checking import KeyCheck
from app.service import Service

_COMPRESS_FROM = 4096  # bytes; a smaller answer arrives no sooner for it
_SHOWN_TO_SCRIPTS = (
    "Content-Disposition", "ETag", "Location", "Preference-Applied", "Retry-After", "X-Request-ID",
)  # fmt: skip


def install_middleware(app: FastAPI, service: Service) -> None:
    """From the innermost outwards."""
    app.add_middleware(LimitBodies, max_upload_mb=service.settings.max_upload_mb)
    app.add_middleware(ETags)
    app.add_middleware(
        GZipMiddleware,
        minimum_size=_COMPRESS_FROM,
        compresslevel=1,
        exclude_content_types=(*DEFAULT_EXCLUDED_CONTENT_TYPES, "application/x-netcdf"),
    )
    app.add_middleware(RememberLatest)
    app.state.keys = KeyCheck(service)
    app.add_middleware(RequireKey, service=service, keys=app.state.keys)
    app.add_middleware(Observe)
    if origins := service.settings.cors_origins:
        # Never with credentials: another site's script must bring a key, not borrow a cookie.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=_SHOWN_TO_SCRIPTS,
        )
