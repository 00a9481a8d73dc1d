"""The Celery application. A message only tells a worker to look at the jobs table."""

import logging

from celery import Celery
from kombu.transport import sqlalchemy as sql_transport
from sqlalchemy import NullPool, create_engine, text

WORK_TASK = "headwater.work"
QUEUE = "headwater"

log = logging.getLogger(__name__)
# This transport refuses the interval as an option, and polls once a second without it.
sql_transport.Transport.polling_interval = 0.05


class Broker:
    def __init__(self, url: str) -> None:
        self._url = url
        self._in_sql = url.startswith("sqla+")
        self.celery = Celery("headwater", broker=url, set_as_current=False)
        self.celery.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options=(
                {"connect_args": {"timeout": 60}}
                if self._in_sql
                else {"socket_connect_timeout": 2, "socket_timeout": 10, "max_retries": 0}
            ),
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
        )

    def prepare(self) -> None:
        """Make a SQL broker's tables, before several processes race to."""
        if self._in_sql:
            with self.celery.connection_for_write() as connection:
                connection.default_channel.queue_declare(QUEUE)

    def wake(self, job_id: str, workers: int = 1) -> None:
        """A lost message costs only time, since the sweep sends another."""
        try:
            for _ in range(workers):
                self.celery.send_task(WORK_TASK, args=[job_id])
        except Exception as error:  # each transport has errors of its own
            log.warning("The broker cannot be reached (%s).", type(error).__name__)

    def reachable(self) -> bool:
        try:
            with self.celery.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0)
                connection.default_channel.queue_declare(QUEUE)
        except Exception:
            return False
        return True

    def prune(self) -> None:
        """The SQL transport never deletes what it has delivered."""
        if self._in_sql:
            with create_engine(
                self._url.removeprefix("sqla+"), poolclass=NullPool
            ).begin() as connection:
                connection.execute(text("DELETE FROM kombu_message WHERE NOT visible"))
