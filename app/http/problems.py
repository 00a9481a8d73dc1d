"""Every error leaves as a problem document, from this one place."""

import json
import reprlib
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from app.database import OUTAGES
from app.errors import Fault, Problem, plain_problem, problem_of
from app.redaction import Redact
from headwater.errors import HeadwaterError, InputError

MEDIA_TYPE = "application/problem+json"
EXPECTED_ERRORS = (HeadwaterError, RequestValidationError, HTTPException, *OUTAGES)
_MOST_FAULTS = 20


class _Brief(reprlib.Repr):
    def repr_str(self, text: str, level: int) -> str:
        """Whole or not at all, because half of a secret can no longer be recognised."""
        return repr(text) if len(text) <= 200 else f"a text of {len(text):,} characters"

    def repr_bytes(self, data: bytes, level: int) -> str:
        return f"{len(data):,} bytes"


_BRIEF = _Brief()
_BRIEF.maxlevel = 2


def respond(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    retry = {"Retry-After": "5"} if problem.status in (429, 503) else {}
    # A message may quote text that was not valid Unicode.
    body = json.dumps(problem.model_dump(), ensure_ascii=True)
    return Response(body, problem.status, {**retry, **(headers or {})}, MEDIA_TYPE)


def _fault(error: Mapping[str, Any]) -> Fault:
    path = [str(part)[:80] for part in error["loc"]]
    message = error["msg"].removeprefix("Value error, ")[:500]
    if error["type"] == "json_invalid":
        reason = error.get("ctx", {}).get("error", "")
        return Fault(field="body", message=f"not JSON: {reason}", expected="JSON")
    return Fault(
        field=".".join(path[1:] or path),
        message=message,
        expected=message.removeprefix("Input should be ") if "should be" in message else None,
        found=None if error["type"] == "missing" else _BRIEF.repr(error.get("input")),
    )


def problem_for(error: Exception) -> Problem:
    match error:
        case HeadwaterError():
            return problem_of(error)
        case RequestValidationError():
            faults = [_fault(each) for each in error.errors()[:_MOST_FAULTS]]
            detail = "; ".join(f"{fault.field}: {fault.message}" for fault in faults)
            return problem_of(InputError(detail)).model_copy(update={"errors": faults})
        case HTTPException(__cause__=HeadwaterError() as cause):  # raised while reading the body
            return problem_of(cause)
        case HTTPException():
            return plain_problem(error.status_code, error.detail)
        case _ if isinstance(error, OUTAGES):
            return plain_problem(
                503, "The database is unavailable. Nothing was changed; try again."
            )
    return plain_problem(500, "The service failed. Its log has the details.")


def _redacted(problem: Problem, redact: Redact) -> Problem:
    """An error quotes its input, which may be a key that was put in the wrong place."""
    faults = [
        Fault(**{name: text and redact(text) for name, text in fault}) for fault in problem.errors
    ]
    return problem.model_copy(update={"detail": redact(problem.detail), "errors": faults})


def answer_errors_with_problems(app: FastAPI) -> None:
    """Any other error is a fault of ours, which `Observe` logs and answers."""

    redact = Redact(app.state.service.settings)

    async def handle(_request: Request, error: Exception) -> Response:
        return respond(_redacted(problem_for(error), redact), getattr(error, "headers", None))

    for kind in EXPECTED_ERRORS:
        app.add_exception_handler(kind, handle)


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    schema = {"$ref": "#/components/schemas/Problem"}
    return {status: {"content": {MEDIA_TYPE: {"schema": schema}}} for status in statuses}
