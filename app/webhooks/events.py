"""Record an event in the transaction that causes it, so that both happen or neither does."""

import hashlib
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.database import new_id, now, upsert
from app.webhooks.schemas import EventType, WebhookEvent
from app.webhooks.tables import DeliveryRow, WebhookRow


def record_event(
    session: Session, type: EventType, data: dict[str, Any], *, once: str | None = None
) -> None:
    """Queue it for each webhook that wants it. Calls with the same ``once`` make one event."""
    event_id = (
        f"event_{hashlib.sha256(f'{type} {once}'.encode()).hexdigest()[:24]}"
        if once
        else new_id("event")
    )
    event = WebhookEvent(type=type, timestamp=now(), data=data)
    for webhook in session.scalars(select(WebhookRow).filter_by(stopped_at=None)).all():
        if type in webhook.events:
            queue_delivery(session, webhook.id, event_id, event)


def queue_delivery(session: Session, webhook_id: str, event_id: str, event: WebhookEvent) -> str:
    delivery_id = new_id("delivery")
    row = {
        "id": delivery_id,
        "webhook_id": webhook_id,
        "event_id": event_id,
        "event": event.model_dump(mode="json"),
        "next_attempt_at": now(),
    }
    session.execute(upsert(session, DeliveryRow).on_conflict_do_nothing(), [row])
    return delivery_id
