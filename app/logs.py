"""Log lines: one JSON object each, with the ids of what they are about, and without secrets."""

import json
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from app.redaction import Redact
from app.settings import Settings

_ids: ContextVar[dict[str, str]] = ContextVar("ids")


@contextmanager
def about(**ids: str) -> Iterator[None]:
    """Lines logged inside the block carry these ids, such as ``job`` or ``request``."""
    token = _ids.set(_ids.get({}) | ids)
    try:
        yield
    finally:
        _ids.reset(token)


class Formatter(logging.Formatter):
    """A call adds fields of its own with ``extra={"fields": {...}}``."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._as_json = settings.log_format == "json"
        self._redact = Redact(settings)

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **_ids.get({}),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        fields = {
            name: self._redact(value) if isinstance(value, str) else value
            for name, value in fields.items()
            if value is not None
        }
        if self._as_json:
            return json.dumps(fields, default=str)
        trace = fields.pop("exception", None)
        start = [fields.pop(name) for name in ("time", "level", "logger", "message")]
        line = " ".join([*start, *(f"{name}={value!r}" for name, value in fields.items())])
        return f"{line}\n{trace}" if trace else line


def configure(settings: Settings) -> None:
    """To standard error. Libraries log only warnings, since their other lines quote addresses."""
    (handler := logging.StreamHandler()).setFormatter(Formatter(settings))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("app", "workers", "headwater"):
        logging.getLogger(package).setLevel(level)
    # Python would print these itself, past the formatter.
    sys.excepthook = _log_crash
    threading.excepthook = lambda crash: _log_crash(*crash[:3])


def _log_crash(*crash: Any) -> None:
    logging.getLogger(__name__).error("An error was not handled.", exc_info=crash)
