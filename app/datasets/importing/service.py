"""Imports as jobs, with a preview between the two steps."""

import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.datasets import service as datasets
from app.datasets.importing.plan import Summary
from app.datasets.importing.sources import Source
from app.datasets.models import Import
from app.home import Home
from app.jobs import service as jobs
from app.jobs.service import JobStatus
from ml.errors import InputError

PLAN_JOB = "plan_import"
APPLY_JOB = "apply_import"


class ImportStatus(BaseModel):
    id: int
    name: str
    job: JobStatus
    summary: Summary | None
    dataset: int | None


def new_folder() -> str:
    return f"imports/{uuid.uuid4().hex}"


def receive_zip(home: Home, folder: str, name: str, stream: IO[bytes]) -> Source:
    """Keep an upload in the import's folder, under a name that its messages can use."""
    stem = "".join(filter(str.isprintable, PurePosixPath(name).stem))[:40]
    path = Path(folder) / f"{stem or 'upload'}.zip"
    (home.folder / folder).mkdir(parents=True)
    with (home.folder / path).open("wb") as target:
        shutil.copyfileobj(stream, target)
    return Source(path=path)


def begin(session: Session, user: User, name: str, source: Source, folder: str) -> Import:
    entry = Import(
        user_id=user.id,
        name=datasets.free_name(session, name),
        folder=folder,
        source=source.model_dump(mode="json"),
        job=jobs.add(session, PLAN_JOB, {}),
    )
    session.add(entry)
    session.flush()
    return entry


def confirm(session: Session, entry: Import) -> None:
    if entry.summary is None:
        raise InputError("This import has no preview, so it cannot be applied.")
    if entry.dataset_id is None and not entry.job.unfinished:
        datasets.free_name(session, entry.name)
        entry.job = jobs.add(session, APPLY_JOB, {})


def discard(home: Home, session: Session, entry: Import) -> None:
    jobs.cancel(entry.job)
    session.delete(entry)
    shutil.rmtree(home.folder / entry.folder, ignore_errors=True)


def pending(session: Session) -> Sequence[Import]:
    return session.scalars(select(Import).filter_by(dataset_id=None).order_by(Import.id)).all()


def source_of(home: Home, entry: Import) -> Source:
    source = Source.model_validate(entry.source)
    # An upload's path is relative to the home folder; joining leaves any other as it is.
    return source.model_copy(update={"path": home.folder / source.path})


def plan_file(home: Home, entry: Import) -> Path:
    return home.folder / entry.folder / "plan.json"


def status(session: Session, entry: Import) -> ImportStatus:
    return ImportStatus(
        id=entry.id,
        name=entry.name,
        job=jobs.status(session, entry.job),
        summary=Summary.model_validate(entry.summary) if entry.summary else None,
        dataset=entry.dataset_id,
    )
