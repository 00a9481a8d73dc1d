from typing import Annotated

from fastapi import APIRouter, Query
from sqlalchemy import select

from app.audit.log import Action, AuditEntry
from app.audit.tables import AuditRow
from app.http.access import FORECASTER
from app.http.context import Context
from app.http.paging import Page, Paging
from headwater.spec.base import Label, Name

router = APIRouter(tags=["publication"])


@router.get("/audit", dependencies=[FORECASTER])
def list_audit_entries(
    service: Context,
    paging: Paging,
    model: Name | None = None,
    subject: Annotated[Label | None, Query(description="Such as a forecast's id.")] = None,
    action: Action | None = None,
) -> Page[AuditEntry]:
    """Newest first. No call changes or removes an entry."""
    asked = {"model": model, "subject": subject, "action": action}
    query = select(AuditRow).filter_by(**{name: value for name, value in asked.items() if value})
    with service.database.read() as session:
        return paging.of_rows(
            session, query.order_by(AuditRow.id.desc()), AuditEntry.model_validate
        )
