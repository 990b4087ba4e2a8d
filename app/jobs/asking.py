"""Questions that the interactive worker answers while a request waits."""

import time
from datetime import timedelta
from typing import Any

from app.database import now
from app.home import Home
from app.jobs import service
from app.jobs.broker import Broker
from app.jobs.models import Job, Queue, State
from ml.errors import InputError

PATIENCE = timedelta(seconds=60)
_POLL_SECONDS = 0.02
_FOR_A_WORKER = timedelta(seconds=10)


def ask(
    home: Home,
    broker: Broker,
    kind: str,
    payload: dict[str, Any],
    key: object,
    patience: timedelta = PATIENCE,
) -> bytes:
    """What the cache holds under `key`, after a job has put it there if need be."""
    if answer := home.cache.get(key):
        return answer
    with home.write() as session:
        job = service.add(session, kind, payload, Queue.INTERACTIVE, patience)
    broker.wake(Queue.INTERACTIVE)
    deadline = time.monotonic() + patience.total_seconds()
    while job.unfinished and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        with home.read() as session:
            job = session.get_one(Job, job.id)
            # Waiting requests use up the threads that every other page needs.
            is_overdue = job.state == State.QUEUED and now() > job.created_at + _FOR_A_WORKER
            if is_overdue and not service.status(session, job).has_worker:
                break
    if answer := home.cache.get(key):
        return answer
    raise InputError(job.error or service.TOO_LATE)
