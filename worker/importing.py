import shutil

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.datasets.importing import service
from app.datasets.importing.apply import stage, store
from app.datasets.importing.plan import Plan, make_plan
from app.datasets.models import Import
from app.jobs.attempts import Attempt, AttemptOverError
from ml.files import write_whole


def plan(attempt: Attempt) -> None:
    home = attempt.home
    with home.read() as session:
        source = service.source_of(home, _entry(session, attempt))
    made = make_plan(source, attempt.report)
    with attempt.finishing() as session:
        entry = _entry(session, attempt)
        write_whole(service.plan_file(home, entry), made.model_dump_json().encode())
        entry.summary = made.summary().model_dump()


def apply(attempt: Attempt) -> None:
    home, staging = attempt.home, attempt.folder / "files"
    with home.read() as session:
        entry = _entry(session, attempt)
    made = Plan.model_validate_json(service.plan_file(home, entry).read_bytes())
    stage(home, service.source_of(home, entry), made, staging, attempt.report)
    with attempt.finishing() as session:
        entry = _entry(session, attempt)
        entry.dataset_id = store(home, session, made, staging, entry.name, entry.user_id).id
    shutil.rmtree(home.folder / entry.folder)


def _entry(session: Session, attempt: Attempt) -> Import:
    entry = session.scalar(select(Import).filter_by(job_id=attempt.job_id))
    if entry is None:
        raise AttemptOverError  # It was discarded.
    return entry
