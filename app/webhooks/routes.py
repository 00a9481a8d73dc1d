from fastapi import APIRouter
from sqlalchemy import select

from app.http.access import ADMIN
from app.http.context import Context, IdPath
from app.http.paging import Page, Paging
from app.http.problems import documented
from app.http.repeats import Repeat
from app.webhooks import guard, queries
from app.webhooks.schemas import (
    DeliveryStatus,
    NewWebhook,
    Webhook,
    WebhookDelivery,
    WebhookRequest,
)
from app.webhooks.tables import DeliveryRow, WebhookRow

router = APIRouter(tags=["webhooks"], dependencies=[ADMIN])


@router.post("/webhooks", status_code=201, responses=documented(409))
def create_webhook(body: WebhookRequest, service: Context, repeat: Repeat) -> NewWebhook:
    """Send events to an address. The signing secret is in this answer and no other."""
    guard.check_url(body.url, service.settings.webhook_networks)
    with service.database.write() as session:
        row = queries.create_webhook(session, body)
        repeat.claim_secret(session, body, row.id)
        return NewWebhook.model_validate(row)


@router.get("/webhooks")
def list_webhooks(service: Context, paging: Paging) -> Page[Webhook]:
    query = select(WebhookRow).order_by(WebhookRow.id)
    with service.database.read() as session:
        return paging.of_rows(session, query, Webhook.model_validate)


@router.get("/webhooks/{id}")
def get_webhook(id: IdPath, service: Context) -> Webhook:
    with service.database.read() as session:
        return Webhook.model_validate(queries.find_webhook(session, id))


@router.delete("/webhooks/{id}")
def stop_webhook(id: IdPath, service: Context) -> Webhook:
    """Send it nothing more. Its delivery log stays."""
    with service.database.write() as session:
        return Webhook.model_validate(queries.stop_webhook(session, id))


@router.post("/webhooks/{id}/test", status_code=202, responses=documented(409))
def send_test_event(id: IdPath, service: Context) -> WebhookDelivery:
    """Queue a `webhook.test` event."""
    with service.database.write() as session:
        return WebhookDelivery.model_validate(queries.queue_test(session, id))


@router.get("/webhooks/{id}/deliveries")
def list_deliveries(
    id: IdPath, service: Context, paging: Paging, status: DeliveryStatus | None = None
) -> Page[WebhookDelivery]:
    """Newest first, each with all its attempts."""
    query = select(DeliveryRow).filter_by(webhook_id=id).order_by(DeliveryRow.id.desc())
    with service.database.read() as session:
        queries.find_webhook(session, id)
        chosen = query.filter_by(status=status) if status else query
        return paging.of_rows(session, chosen, WebhookDelivery.model_validate)


@router.post(
    "/webhooks/{id}/deliveries/{delivery}/retry", status_code=202, responses=documented(409)
)
def retry_delivery(id: IdPath, delivery: IdPath, service: Context) -> WebhookDelivery:
    """Send it again now, whatever its status."""
    with service.database.write() as session:
        return WebhookDelivery.model_validate(queries.queue_again(session, id, delivery))
