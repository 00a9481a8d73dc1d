"""Errors of the service, and the RFC 9457 problem documents that report every error."""

from http import HTTPStatus

from headwater.errors import (
    DiskFullError,
    HeadwaterError,
    InputError,
    SourceError,
    UnavailableError,
)
from headwater.results import Result


class NotFoundError(HeadwaterError):
    pass


class ConflictError(HeadwaterError):
    pass


class TooLargeError(HeadwaterError):
    pass


class BusyError(HeadwaterError):
    pass


class ForbiddenError(HeadwaterError):
    pass


class Fault(Result):
    field: str | None = None
    """The dotted path of the setting at fault."""
    message: str
    expected: str | None = None
    found: str | None = None


class Problem(Result):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[Fault] = []


_KINDS: dict[type[HeadwaterError], tuple[int, str]] = {
    UnavailableError: (422, "data-unavailable"),
    InputError: (422, "invalid-input"),
    ForbiddenError: (403, "forbidden"),
    NotFoundError: (404, "not-found"),
    ConflictError: (409, "conflict"),
    TooLargeError: (413, "too-large"),
    BusyError: (429, "busy"),
    SourceError: (502, "source-failed"),
    DiskFullError: (503, "disk-full"),
    HeadwaterError: (500, "failed"),
}


def plain_problem(status: int, detail: str) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)


def problem_of(error: HeadwaterError) -> Problem:
    status, name = next(kind for cls, kind in _KINDS.items() if isinstance(error, cls))
    fault = Fault(field=error.field, message=str(error), expected=error.expected, found=error.found)
    return Problem(
        type=f"urn:headwater:{name}",
        title=name.replace("-", " ").capitalize(),
        status=status,
        detail=str(error),
        errors=[fault],
    )
