"""Celery, as both the web process and the workers set it up."""

import logging
from pathlib import Path

from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport.sqlalchemy import Transport
from sqlalchemy import NullPool

from app.database import BUSY_TIMEOUT_SECONDS
from app.home import Home
from app.jobs.models import Queue

WAKE_TASK = "protoloupe.wake"

log = logging.getLogger(__name__)


def poll_promptly(queue: Queue) -> None:
    """Have this process look for messages more often than the transport's once a second."""
    # A transport option would be passed on to SQLAlchemy, and the URL overrules a subclass.
    Transport.polling_interval = 0.08 if queue is Queue.INTERACTIVE else 0.25


class Broker:
    def __init__(self, home: Home) -> None:
        self.file: Path = home.folder / "broker.sqlite3"
        self.celery = Celery(
            "protoloupe", broker=f"sqla+sqlite:///{self.file}", set_as_current=False
        )
        self.celery.conf.update(
            broker_transport_options={
                "connect_args": {"timeout": BUSY_TIMEOUT_SECONDS},
                # A kept connection would go on reading the old file after `make_afresh`.
                "poolclass": NullPool,
            },
            task_ignore_result=True,
            worker_pool="solo",
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
        )

    def make_afresh(self) -> None:
        """Start empty, with the tables and queues that racing workers would each try to make."""
        for file in self.file.parent.glob(f"{self.file.name}*"):
            file.unlink()
        for queue in Queue:
            self.unread(queue)

    def unread(self, queue: Queue) -> int:
        """The messages in a queue, which is made if it is new."""
        with self.celery.connection_for_write() as connection:
            return int(connection.default_channel.queue_declare(queue.value).message_count)

    def wake(self, queue: Queue) -> None:
        """Call once the job is committed. If the message is lost, the reaper sends another."""
        try:
            self.celery.send_task(WAKE_TASK, queue=queue.value, retry=False)
        except OperationalError:
            log.warning("Could not wake the %s queue", queue, exc_info=True)
