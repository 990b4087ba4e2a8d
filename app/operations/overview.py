"""Workers, jobs and disk use, for those who run the installation."""

import contextlib
import os
import shutil
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts import log
from app.accounts.models import User
from app.database import fetch, viewer_of
from app.datasets.importing.service import APPLY_JOB, PLAN_JOB
from app.datasets.models import Dataset, Import
from app.explanations.findings import LOOK_JOB
from app.home import Home
from app.jobs import heartbeat
from app.jobs import service as jobs
from app.jobs.models import UNFINISHED, Job, Queue, State
from app.jobs.service import JobStatus
from app.masks.models import Segmentation
from app.patterns.models import Discovery
from app.practice.models import Practice
from app.runs.models import Evaluation, Run
from app.trust.models import Probing
from ml.errors import InputError

FINISHED_SHOWN = 50
# A run's own evaluations share its job, so the run comes later and wins.
_SUBJECTS = (
    (Evaluation, "/evaluations/{id}"),
    (Run, "/runs/{id}"),
    (Discovery, "/discoveries/{id}"),
    (Segmentation, "/datasets/{dataset_id}/masks"),
    (Import, "/imports/{id}"),
    (Practice, "/practice/{id}"),
    (Probing, "/runs/{run_id}/trust"),
)


class WorkerInfo(BaseModel, from_attributes=True):
    name: str
    queue: Queue
    device: str | None
    seen_at: datetime


class JobEntry(BaseModel):
    title: str
    page: str | None
    user: str | None
    worker: str | None
    created_at: datetime
    can_retry: bool
    status: JobStatus


class Work(BaseModel):
    workers: list[WorkerInfo]
    unserved: list[Queue]
    """Queues with no living worker."""
    jobs: list[JobEntry]
    """The unfinished ones in their order, then the last that ended."""


class Disk(BaseModel):
    used: dict[str, int]
    """Bytes, by folder."""
    cache_limit: int
    free: int


def work(session: Session) -> Work:
    viewer, shown = viewer_of(session), Job.id > 0
    if viewer and viewer.datasets is not None:
        own = Job.dataset_id.is_(None) & (Job.user_id == viewer.user_id)
        shown = own | Job.dataset_id.in_(viewer.datasets)
    long = select(Job).where(shown, Job.queue == Queue.TRAIN, Job.kind != LOOK_JOB)
    waiting = long.where(Job.state.in_(UNFINISHED)).order_by(Job.state.desc(), Job.priority, Job.id)
    ended = long.where(Job.state.not_in(UNFINISHED)).order_by(Job.finished_at.desc())
    listed = [*session.scalars(waiting), *session.scalars(ended.limit(FINISHED_SHOWN))]
    workers = heartbeat.alive(session)
    return Work(
        workers=list(map(WorkerInfo.model_validate, workers)),
        unserved=[queue for queue in Queue if not any(each.queue == queue for each in workers)],
        jobs=entries(session, listed),
    )


def entries(session: Session, listed: Sequence[Job]) -> list[JobEntry]:
    subjects = {}
    for table, page in _SUBJECTS:
        columns = table.__table__.columns
        for row in session.execute(
            select(*columns).where(columns.job_id.in_([j.id for j in listed]))
        ):
            subjects[row.job_id] = f"{table.noun} {row.id}", page.format_map(row._mapping)
    names = dict(session.execute(select(User.id, User.name)).all())
    return [
        JobEntry(
            title=subjects.get(job.id, (job.kind.replace("_", " "),))[0],
            page=subjects[job.id][1] if job.id in subjects else None,
            user=names.get(job.user_id or 0),
            worker=job.worker,
            created_at=job.created_at,
            can_retry=job.id in subjects and _is_retryable(job),
            status=jobs.status(session, job),
        )
        for job in listed
    ]


def retry(session: Session, job: Job) -> None:
    if not entries(session, [job])[0].can_retry:
        raise InputError(
            "Only a job that failed or was cancelled can be tried again, and no import."
        )
    fetch(session, Dataset, job.dataset_id or 0)
    jobs.retry(job)
    log.record(session, f"tried job {job.id} ({job.kind}) again", job.dataset_id)


def _is_retryable(job: Job) -> bool:
    return job.state in (State.FAILED, State.CANCELLED) and job.kind not in (PLAN_JOB, APPLY_JOB)


def disk(home: Home) -> Disk:
    def size(entry: os.DirEntry[str]) -> int:
        with contextlib.suppress(FileNotFoundError):
            if not entry.is_dir(follow_symlinks=False):
                return entry.stat(follow_symlinks=False).st_size
            with os.scandir(entry) as inside:
                return sum(map(size, inside))
        return 0

    used: dict[str, int] = {}
    with os.scandir(home.folder) as top:
        for entry in top:
            name = "database" if ".sqlite3" in entry.name else entry.name
            used[name] = used.get(name, 0) + size(entry)
    return Disk(
        used={name: used[name] for name in sorted(used, key=lambda n: -used[n]) if used[name]},
        cache_limit=int(home.settings.cache_gb * 1e9),
        free=shutil.disk_usage(home.folder).free,
    )
