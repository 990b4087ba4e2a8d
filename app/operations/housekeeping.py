"""Deletes what has outlived its use."""

import contextlib
import shutil
from datetime import timedelta

from sqlalchemy import delete, select

from app.accounts.models import Credential
from app.database import now
from app.datasets.importing import service as imports
from app.datasets.models import Dataset, Import
from app.explanations.findings import LOOK_JOB
from app.explanations.models import Upload
from app.explanations.service import UPLOAD_LIFETIME
from app.home import Home
from app.jobs.models import UNFINISHED, Job, Queue, Worker
from app.operations import backup, files
from ml.errors import InputError

PREVIEW_LIFETIME = timedelta(days=7)
LOG_LIFETIME = timedelta(days=90)


def tidy(home: Home) -> None:
    with home.write() as session:
        expired = delete(Upload).where(Upload.created_at < now() - UPLOAD_LIFETIME)
        for file in session.scalars(expired.returning(Upload.file)):
            (home.folder / file).unlink(missing_ok=True)
        has_deleted = session.scalar(select(Dataset.id).filter_by(deleted=True).limit(1))
        previews = set()
        for entry in session.scalars(select(Import)).all():
            is_stale = entry.created_at < now() - (
                PREVIEW_LIFETIME if entry.job else UPLOAD_LIFETIME
            )
            if imports.was_cancelled(entry) or (
                is_stale and not (entry.job and entry.job.unfinished)
            ):
                imports.discard(home, session, entry)
            else:
                previews.add(home.folder / entry.folder)
        is_question = (Job.kind == LOOK_JOB) | (Job.queue == Queue.INTERACTIVE)
        session.execute(delete(Job).where(is_question, Job.created_at < now() - UPLOAD_LIFETIME))
        session.execute(delete(Worker).where(Worker.seen_at < now() - UPLOAD_LIFETIME))
        session.execute(delete(Credential).where(Credential.expires_at < now()))

        # Listed while no job can be added, so each folder's job is in the table already.
        live = {
            str(id_) for id_ in session.scalars(select(Job.id).where(Job.state.in_(UNFINISHED)))
        }
        abandoned = [folder for folder in home.folder.glob("jobs/*") if folder.name not in live]
        abandoned += set(home.folder.glob("imports/*")) - previews
    # What a killed `import` command left. A running one keeps writing to its folder.
    long_ago = (now() - UPLOAD_LIFETIME).timestamp()
    abandoned += [each for each in home.folder.glob("staging-*") if each.stat().st_mtime < long_ago]
    long_ago = (now() - PREVIEW_LIFETIME).timestamp()
    abandoned += [
        each for each in home.folder.glob("downloads/*") if each.stat().st_mtime < long_ago
    ]
    for log in home.folder.glob("logs/*"):
        if log.stat().st_mtime < (now() - LOG_LIFETIME).timestamp():
            log.unlink(missing_ok=True)
    for folder in abandoned:
        shutil.rmtree(folder, ignore_errors=True)
    if has_deleted:  # A deletion leaves files that a running job might have been storing.
        with contextlib.suppress(InputError), backup.holding_off(home):
            files.release(home, set())
    home.cache.prune(int(home.settings.cache_gb * 1e9))
