"""A threshold that catches a chosen share of one class, saved as a run of its own."""

import shutil

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import insert, literal, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.datasets.classes import class_of
from app.home import Home
from app.jobs import service as jobs
from app.jobs.models import State
from app.runs import evaluations, service
from app.runs.models import PrototypePatch, Run
from ml.calibration import OperatingPoint
from ml.cards import CARD_FILE
from ml.errors import InputError
from ml.metrics import Metrics, measure
from ml.prototypes.card import ModelCard
from ml.prototypes.explanation import total_points

OPERATING_POINT_JOB = "operating_point"


class Wanted(BaseModel, extra="forbid", validate_by_name=True):
    class_name: str = Field("mel", alias="class")
    recall: float = Field(0.95, gt=0, le=1, description="The share of the class to catch.")

    def point(self) -> OperatingPoint:
        return OperatingPoint(class_of(self.class_name), self.recall)


class Price(BaseModel):
    """On the validation images."""

    class_name: str = Field(serialization_alias="class")
    recall: float
    offset: float
    """The points that the class gains."""
    before: Metrics
    after: Metrics
    caught: int
    """How many more of the class are called right."""
    false_alarms: int
    """How many more of the others are taken for it."""


def price(home: Home, session: Session, run: Run, wanted: Wanted) -> Price:
    point = wanted.point()
    card = _card_at(home, session, run, point)
    _, arrays = evaluations.validation_arrays(home, session, run)
    label = card.classes.index(point.class_name)
    before, after = (
        measure(card.classes, arrays.labels, points)
        for points in (arrays.points, total_points(card, arrays.scores.similarity))
    )
    more = np.subtract(after.confusion, before.confusion)[:, label]
    return Price(
        class_name=point.class_name,
        recall=point.recall,
        offset=card.offset[label],
        before=before,
        after=after,
        caught=more[label],
        false_alarms=more.sum() - more[label],
    )


def save(home: Home, session: Session, user: User, parent: Run, wanted: Wanted) -> Run:
    """Finished at once, since no image has to be looked at again."""
    point = wanted.point()
    card, frozen = _card_at(home, session, parent, point), service.inputs_of(home, parent)
    summary = frozen.summary.model_copy(update={"operating_point": point})
    frozen = frozen.model_copy(update={"summary": summary})
    run = service.add(home, session, user, OPERATING_POINT_JOB, parent.choices, frozen, parent)
    run.what_if, run.by_reviewer = parent.what_if, parent.by_reviewer
    jobs.end(run.job, State.DONE)

    bundle = service.bundle_of(home, run)
    own_files = shutil.ignore_patterns(CARD_FILE, service.INPUTS_FILE)
    shutil.copytree(service.bundle_of(home, parent), bundle, ignore=own_files, dirs_exist_ok=True)
    card.save(bundle)
    columns = PrototypePatch.prototype, PrototypePatch.rank, PrototypePatch.patch_id
    patches = select(literal(run.id), *columns).where(PrototypePatch.run_id == parent.id)
    session.execute(insert(PrototypePatch).from_select([PrototypePatch.run_id, *columns], patches))
    for earlier in evaluations.of_run(session, parent):
        if earlier.metrics:
            evaluations.repeat(home, session, earlier, run, card)
    return run


def _card_at(home: Home, session: Session, run: Run, point: OperatingPoint) -> ModelCard:
    card = service.card_of(home, run)
    _, arrays = evaluations.validation_arrays(home, session, run)
    if point.class_name not in card.classes:
        raise InputError(
            f"Run {run.id} has no class “{point.class_name}”. It has {', '.join(card.classes)}."
        )
    if card.classes.index(point.class_name) not in arrays.labels:
        raise InputError(f"Run {run.id} has no validation image of “{point.class_name}” to go by.")
    return card.calibrated(arrays.scores.similarity, arrays.labels, point)
