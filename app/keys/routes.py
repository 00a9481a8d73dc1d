from fastapi import APIRouter

from app.http.access import ADMIN
from app.http.context import Context, IdPath
from app.http.paging import Page, Paging
from app.http.repeats import Repeat
from app.keys import queries
from app.keys.schemas import Key, KeyRequest, NewKey

router = APIRouter(tags=["keys"], dependencies=[ADMIN])


@router.post("/keys", status_code=201)
def create_key(body: KeyRequest, service: Context, repeat: Repeat) -> NewKey:
    """Make a key. Its secret is in this answer and nowhere else."""
    with service.database.write() as session:
        key = queries.create_key(session, body)
        repeat.claim_secret(session, body, key.id)
        return key


@router.get("/keys")
def list_keys(service: Context, paging: Paging) -> Page[Key]:
    with service.database.read() as session:
        return paging.of_rows(session, queries.ALL_KEYS, Key.model_validate)


@router.delete("/keys/{id}")
def revoke_key(id: IdPath, service: Context) -> Key:
    """Stop a key from working, on every host by the time this answers."""
    return queries.revoke_key(service.database, id)
