"""The API's figures, as the pages load them."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import PlainTextResponse

from app.web.rendering import PAGE_HEADERS
from app.web.visit import Visit

router = APIRouter()
_PLOT = r"^[a-z]+/\w[\w.-]*/plots/\w+$"


@router.get("/figures/v1/{plot:path}")
async def figure(
    plot: Annotated[str, Path(pattern=_PLOT)], request: Request, visit: Visit
) -> Response:
    """The image or, as text, why there is none. A figure that does not apply is no failure."""
    response = await visit.fetch(f"/{plot}", **request.query_params)
    if response.is_error:
        return PlainTextResponse(response.json()["detail"], headers=PAGE_HEADERS)
    return Response(response.content, 200, PAGE_HEADERS, response.headers["content-type"])


def plot_titles() -> dict[str, str]:
    from headwater.plots.render import plots  # Matplotlib is slow to import

    return {name: title for name, (title, _) in plots().items()}
