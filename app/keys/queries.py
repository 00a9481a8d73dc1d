"""Make, check and revoke keys."""

import hashlib
import hmac
import secrets
import time

from sqlalchemy import ColumnElement, select
from sqlalchemy.orm import Session

from app.database import Database, new_id, now
from app.errors import NotFoundError
from app.keys.schemas import Key, KeyRequest, NewKey
from app.keys.tables import KeyRow
from app.service import Service

KEY_MEMORY_SECONDS = 1.0  # how long the API trusts a key that it has looked up
ALL_KEYS = select(KeyRow).order_by(KeyRow.id)
CONFIGURED_KEY = Key(id="configured", name="HEADWATER_ADMIN_KEY", role="admin", created_at=now())


def digest_of(secret: str) -> str:
    # A secret holds 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()


def create_key(session: Session, request: KeyRequest) -> NewKey:
    secret = f"hw_{secrets.token_urlsafe(32)}"
    row = KeyRow(id=new_id("key"), **dict(request), digest=digest_of(secret))
    session.add(row)
    session.flush()
    return NewKey(**dict(Key.model_validate(row)), secret=secret)


def first_admin_key(session: Session) -> NewKey | None:
    """A new admin key, if none was ever made."""
    if session.scalar(ALL_KEYS.where(KeyRow.role == "admin").limit(1)):
        return None
    return create_key(session, KeyRequest(name="first admin", role="admin"))


def revoke_key(database: Database, key_id: str) -> Key:
    """Returns only when every API process has forgotten the key, so that it is truly dead."""
    with database.write() as session:
        if (row := session.get(KeyRow, key_id)) is None:
            # Not quoted, since it may be the key's secret.
            raise NotFoundError(
                "No key has that id. An id begins with key_, and the list shows it."
            )
        row.revoked_at = row.revoked_at or now()
    time.sleep(KEY_MEMORY_SECONDS)
    return Key.model_validate(row)


def find_key(service: Service, secret: str) -> Key | None:
    digest, configured = digest_of(secret), service.settings.admin_key
    # The configured key is never stored, so changing the setting revokes the old one.
    if configured and hmac.compare_digest(digest, digest_of(configured.get_secret_value())):
        return CONFIGURED_KEY
    with service.database.read() as session:
        return live_key(session, KeyRow.digest == digest)


def live_key(session: Session, which: ColumnElement[bool]) -> Key | None:
    row = session.scalar(select(KeyRow).where(which, KeyRow.revoked_at.is_(None)))
    key = Key.model_validate(row) if row else None
    return None if key is None or key.expired else key
