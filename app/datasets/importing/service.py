"""Imports as jobs, with a preview between the two steps."""

import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts import log
from app.accounts.models import User
from app.database import fetch, visible
from app.datasets import service as datasets
from app.datasets.archive.selection import Selection
from app.datasets.importing import limits, uploads
from app.datasets.importing.columns import Question, Reading
from app.datasets.importing.plan import Plan, Summary
from app.datasets.importing.sources import Columns, Source
from app.datasets.models import Dataset, Image, Import
from app.home import Home
from app.jobs import service as jobs
from app.jobs.models import State
from app.jobs.service import JobStatus
from app.wording import count
from ml.errors import InputError

PLAN_JOB = "plan_import"
APPLY_JOB = "apply_import"


class Destination(BaseModel):
    name: str | None = Field(None, description="Of a new data set.")
    into: int | str | None = Field(None, description="Or a data set to add to.")

    def settled(self, session: Session) -> tuple[str, Dataset | None]:
        if (self.name is None) == (self.into is None):
            raise InputError("Give either a new data set's name, or a data set to add into.")
        if self.into is None:
            return datasets.free_name(session, self.name or ""), None
        dataset = datasets.find(session, self.into)
        return dataset.name, dataset


class ImportStatus(BaseModel):
    id: int
    name: str
    into: int | None
    job: JobStatus | None
    """None while files are being sent."""
    columns: Columns
    question: Question | None
    misread: list[Reading]
    summary: Summary | None
    can_check_again: bool
    is_download: bool
    dataset: int | None


def begin(session: Session, user: User, where: Destination, source: Source | None) -> Import:
    """With no source, files are to be put into the import's own folder."""
    name, into = where.settled(session)
    folder = f"imports/{uuid.uuid4().hex}"
    entry = Import(user_id=user.id, name=name, into_id=into and into.id, folder=folder)
    entry.source = (source or Source(path=Path(folder))).model_dump(mode="json")
    session.add(entry)
    session.flush()
    return entry


def begin_upload(
    home: Home, session: Session, user: User, where: Destination, *, only_masks: bool
) -> Import:
    entry = begin(session, user, where, None)
    source = Source(path=Path(entry.folder, uploads.FOLDER), only_masks=only_masks)
    entry.source = source.model_dump(mode="json")
    source_of(home, entry).path.mkdir(parents=True)
    return entry


def begin_download(session: Session, user: User, where: Destination, wanted: Selection) -> Import:
    entry = begin(session, user, where, None)
    entry.source = Source(path=Path(entry.folder, "ISIC Archive")).model_dump(mode="json")
    entry.download = wanted.model_dump()
    check(session, entry)
    return entry


def make_room(home: Home, entry: Import, files: int, size: int) -> Path:
    """Count a batch of an upload, and give the folder for it."""
    folder = source_of(home, entry).path
    if not (uploads.is_upload(folder) and folder.exists()) or entry.job:
        raise InputError("This import takes no more files.")
    entry.files_sent, entry.bytes_sent = entry.files_sent + files, entry.bytes_sent + size
    limits.check_totals("The upload", entry.files_sent, entry.bytes_sent)
    return folder


def check(session: Session, entry: Import, columns: Columns | None = None) -> None:
    """Make its preview, for the first time or again."""
    if entry.dataset_id or (entry.job and entry.job.unfinished):
        raise InputError("This import is under way, or done.")
    if columns is not None:
        entry.source = entry.source | {"columns": columns.model_dump()}
    entry.job, entry.summary, entry.question = jobs.add(session, PLAN_JOB, {}), None, None
    entry.misread = []


def confirm(session: Session, entry: Import) -> None:
    if entry.summary is None or entry.job is None:
        raise InputError("This import has no preview, so it cannot be applied.")
    if entry.dataset_id is None and not entry.job.unfinished:
        if entry.into_id is None:
            datasets.free_name(session, entry.name)
        entry.job = jobs.add(session, APPLY_JOB, {})


def record(session: Session, plan: Plan, dataset: Dataset, user_id: int | None = None) -> None:
    summary = plan.summary()
    amount = f"{count(summary.images, 'image')} and {count(summary.masks, 'mask')}"
    log.record(session, f"imported {amount} into {dataset.name}", dataset.id, user_id)


def discard(home: Home, session: Session, entry: Import) -> None:
    if entry.job:
        jobs.cancel(entry.job)
    session.delete(entry)
    shutil.rmtree(home.folder / entry.folder, ignore_errors=True)


def was_cancelled(entry: Import) -> bool:
    return entry.job is not None and entry.job.state == State.CANCELLED


def pending(session: Session) -> Sequence[Import]:
    waiting = select(Import).filter_by(dataset_id=None).order_by(Import.id)
    return visible(session, session.scalars(waiting))


def source_of(home: Home, entry: Import) -> Source:
    source = Source.model_validate(entry.source)
    # An upload's path is relative to the home folder; joining leaves any other as it is.
    return source.model_copy(update={"path": home.folder / source.path})


def earlier_images(session: Session, into: int | None) -> tuple[Sequence[Image], int]:
    """Those of the data set that is added to, and its revision."""
    if into is None:
        return (), 0
    dataset = fetch(session, Dataset, into)
    return datasets.images_of(session, dataset, excluded_too=True), dataset.revision


def plan_file(home: Home, entry: Import) -> Path:
    return home.folder / entry.folder / "plan.json"


def status(home: Home, session: Session, entry: Import) -> ImportStatus:
    source = source_of(home, entry)
    return ImportStatus(
        id=entry.id,
        name=entry.name,
        into=entry.into_id,
        job=jobs.status(session, entry.job) if entry.job else None,
        columns=source.columns,
        question=Question.model_validate(entry.question) if entry.question else None,
        summary=Summary.model_validate(entry.summary) if entry.summary else None,
        misread=list(map(Reading.model_validate, entry.misread)),
        can_check_again=bool(entry.download) or source.path.exists(),
        is_download=bool(entry.download),
        dataset=entry.dataset_id,
    )
