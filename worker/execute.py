"""One attempt at one job: `python -P -m worker.execute [--ahead]`.

It reads "JOB ATTEMPT" from its input. With --ahead, it imports PyTorch while it waits.
"""

import errno
import gc
import logging
import os
import sys
import traceback
from collections.abc import Callable

from sqlalchemy.exc import OperationalError

from app.datasets.importing.service import APPLY_JOB, PLAN_JOB
from app.explanations.findings import LOOK_JOB
from app.home import Home
from app.jobs import heartbeat, logs, processes
from app.jobs.attempts import Attempt, AttemptOverError
from app.jobs.models import Job
from app.masks.segmenting import SEGMENT_JOB
from app.patterns.discoveries import DISCOVER_JOB
from app.patterns.suggestions import EMBED_JOB
from app.practice.service import PRACTICE_JOB
from app.review.similar import DESCRIBE_JOB
from app.review.what_if import PREPARE_JOB, PREVIEW_JOB, SAVE_JOB
from app.runs.evaluations import EVALUATE_JOB
from app.runs.models import TRAIN_JOB
from app.settings import Settings
from app.trust.probings import PROBE_JOB
from ml.errors import InputError
lazy from worker import (
    diagnosing,
    discovering,
    evaluating,
    importing,
    looking,
    practising,
    probing,
    segmenting,
    training,
    what_if,
)

BACKGROUND_NICENESS = 10
# Importing torch makes millions of objects that live for good, and collecting among them is slow.
YOUNG_OBJECTS = 500_000

log = logging.getLogger(__name__)


def perform(attempt: Attempt) -> None:
    try:
        _work_for(attempt.kind)(attempt)
    except AttemptOverError:
        pass
    except OperationalError:
        raise  # The job is tried again, once the database is back.
    except Exception as error:
        if attempt.is_logged:
            logs.note(attempt.home, attempt.job_id, traceback.format_exc())
        attempt.fail(_advice(error))


def _work_for(kind: str) -> Callable[[Attempt], None]:
    # The modules are lazy, so a job imports only its own libraries.
    work: dict[str, Callable[[], Callable[[Attempt], None]]] = {
        PLAN_JOB: lambda: importing.plan,
        APPLY_JOB: lambda: importing.apply,
        TRAIN_JOB: lambda: training.train,
        EVALUATE_JOB: lambda: evaluating.evaluate,
        SEGMENT_JOB: lambda: segmenting.segment,
        DISCOVER_JOB: lambda: discovering.discover,
        EMBED_JOB: lambda: discovering.embed_prototypes,
        LOOK_JOB: lambda: looking.look,
        DESCRIBE_JOB: lambda: looking.describe,
        PREPARE_JOB: lambda: what_if.prepare,
        PREVIEW_JOB: lambda: what_if.preview,
        SAVE_JOB: lambda: what_if.save,
        PROBE_JOB: lambda: probing.probe,
        PRACTICE_JOB: lambda: practising.paint,
    }
    if kind not in work:
        raise InputError(f"This worker knows no job of the kind “{kind}”. Is it an older version?")
    return work[kind]()


def _advice(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    words = str(error).lower()
    if getattr(error, "errno", None) == errno.ENOSPC or "no space left" in words:
        return "The disk is full. Free some space, such as the cache folder, and try again."
    if isinstance(error, MemoryError) or "out of memory" in words or "allocate memory" in words:
        return "Memory ran out. Choose a smaller batch size or image size, and try again."
    log.error("A job failed", exc_info=error)
    return (
        f"Something unexpected went wrong ({type(error).__name__}: {error}). Try again; "
        "if it recurs, report it with its log from the jobs page."
    )


def main(*, ahead: bool) -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    home = Home(Settings())
    if ahead:
        os.nice(BACKGROUND_NICENESS)
        training.import_libraries()
        heartbeat.tell_device(home, os.getppid(), diagnosing.device(home.settings))
    order = os.read(sys.stdin.fileno(), 64)
    if not order:
        os._exit(0)  # The parent has ended.
    job_id, number = map(int, order.split())
    processes.when_parent_ends(lambda: os._exit(1))
    with home.read() as session:
        job = session.get_one(Job, job_id)
    if not (job.foreground or ahead):
        os.nice(BACKGROUND_NICENESS)
    attempt = Attempt(home, job.id, number, job.kind, job.payload, is_logged=True)
    logs.note(home, job.id, f"Attempt {number}, by {job.worker}")
    attempt.report("Starting", 0)
    perform(attempt)


if __name__ == "__main__":
    try:
        main(ahead="--ahead" in sys.argv)
    except OperationalError:
        os._exit(os.EX_TEMPFAIL)
