"""An analysis of the response to ENSO, with its scenarios."""

from fastapi import APIRouter, Response

from app.http.context import IdOrName
from app.web.visit import Visit

router = APIRouter()


@router.get("/analyses/{id}")
async def show_analysis(id: IdOrName, visit: Visit) -> Response:
    return await visit.page("analysis", analysis=await visit.get(f"/analyses/{id}"))
