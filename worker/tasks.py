"""Celery's one task: work through a queue's jobs, as the database lists them."""

from celery import Celery
from celery.worker import state

from app.home import Home
from app.jobs.attempts import claim_next
from app.jobs.broker import WAKE_TASK, Broker
from app.jobs.models import Queue
from app.jobs.supervisor import supervise
from worker.execute import perform
lazy from worker import looking


def make_celery(home: Home) -> Celery:
    def wake(queue: str) -> None:
        while not _is_stopping() and (attempt := claim_next(home, Queue(queue))):
            if queue == Queue.INTERACTIVE:
                perform(attempt)  # In this process, where recent models stay loaded.
            else:
                supervise(attempt, _is_stopping)

    celery = Broker(home).celery
    celery.task(name=WAKE_TASK)(wake)
    return celery


def preload() -> None:
    """Pay for the slow imports before a person is waiting on them."""
    looking.import_libraries()


def _is_stopping() -> bool:
    # A solo worker takes one more message after SIGTERM. These hold exit codes, which may be 0.
    return state.should_stop is not None or state.should_terminate is not None
