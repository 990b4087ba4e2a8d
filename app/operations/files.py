"""A stored image or mask goes when nothing refers to it."""

import contextlib
import itertools
import time

from sqlalchemy import ColumnElement, select, true
from sqlalchemy.orm import Session

from app.datasets.models import Dataset, Image
from app.home import Home
from app.jobs.models import Job, State
from app.runs import service as runs
from app.runs.inputs import RunInputs
from app.runs.models import Run

# A new mask is stored a moment before the row that refers to it.
_SETTLING_SECONDS = 600


def digests(session: Session, condition: ColumnElement[bool]) -> set[str]:
    rows = select(Image.digest, Image.original_mask, Image.mended_mask).where(condition)
    return set(filter(None, itertools.chain.from_iterable(session.execute(rows))))


def masks_of(frozen: RunInputs) -> set[str]:
    return {image.mask_digest for image in frozen.images if image.mask_digest}


def release(home: Home, freed: set[str]) -> None:
    """Delete what nothing refers to: `freed` at once, and other files once they have settled."""
    with home.read() as session:
        unused = {file.name for file in home.folder.glob("files/*/[!.]*")} - digests(
            session, true()
        )
        every_run = select(Run).join(Run.dataset).where(~Dataset.deleted)
        living = session.scalars(every_run).all() if unused else []
    for run in living:
        unused -= masks_of(runs.inputs_of(home, run))
    if not unused:
        return
    with home.write() as session:  # So that no import counts on a file while it goes.
        unused -= digests(session, true())
        is_busy = session.scalar(select(Job.id).filter_by(state=State.RUNNING).limit(1))
        for file in map(home.stored_file, unused):
            with contextlib.suppress(FileNotFoundError):
                is_settled = file.stat().st_mtime < time.time() - _SETTLING_SECONDS
                if is_settled or (file.name in freed and not is_busy):
                    file.unlink()
    for entry in home.cache.made_from(unused):
        entry.unlink(missing_ok=True)
