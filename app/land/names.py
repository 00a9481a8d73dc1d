from sqlalchemy.orm import Session

from app.datasets.queries import newest_version
from app.errors import ConflictError


def require_free(session: Session, name: str, kind: str) -> None:
    """A slip in the name must not bury a record under a simulation."""
    if (row := newest_version(session, name)) and row.contents["format"] != kind:
        raise ConflictError(
            f"The dataset {name!r} exists, and is not a {kind}. Choose another name.", field="name"
        )
