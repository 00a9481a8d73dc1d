"""Parameters that several of the package's routers take."""

from typing import Annotated

from fastapi import Query

Version = Annotated[int | None, Query(ge=1, le=10**9, description="Left out, the newest.")]
