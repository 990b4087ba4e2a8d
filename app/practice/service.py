"""Practice sets: a sample of a data set, with a shortcut painted in for a reviewer to undo."""

import itertools
import random
from collections import defaultdict
from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.datasets import service as datasets
from app.datasets.classes import class_of
from app.datasets.models import Dataset, Image, Split
from app.jobs import service as jobs
from app.jobs.service import JobStatus
from app.practice.models import Practice
from app.runs import inputs
from app.runs.choices import Choices
from app.runs.models import Run
from ml.errors import InputError

PRACTICE_JOB = "practice"
# Of each class. Enough to learn from, and ready in under a minute.
IMAGES = {Split.TRAIN: 150, Split.VAL: 50, Split.TEST: 25}


class Wanted(BaseModel, extra="forbid"):
    marked: str | None = Field(None, description="By default the second largest class.")
    other: str | None = Field(None, description="By default the largest of the others.")


class PracticeInfo(BaseModel):
    id: int
    marked: str
    other: str
    job: JobStatus
    run: int | None


def begin(session: Session, user: User, source: Dataset, wanted: Wanted) -> Practice:
    if source.practice:
        raise InputError(f"{source.name} is a practice set already.")
    sizes = datasets.describe(session, [source])[0].classes
    marked, other = (class_of(name) if name else None for name in (wanted.marked, wanted.other))
    if marked and marked == other:
        raise InputError("Choose two different classes.")
    largest = (
        name for name in sorted(sizes, key=lambda n: -sizes[n]) if name not in (marked, other)
    )
    other, marked = other or next(largest, None), marked or next(largest, None)
    classes = [name for name in (marked, other) if name]
    inputs.gather(session, user, source, Choices(dataset=source.id, classes=classes))
    practice = Practice(
        user_id=user.id,
        source_id=source.id,
        marked=marked,
        other=other,
        job=jobs.add(session, PRACTICE_JOB, {}, dataset_id=source.id),
    )
    session.add(practice)
    session.flush()
    return practice


def choose_images(session: Session, practice: Practice) -> list[Image]:
    groups: defaultdict[tuple[str, str], list[Image]] = defaultdict(list)
    for image in datasets.images_of(session, session.get_one(Dataset, practice.source_id)):
        groups[image.label.class_name, image.split].append(image)
    chance, chosen = random.Random(0), []
    for name, (split, most) in itertools.product((practice.marked, practice.other), IMAGES.items()):
        chosen += chance.sample(groups[name, split], min(most, len(groups[name, split])))
    return chosen


def name_for(session: Session, practice: Practice) -> str:
    """It begins with "Practice", so that every list and table says what it is."""
    taken = {dataset.name for dataset in datasets.all_datasets(session)}
    source = session.get_one(Dataset, practice.source_id).name
    names = (
        f"Practice {number}: {source}"[: datasets.MAX_NAME_LENGTH].strip()
        for number in itertools.count(1)
    )
    return next(name for name in names if name not in taken)


def sets_made_from(session: Session, source: Dataset) -> Sequence[int]:
    made = select(Run.dataset_id).join(Practice, Practice.run_id == Run.id)
    return session.scalars(made.where(Practice.source_id == source.id)).all()


def info(session: Session, practice: Practice) -> PracticeInfo:
    return PracticeInfo(
        id=practice.id,
        marked=practice.marked,
        other=practice.other,
        job=jobs.status(session, practice.job),
        run=practice.run_id,
    )
