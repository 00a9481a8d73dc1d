"""Send the deliveries that are due, and plan their retries. Any number of senders may run."""

import json
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import timedelta
from threading import Event

from sqlalchemy import select

from app.database import now
from app.service import Service
from app.webhooks import queries, sending
from app.webhooks.tables import DeliveryRow, WebhookRow

log = logging.getLogger(__name__)

RETRY_WAITS = (
    timedelta(seconds=5),
    *(timedelta(minutes=minutes) for minutes in (5, 30)),
    *(timedelta(hours=hours) for hours in (2, 5, 10, 14, 20, 24)),
)
_LEASE = timedelta(minutes=2)  # after which a sender that died is replaced
_WEBHOOKS_AT_ONCE = 8


def deliver_forever(service: Service, stop: Event) -> None:
    """Each webhook gets a thread, so a slow receiver delays only its own events."""
    busy: dict[str, Future[None]] = {}
    with ThreadPoolExecutor(_WEBHOOKS_AT_ONCE) as threads:
        while not stop.wait(1):
            try:
                for webhook_id in [each for each, work in busy.items() if work.done()]:
                    busy.pop(webhook_id).result()
                for webhook_id in _webhooks_with_work(service) - busy.keys():
                    busy[webhook_id] = threads.submit(_deliver_to, service, webhook_id, stop)
            except Exception:  # the database may be restarting; the next turn tries again
                log.exception("Webhooks could not be sent.")


def _webhooks_with_work(service: Service) -> set[str]:
    due = select(DeliveryRow.webhook_id).where(
        DeliveryRow.status == "pending", DeliveryRow.next_attempt_at <= now()
    )
    with service.database.read() as session:
        return set(session.scalars(due.distinct()))


def _deliver_to(service: Service, webhook_id: str, stop: Event) -> None:
    while not stop.is_set() and (claimed := _claim(service, webhook_id)):
        webhook, delivery = claimed
        body = json.dumps(delivery.event, separators=(",", ":")).encode()
        headers = sending.signed_headers(webhook.secret, delivery.event_id, body)
        attempt = sending.attempt(webhook.url, headers, body, service.settings.webhook_networks)
        with service.database.write() as session:
            queries.find_webhook(session, webhook_id, lock=True)
            row = session.get_one(DeliveryRow, delivery.id)
            row.attempts = [*row.attempts, attempt.model_dump(mode="json")]
            if attempt.error is None:
                row.status, row.next_attempt_at = "delivered", None
            elif row.status == "pending" and len(row.attempts) <= len(RETRY_WAITS):
                row.next_attempt_at = now() + RETRY_WAITS[len(row.attempts) - 1]
            elif row.status == "pending":
                row.status, row.next_attempt_at = "failed", None
            if attempt.status_code == 410:  # the receiver wants no more
                queries.stop_webhook(session, webhook_id)
        if attempt.error:
            log.warning("%s to %s failed. %s", delivery.id, webhook_id, attempt.error)


def _claim(service: Service, webhook_id: str) -> tuple[WebhookRow, DeliveryRow] | None:
    """Lease the webhook's oldest due delivery. Senders take turns at the webhook's row."""
    waiting = (DeliveryRow.webhook_id == webhook_id, DeliveryRow.status == "pending")
    with service.database.write() as session:
        webhook = queries.find_webhook(session, webhook_id, lock=True)
        if webhook.stopped_at:  # an event was recorded just as it stopped
            queries.stop_webhook(session, webhook_id)
            return None
        due = select(DeliveryRow).where(*waiting, DeliveryRow.next_attempt_at <= now())
        if delivery := session.scalar(due.order_by(DeliveryRow.id).limit(1)):
            delivery.next_attempt_at = now() + _LEASE
            return webhook, delivery
    return None
