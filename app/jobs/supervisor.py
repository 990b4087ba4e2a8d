"""Runs a long job as a child process, so that its memory goes with it and a crash is contained."""

import contextlib
import os
import subprocess
import time
from collections.abc import Callable
from datetime import timedelta
from typing import IO, cast

from sqlalchemy.exc import OperationalError

from app.database import fetch, now
from app.home import Home
from app.jobs import logs, processes, service
from app.jobs.attempts import Attempt, AttemptOverError, claim, lease_end
from app.jobs.models import Job, State
from app.jobs.service import JobStatus
from ml.errors import InputError

WATCH_INTERVAL_SECONDS = 0.25
KILLED = (
    "The system kept stopping this job, which usually means that memory ran out. "
    "Close other programs or choose a smaller batch size, then try again."
)


def start_child(home: Home, *options: str) -> subprocess.Popen[bytes]:
    """A process that waits to be told its job."""
    return processes.start(home, "worker.execute", *options)


def supervise(
    attempt: Attempt,
    should_stop: Callable[[], bool] = lambda: False,
    show: Callable[[JobStatus], None] = lambda _: None,
    child: subprocess.Popen[bytes] | None = None,
) -> None:
    """Return once the attempt is over. If told to stop, hand the job back to its queue.

    A `child` from `start_child` may be given, which has had time to import its libraries.
    """
    order = f"{attempt.job_id} {attempt.number}".encode()
    with child or start_child(attempt.home) as child:
        try:
            with contextlib.suppress(BrokenPipeError):
                os.write(cast(IO[bytes], child.stdin).fileno(), order)
            _watch(attempt, child, should_stop, show)
        finally:
            exit_code = child.poll()
            child.kill()
    if exit_code:
        logs.note(attempt.home, attempt.job_id, f"Its process ended with code {exit_code}.")
    with contextlib.suppress(AttemptOverError), attempt.write() as (_, job):
        if exit_code is None or job.cancel_requested:
            service.requeue(job)
        elif exit_code < 0:
            service.interrupt(job, KILLED)
        elif exit_code == os.EX_TEMPFAIL:
            service.interrupt(job, "The database kept failing, or its disk is full. Try again.")
        else:
            cause = f"The job's process ended with code {exit_code}. The terminal shows why."
            service.end(job, State.FAILED, cause)
    attempt.clear_up()


def _watch(
    attempt: Attempt,
    child: subprocess.Popen[bytes],
    should_stop: Callable[[], bool],
    show: Callable[[JobStatus], None],
) -> None:
    home = attempt.home
    # By the wall clock, as the lease is, so that a laptop that wakes renews it at once.
    renew_at, renewal = now(), timedelta(seconds=home.settings.lease_seconds / 4)
    while child.poll() is None and not should_stop():
        with contextlib.suppress(OperationalError), home.read() as session:
            job = fetch(session, Job, attempt.job_id)
            if job.cancel_requested or job.attempt != attempt.number or job.state != State.RUNNING:
                return
            if service.should_give_way(session, job):
                return
            show(service.status(session, job))
        if now() > renew_at:
            # A database that stays locked may mean that the job is storing its results.
            with (
                contextlib.suppress(AttemptOverError, OperationalError),
                attempt.write() as (_, job),
            ):
                job.lease_ends_at = lease_end(home)
                renew_at = now() + renewal
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(WATCH_INTERVAL_SECONDS)


def run_in_foreground(
    home: Home, job_id: int, attempt: Attempt | None, show: Callable[[JobStatus], None]
) -> None:
    """See a job through to success, or raise. Ctrl-C cancels it."""
    try:
        job = follow(home, job_id, attempt, show)
    except KeyboardInterrupt:
        with home.write() as session:
            job = fetch(session, Job, job_id)
            if is_ours := job.unfinished and job.foreground and attempt is not None:
                service.end(job, State.CANCELLED)
        if attempt and is_ours:
            attempt.clear_up()
        raise
    if job.state != State.DONE:
        raise InputError(job.error or "The job was cancelled.")


def follow(
    home: Home, job_id: int, attempt: Attempt | None, show: Callable[[JobStatus], None]
) -> Job:
    """Work on a job until it has ended or is held. Without an attempt, another process has it."""
    while True:
        if attempt:
            supervise(attempt, show=show)
        else:
            time.sleep(WATCH_INTERVAL_SECONDS)
        with home.write() as session:
            job = fetch(session, Job, job_id)
            if job.held or not job.unfinished:
                return job
            service.reclaim_if_abandoned(job)
            attempt = claim(home, session, job, foreground=True)
            show(service.status(session, job))
