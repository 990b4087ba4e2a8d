import shutil

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.database import fetch
from app.datasets import service as datasets
from app.datasets.archive.client import Archive
from app.datasets.archive.downloading import download
from app.datasets.archive.selection import Selection
from app.datasets.importing import samples, service
from app.datasets.importing.apply import stage, store
from app.datasets.importing.columns import AmbiguousTableError
from app.datasets.importing.plan import Plan, Skipped
from app.datasets.importing.planning import MisreadError, make_plan
from app.datasets.importing.sources import Columns
from app.datasets.models import Dataset, Import
from app.jobs.attempts import Attempt, AttemptOverError
from ml.errors import InputError
from ml.files import write_whole


def plan(attempt: Attempt) -> None:
    home, missing = attempt.home, {}
    with home.read() as session:
        entry = _entry(session, attempt)
        earlier, revision = service.earlier_images(session, entry.into_id)
    source, folder = service.source_of(home, entry), home.folder / entry.folder
    if entry.download:
        with Archive(home.settings.archive_url) as archive:
            missing = download(archive, Selection(**entry.download), source.path, attempt.report)
    try:
        made = make_plan(source, attempt.report, earlier)
    except AmbiguousTableError as error:
        with attempt.finishing() as session:
            _entry(session, attempt).question = error.question.model_dump()
        return
    except InputError as error:
        with attempt.write() as (session, _):
            if isinstance(error, MisreadError) and error.tables:
                _entry(session, attempt).misread = [each.model_dump() for each in error.tables]
            elif source.columns == Columns():  # No other choice of columns is left to try.
                shutil.rmtree(folder, ignore_errors=True)
        raise
    made.revision = revision
    made.skipped += [Skipped(file=name, reason=why) for name, why in missing.items()]
    pictures, content = samples.draw(source, made), made.model_dump_json().encode()
    with attempt.finishing() as session:
        entry = _entry(session, attempt)
        write_whole(service.plan_file(home, entry), content)
        for number, picture in enumerate(pictures):
            write_whole(samples.file_of(folder, number), picture)
        entry.summary = made.summary().model_dump()


def apply(attempt: Attempt) -> None:
    home, staging = attempt.home, attempt.folder / "files"
    with home.read() as session:
        entry = _entry(session, attempt)
    made = Plan.model_validate_json(service.plan_file(home, entry).read_bytes())
    stage(home, service.source_of(home, entry), made, staging, attempt.report)
    with attempt.finishing() as session:
        entry = _entry(session, attempt)
        if entry.into_id:
            dataset = fetch(session, Dataset, entry.into_id)
        else:
            dataset = datasets.create(session, entry.name, entry.user_id)
        store(home, session, made, staging, dataset)
        service.record(session, made, dataset, entry.user_id)
        entry.dataset_id = dataset.id
    shutil.rmtree(home.folder / entry.folder)


def _entry(session: Session, attempt: Attempt) -> Import:
    entry = session.scalar(select(Import).filter_by(job_id=attempt.job_id))
    if entry is None:
        raise AttemptOverError  # It was discarded.
    return entry
