"""A browser gets a random token in place of its key. It ends with the key, or sooner."""

import hmac
import secrets
from datetime import timedelta

from sqlalchemy import delete, select

from app.database import now
from app.keys.queries import CONFIGURED_KEY, digest_of, live_key
from app.keys.schemas import Key
from app.keys.tables import KeyRow, SignInRow
from app.service import Service

SIGNED_IN_SECONDS = 12 * 3600


def start(service: Service, key: Key) -> str:
    token = f"hws_{secrets.token_urlsafe(32)}"
    digest = _digests(service, token)[key.id == CONFIGURED_KEY.id]
    until = now() + timedelta(seconds=SIGNED_IN_SECONDS)
    with service.database.write() as session:
        session.execute(delete(SignInRow).where(SignInRow.expires_at <= now()))
        session.add(SignInRow(digest=digest, key_id=key.id, expires_at=until))
    return token


def find_signed_in(service: Service, token: str) -> Key | None:
    query = select(SignInRow.key_id).where(
        SignInRow.digest.in_(_digests(service, token)), SignInRow.expires_at > now()
    )
    with service.database.read() as session:
        if (key_id := session.scalar(query)) == CONFIGURED_KEY.id:
            return CONFIGURED_KEY
        return live_key(session, KeyRow.id == key_id)


def end(service: Service, token: str) -> None:
    with service.database.write() as session:
        session.execute(delete(SignInRow).where(SignInRow.digest.in_(_digests(service, token))))


def _digests(service: Service, token: str) -> list[str]:
    """The second is for a sign-in with the configured key, so that changing the setting ends it."""
    digests = [digest_of(token)]
    if configured := service.settings.admin_key:
        secret = configured.get_secret_value().encode()
        digests.append(hmac.new(token.encode(), secret, "sha256").hexdigest())
    return digests
