"""Idempotency-Key: a repeated POST answers with what the first one made."""

import hashlib
from typing import Annotated

from fastapi import Depends, Header, Request
from pydantic import BaseModel
from sqlalchemy.orm import Session

from app.database import upsert
from app.errors import ConflictError
from app.keys.tables import RepeatRow
from headwater.errors import InputError


class _Repeat:
    def __init__(
        self,
        request: Request,
        idempotency_key: Annotated[
            str | None,
            Header(
                min_length=1,
                max_length=255,
                description="Makes the request safe to repeat for a day.",
            ),
        ] = None,
    ) -> None:
        self._token, self._key_id = idempotency_key, request.state.key.id
        self._address = f"{request.url.path}?{request.url.query}"

    def earlier(self, session: Session, body: BaseModel) -> str | None:
        """The id of what this request made before, if it is a repeat."""
        row = self._token and session.get(RepeatRow, (self._key_id, self._token))
        if row and row.request_digest != self._digest(body):
            raise InputError(
                "This Idempotency-Key was used for a different request.", field="Idempotency-Key"
            )
        return row.made if row else None

    def claim(self, session: Session, body: BaseModel, making: str) -> str | None:
        """Note that this transaction makes ``making``, unless an earlier one made something."""
        if self._token is None:
            return None
        row = {
            "key_id": self._key_id,
            "token": self._token,
            "request_digest": self._digest(body),
            "made": making,
        }
        session.execute(upsert(session, RepeatRow).on_conflict_do_nothing(), [row])
        return None if (made := self.earlier(session, body)) == making else made

    def claim_secret(self, session: Session, body: BaseModel, making: str) -> None:
        """For what is shown only once, and so cannot be the answer to a repeat."""
        if earlier := self.claim(session, body, making):
            raise ConflictError(
                f"This request already made {earlier}, whose secret cannot be shown again."
            )

    def _digest(self, body: BaseModel) -> str:
        return hashlib.sha256(f"{self._address} {body.model_dump_json()}".encode()).hexdigest()


Repeat = Annotated[_Repeat, Depends()]
