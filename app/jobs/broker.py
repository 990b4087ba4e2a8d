"""Celery, as both the web process and the workers set it up."""

import logging

from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport.sqlalchemy import Transport
from kombu.transport.sqlalchemy.models import metadata
from sqlalchemy import NullPool
from sqlalchemy.exc import DatabaseError

from app.database import BUSY_TIMEOUT_SECONDS
from app.home import Home
from app.jobs.models import Queue
from ml.errors import InputError

WAKE_TASK = "protoloupe.wake"
_SQLITE_OPTIONS = {
    "connect_args": {"timeout": BUSY_TIMEOUT_SECONDS},
    # A kept connection would go on reading the old file after `make_afresh`.
    "poolclass": NullPool,
}
# A request must not wait for a broker that is down.
_REDIS_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5}

log = logging.getLogger(__name__)


def poll_promptly(queue: Queue) -> None:
    """Have this process look for messages more often than the transport's once a second."""
    # A transport option would be passed on to SQLAlchemy, and the URL overrules a subclass.
    Transport.polling_interval = 0.08 if queue is Queue.INTERACTIVE else 0.25


class Broker:
    def __init__(self, home: Home) -> None:
        url = home.settings.broker_url
        if home.settings.is_team and not url:
            raise InputError(
                "With PROTOLOUPE_DATABASE_URL, set PROTOLOUPE_BROKER_URL to Redis too."
            )
        self._file = None if url else home.folder / "broker.sqlite3"
        self.celery = Celery(
            "protoloupe", broker=url or f"sqla+sqlite:///{self._file}", set_as_current=False
        )
        self.celery.conf.update(
            broker_transport_options=_REDIS_OPTIONS if url else _SQLITE_OPTIONS,
            broker_connection_max_retries=None,
            worker_cancel_long_running_tasks_on_connection_loss=True,  # There are none such.
            task_ignore_result=True,
            worker_pool="solo",
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
        )

    def make_afresh(self) -> None:
        """Start the embedded one empty, with all that workers would race to make in it."""
        if self._file:
            draft = self._file.with_name(f".{self._file.name}")
            draft.unlink(missing_ok=True)
            with self.celery.connection_for_write(f"sqla+sqlite:///{draft}") as connection:
                metadata.create_all(connection.default_channel.session.bind)
                for queue in Queue:
                    connection.default_channel.queue_declare(queue.value)
            self._file.with_name(f"{self._file.name}-journal").unlink(missing_ok=True)
            draft.replace(self._file)

    def mend(self) -> None:
        """If the embedded one was wiped, over which its workers would spin."""
        if self._file:
            self.unread(Queue.TRAIN)

    def unread(self, queue: Queue) -> int:
        """The messages in a queue, which is made if it is new."""
        try:
            return self._count(queue)
        except DatabaseError:  # The embedded one was wiped or damaged, and holds nothing of value.
            self.make_afresh()
            return 0

    def wake(self, queue: Queue) -> None:
        """Call once the job is committed. If the message is lost, the reaper sends another."""
        try:
            self.celery.send_task(WAKE_TASK, queue=queue.value, retry=False)
        except (OperationalError, DatabaseError) as error:
            log.warning("Could not wake the %s queue: %s", queue, error)

    def _count(self, queue: Queue) -> int:
        with self.celery.connection_for_write() as connection:
            return int(connection.default_channel.queue_declare(queue.value).message_count)
