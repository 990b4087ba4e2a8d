"""What a run finds in one image. A worker makes it, and the cache keeps it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import safetensors.numpy
from sqlalchemy.orm import Session

from app.home import Home
from app.jobs import service as jobs
from app.jobs.broker import Broker
from app.jobs.models import Job, Queue
from app.runs.models import Run
from ml.errors import InputError
from ml.metrics import Floats, Integers
from ml.samples import File

LOOK_JOB = "look"
PATIENCE = timedelta(seconds=60)
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Findings:
    similarity: Floats
    peak: Integers
    maps: Floats
    """(prototypes, cells)"""


def put(home: Home, run_folder: str, digest: str, findings: Findings) -> None:
    home.cache.put(_key(run_folder, digest), safetensors.numpy.save(vars(findings)))


def get(home: Home, run: Run, digest: str) -> Findings | None:
    content = home.cache.get(_key(run.folder, digest))
    return Findings(**safetensors.numpy.load(content)) if content else None


def add_job(
    home: Home, session: Session, run: Run, files: Sequence[File], patience: timedelta | None
) -> Job:
    def portable(path: Path) -> str:
        return str(path.relative_to(home.folder) if path.is_relative_to(home.folder) else path)

    payload = {"bundle": run.folder, "files": {file.digest: portable(file.path) for file in files}}
    queue = Queue.INTERACTIVE if patience else Queue.TRAIN
    return jobs.add(session, LOOK_JOB, payload, queue, patience)


def obtain(home: Home, broker: Broker, run: Run, file: File) -> Findings:
    """From the cache, or else from the interactive worker while the caller waits."""
    if findings := get(home, run, file.digest):
        return findings
    with home.write() as session:
        job = add_job(home, session, run, [file], PATIENCE)
    broker.wake(Queue.INTERACTIVE)
    deadline = time.monotonic() + PATIENCE.total_seconds()
    while job.unfinished and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        with home.read() as session:
            job = session.get_one(Job, job.id)
    if findings := get(home, run, file.digest):
        return findings
    raise InputError(job.error or jobs.TOO_LATE)


def _key(run_folder: str, digest: str) -> object:
    return "findings", run_folder, digest
