"""Make and stop webhooks, and queue deliveries by hand."""

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from app.database import new_id, now
from app.errors import ConflictError, NotFoundError
from app.webhooks.events import queue_delivery
from app.webhooks.schemas import WebhookEvent, WebhookRequest
from app.webhooks.sending import new_secret
from app.webhooks.tables import DeliveryRow, WebhookRow

MAX_WEBHOOKS = 100


def create_webhook(session: Session, request: WebhookRequest) -> WebhookRow:
    live = session.scalar(select(func.count()).where(WebhookRow.stopped_at.is_(None))) or 0
    if live >= MAX_WEBHOOKS:
        raise ConflictError(f"There are already {MAX_WEBHOOKS} webhooks, which is the limit.")
    row = WebhookRow(
        id=new_id("webhook"), url=request.url, events=request.events, secret=new_secret()
    )
    session.add(row)
    session.flush()
    return row


def find_webhook(session: Session, webhook_id: str, *, lock: bool = False) -> WebhookRow:
    """Its deliveries change only under the lock, which still lets new ones be added."""
    how = {"key_share": True} if lock else None
    if (row := session.get(WebhookRow, webhook_id, with_for_update=how)) is None:
        raise NotFoundError(f"There is no webhook {webhook_id!r}.")
    return row


def stop_webhook(session: Session, webhook_id: str) -> WebhookRow:
    row = find_webhook(session, webhook_id, lock=True)
    row.stopped_at, row.secret = row.stopped_at or now(), ""
    waiting = update(DeliveryRow).filter_by(webhook_id=webhook_id, status="pending")
    session.execute(waiting.values(status="failed", next_attempt_at=None))
    return row


def queue_test(session: Session, webhook_id: str) -> DeliveryRow:
    _lock_live(session, webhook_id)
    event = WebhookEvent(type="webhook.test", timestamp=now(), data={"webhook": webhook_id})
    return session.get_one(DeliveryRow, queue_delivery(session, webhook_id, new_id("event"), event))


def queue_again(session: Session, webhook_id: str, delivery_id: str) -> DeliveryRow:
    _lock_live(session, webhook_id)
    row = session.get(DeliveryRow, delivery_id)
    if row is None or row.webhook_id != webhook_id:
        raise NotFoundError(f"The webhook has no delivery {delivery_id!r}.")
    row.status, row.next_attempt_at = "pending", now()
    return row


def _lock_live(session: Session, webhook_id: str) -> None:
    if find_webhook(session, webhook_id, lock=True).stopped_at:
        raise ConflictError("The webhook has been stopped. Make a new one.")
