"""Parameters that most routes take."""

from typing import Annotated

from fastapi import Depends, Path, Request

from app.service import Service
from headwater.spec.base import NAME_PATTERN


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Context = Annotated[Service, Depends(_service)]
IdPath = Annotated[str, Path(pattern=NAME_PATTERN)]
IdOrName = Annotated[
    str, Path(pattern=NAME_PATTERN, description="An id, or a name for its newest version.")
]
