"""Celery's one task: work through a queue's jobs, as the database lists them."""

import atexit
import gc
import importlib
import os

from celery import Celery
from celery.worker import state

from app.experiments.advancing import advance_all
from app.home import Home
from app.jobs import heartbeat
from app.jobs.attempts import Attempt, claim_next
from app.jobs.broker import WAKE_TASK, Broker
from app.jobs.models import Queue
from app.jobs.supervisor import start_child, supervise
from app.masks.segmenting import SEGMENT_JOB
from app.patterns.discoveries import DISCOVER_JOB
from app.review.what_if import SAVE_JOB
from app.runs.evaluations import EVALUATE_JOB
from app.runs.models import TRAIN_JOB
from app.trust.probings import PROBE_JOB
from worker.execute import perform
lazy from worker import diagnosing, training

NEED_TORCH = (TRAIN_JOB, EVALUATE_JOB, SAVE_JOB, SEGMENT_JOB, DISCOVER_JOB, PROBE_JOB)


def make_celery(home: Home, queue: Queue) -> Celery:
    # The interactive queue works in this process, where recent models stay loaded.
    perform_attempt = perform if queue is Queue.INTERACTIVE else _InChildren(home)
    if queue is Queue.INTERACTIVE and home.settings.preload:
        _preload(home)

    def wake() -> None:
        while not _is_stopping() and (attempt := claim_next(home, queue)):
            perform_attempt(attempt)
            if queue is Queue.TRAIN:
                advance_all(home)
                home.cache.prune(int(home.settings.cache_gb * 1e9))

    celery = Broker(home).celery
    celery.task(name=WAKE_TASK)(wake)
    return celery


def _preload(home: Home) -> None:
    """Pay for the slow imports before a person is waiting on them."""
    importlib.import_module("ml.backbones")
    training.import_libraries()
    heartbeat.tell_device(home, os.getpid(), diagnosing.device(home.settings))
    gc.freeze()  # Or a full collection would now and then add a second to an answer.
    atexit.register(gc.unfreeze)  # Triton reports whatever is still frozen at exit as a leak.


class _InChildren:
    def __init__(self, home: Home) -> None:
        self._spare = start_child(home, "--ahead") if home.settings.preload else None

    def __call__(self, attempt: Attempt) -> None:
        if self._spare is None or attempt.kind not in NEED_TORCH:
            supervise(attempt, _is_stopping)
            return
        is_alive = self._spare.poll() is None
        supervise(attempt, _is_stopping, child=self._spare if is_alive else None)
        if not _is_stopping():
            self._spare = start_child(attempt.home, "--ahead")


def _is_stopping() -> bool:
    # A solo worker takes one more message after SIGTERM. These hold exit codes, which may be 0.
    return state.should_stop is not None or state.should_terminate is not None
