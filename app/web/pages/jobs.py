"""Work that is under way, or has ended."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.http.context import IdPath
from app.web.visit import Visit

router = APIRouter()
_PAGE = 25


@router.get("/jobs")
async def list_jobs(visit: Visit, offset: Annotated[int, Query(ge=0)] = 0) -> Response:
    jobs = await visit.get("/jobs", limit=_PAGE, offset=offset)
    return await visit.page("jobs", jobs=jobs["items"], older=jobs["next"] and offset + _PAGE)


@router.get("/jobs/{id}")
async def show_job(id: IdPath, visit: Visit) -> Response:
    return await visit.page("job", job=await visit.get(f"/jobs/{id}"))
