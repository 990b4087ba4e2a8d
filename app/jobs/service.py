"""A job's life as rows. The database is the truth; a message only wakes a queue."""

from datetime import timedelta
from typing import Any

from pydantic import BaseModel
from sqlalchemy import func, select, tuple_
from sqlalchemy.orm import Session

from app.database import now, viewer_of
from app.jobs import heartbeat
from app.jobs.models import Job, Queue, State
from ml.errors import InputError

MAX_INTERRUPTIONS = 3
# In this time an idle worker would have taken a waiting job.
_GRACE = timedelta(seconds=1)
TOO_LATE = (
    "No worker answered in time. Try again; if this goes on, restart `protoloupe serve` "
    "and read what it prints."
)


class JobStatus(BaseModel):
    id: int
    state: State
    place_in_queue: int | None
    """1 when no other job comes before it."""
    has_worker: bool
    """False while it waits in a queue that no living worker serves."""
    user: int | None
    """Who asked for it."""
    cancel_requested: bool
    held: bool
    phase: str | None = None
    fraction: float = 0
    seconds_left: float | None = None
    curves: list[dict[str, float | None]] = []
    error: str | None


def add(
    session: Session,
    kind: str,
    payload: dict[str, Any],
    queue: Queue = Queue.TRAIN,
    patience: timedelta | None = None,
    dataset_id: int | None = None,
) -> Job:
    job = Job(kind=kind, payload=payload, queue=queue, deadline=patience and now() + patience)
    job.dataset_id, job.user_id = (
        dataset_id,
        viewer.user_id if (viewer := viewer_of(session)) else None,
    )
    session.add(job)
    session.flush()
    return job


def next_in(session: Session, queue: Queue) -> Job | None:
    waiting = select(Job).filter_by(state=State.QUEUED, queue=queue, held=False)
    return session.scalar(waiting.order_by(Job.priority, Job.id).limit(1))


def should_give_way(session: Session, job: Job) -> bool:
    """Whether a running job should go back to its queue, to go on later from its checkpoint."""
    if job.held:
        return True
    first = None if job.foreground else next_in(session, Queue(job.queue))
    return bool(first and first.priority < job.priority and first.created_at < now() - _GRACE)


def status(session: Session, job: Job) -> JobStatus:
    place, has_worker = None, True
    if job.state == State.QUEUED:
        earlier = (
            (Job.state == State.QUEUED)
            & ~Job.held
            & (tuple_(Job.priority, Job.id) < (job.priority, job.id))
        )
        in_hand = (Job.state == State.RUNNING) & ~Job.foreground
        ahead = select(func.count()).where(Job.queue == job.queue, earlier | in_hand)
        place = session.scalars(ahead).one() + 1
        has_worker = any(worker.queue == job.queue for worker in heartbeat.alive(session))
    return JobStatus(
        id=job.id,
        state=State(job.state),
        place_in_queue=place,
        has_worker=has_worker,
        user=job.user_id,
        cancel_requested=job.cancel_requested,
        held=job.held,
        error=job.error,
        **job.progress,
    )


def end(job: Job, state: State, error: str | None = None) -> None:
    job.state, job.error, job.finished_at, job.lease_ends_at = state, error, now(), None


def cancel(job: Job) -> None:
    if job.state == State.QUEUED:
        end(job, State.CANCELLED)
    elif job.state == State.RUNNING:
        job.cancel_requested = True


def requeue(job: Job) -> None:
    if job.cancel_requested:
        end(job, State.CANCELLED)
    else:
        job.state, job.foreground, job.lease_ends_at = State.QUEUED, False, None


def retry(job: Job) -> None:
    if job.state not in (State.FAILED, State.CANCELLED) or job.deadline:
        raise InputError("Only a long job that failed or was cancelled can be tried again.")
    job.cancel_requested, job.held, job.interruptions = False, False, 0
    job.error, job.finished_at, job.progress = None, None, {}
    requeue(job)


def interrupt(job: Job, cause: str) -> None:
    """Give a job that was cut off another try, within reason."""
    job.interruptions += 1
    if job.deadline is None and job.interruptions <= MAX_INTERRUPTIONS:
        requeue(job)
    else:
        end(job, State.FAILED, cause)


def reclaim_if_abandoned(job: Job) -> None:
    if job.deadline and job.deadline < now():
        end(job, State.FAILED, TOO_LATE)
    elif job.lease_ends_at and job.lease_ends_at < now():
        interrupt(job, "The worker stopped several times during this job. Try again.")
