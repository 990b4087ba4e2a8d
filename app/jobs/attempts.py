"""One try at a job. Every write checks the attempt's number, so a stale worker changes nothing."""

import contextlib
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from app.database import now
from app.home import Home
from app.jobs import heartbeat, logs, service
from app.jobs.models import Job, Queue, State

REPORT_INTERVAL_SECONDS = 0.5


class AttemptOverError(Exception):
    """The job has ended, or has passed to another attempt."""


@dataclass
class Attempt:
    home: Home
    job_id: int
    number: int
    kind: str
    payload: dict[str, Any]
    is_logged: bool = False
    _epochs: int = 0
    _progress: dict[str, Any] = field(default_factory=dict)
    _reported_at: float = 0

    @property
    def folder(self) -> Path:
        return job_folder(self.home, self.job_id) / str(self.number)

    def latest(self, name: str) -> Path | None:
        """The newest file of this name that an earlier attempt left."""
        earlier = (self.folder.with_name(str(n)) / name for n in range(self.number - 1, 0, -1))
        return next((path for path in earlier if path.exists()), None)

    @contextlib.contextmanager
    def write(self) -> Iterator[tuple[Session, Job]]:
        with self.home.write() as session:
            mine = select(Job).filter_by(id=self.job_id, attempt=self.number, state=State.RUNNING)
            job = session.scalar(mine.with_for_update())
            if job is None:
                raise AttemptOverError
            yield session, job

    @contextlib.contextmanager
    def finishing(self) -> Iterator[Session]:
        """The one transaction that stores a job's results and marks it done."""
        with self.write() as (session, job):
            if job.cancel_requested:
                raise AttemptOverError
            yield session
            job.progress = self._progress | {"fraction": 1, "seconds_left": None}
            service.end(job, State.DONE)

    def fail(self, message: str) -> None:
        with contextlib.suppress(AttemptOverError), self.write() as (_, job):
            service.end(job, State.FAILED, message)

    def report(
        self,
        phase: str,
        fraction: float,
        seconds_left: float | None = None,
        curves: Sequence[Mapping[str, float | None]] = (),
    ) -> None:
        same_phase = phase == self._progress.get("phase")
        if self.is_logged and curves and len(curves) != len(self._progress.get("curves", ())):
            figures = (f"{name} {value:.4g}" for name, value in curves[-1].items() if value)
            logs.note(self.home, self.job_id, f"  {', '.join(figures)}")
        if self.is_logged and not same_phase:
            logs.note(self.home, self.job_id, phase)
        self._progress |= {"phase": phase, "fraction": fraction, "seconds_left": seconds_left}
        if curves:
            self._progress["curves"] = list(curves)
        if same_phase and time.monotonic() - self._reported_at < REPORT_INTERVAL_SECONDS:
            return
        # The work goes on through a restart of the database.
        with contextlib.suppress(OperationalError), self.write() as (_, job):
            epochs = len(self._progress.get("curves", ()))
            if epochs > self._epochs > 0:
                job.interruptions = 0
            job.progress, self._epochs = dict(self._progress), epochs
        self._reported_at = time.monotonic()

    def clear_up(self) -> None:
        """Delete checkpoints and drafts, unless a later attempt may need them."""
        with self.home.read() as session:
            if not session.get_one(Job, self.job_id).unfinished:
                shutil.rmtree(job_folder(self.home, self.job_id), ignore_errors=True)


def job_folder(home: Home, job_id: int) -> Path:
    return home.folder / "jobs" / str(job_id)


def lease_end(home: Home) -> datetime:
    return now() + timedelta(seconds=home.settings.lease_seconds)


def claim(home: Home, session: Session, job: Job, *, foreground: bool = False) -> Attempt | None:
    number = session.scalar(
        update(Job)
        .filter_by(id=job.id, state=State.QUEUED, held=False)
        .values(
            state=State.RUNNING,
            attempt=Job.attempt + 1,
            foreground=foreground,
            worker=heartbeat.name_of(os.getpid()),
            lease_ends_at=job.deadline or lease_end(home),
            started_at=job.started_at or now(),
        )
        .returning(Job.attempt)
    )
    return None if number is None else Attempt(home, job.id, number, job.kind, job.payload)


def claim_next(home: Home, queue: Queue) -> Attempt | None:
    with home.write() as session:
        while job := service.next_in(session, queue):
            if attempt := claim(home, session, job):
                return attempt
    return None
