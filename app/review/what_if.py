"""Trying a run with prototypes switched off or swapped."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.datasets.models import Split
from app.feedback.models import Verdict
from app.home import Home
from app.jobs import service as jobs
from app.jobs.asking import ask
from app.jobs.broker import Broker
from app.jobs.models import Job, Queue, State
from app.review.knowledge import Item, Knowledge, Place
from app.runs import evaluations, prototypes
from app.runs import service as runs
from app.runs.models import Run
from ml.errors import InputError
from ml.metrics import Metrics, measure
from ml.prototypes.explanation import evidence_outside, softmax, total_points

PREPARE_JOB, PREVIEW_JOB, SAVE_JOB = "prepare_what_if", "preview_what_if", "save_what_if"
# A first swap embeds every training image, which takes minutes if the cache was emptied.
PATIENCE = timedelta(minutes=10)
MOST_OFFERED = 60


class Swap(BaseModel, extra="forbid"):
    prototype: int
    image_id: int
    cell: int


class Edits(BaseModel, extra="forbid"):
    off: list[int] = Field([], description="The ids of the prototypes to switch off.")
    swaps: list[Swap] = Field([], description="Kept patches, each of its prototype's class.")

    def places(self) -> dict[int, tuple[int, int] | None]:
        swapped = {swap.prototype: (swap.image_id, swap.cell) for swap in self.swaps}
        return swapped | dict.fromkeys(self.off)


class Change(BaseModel):
    image_id: int
    image: str
    class_name: str = Field(serialization_alias="class")
    before: str
    after: str
    probability: float
    """Of the new prediction."""


class Preview(BaseModel):
    """On the validation images."""

    evaluation: int
    before: Metrics
    after: Metrics
    changes: list[Change]


def offered(knowledge: Knowledge) -> list[Item]:
    """The newest substitutes of each class."""
    places = _substitutes(knowledge)
    by_class = (
        [place for place in places if knowledge.images[place[0]].label == label][:MOST_OFFERED]
        for label in range(len(knowledge.card.classes))
    )
    return [knowledge.item(place) for each in by_class for place in each]


def _substitutes(knowledge: Knowledge) -> list[Place]:
    """The kept patches that are no prototype yet, the newest first."""
    kept = (each for each in reversed(knowledge.judged) if each.verdict is Verdict.KEEP)
    places = dict.fromkeys(map(knowledge.place_of, kept))
    return [
        place
        for place in places
        # A coarse cell may hold a discarded patch beside the kept one.
        if place not in knowledge.prototypes
        and knowledge.decided[place].verdict is Verdict.KEEP
        and knowledge.seen[place]
    ]


def prepare(session: Session, run_id: int) -> None:
    """Have the worker get ready for swaps, while the person is still choosing one."""
    # One at a time: several runs would push each other out of the worker's memory for ever.
    for other in session.scalars(select(Job).filter_by(kind=PREPARE_JOB, state=State.QUEUED)):
        jobs.cancel(other)
    job = jobs.add(session, PREPARE_JOB, {"run": run_id}, Queue.INTERACTIVE, PATIENCE)
    job.priority = 1


def preview(
    home: Home, broker: Broker, session: Session, knowledge: Knowledge, edits: Edits
) -> Preview:
    run, card = knowledge.run, knowledge.card
    evaluation, arrays = evaluations.validation_arrays(home, session, run)
    _check(knowledge, edits)
    payload = {"run": run.id, "bundle": run.folder, "edits": edits.model_dump()}
    answer = ask(home, broker, PREVIEW_JOB, payload, answer_key(payload), PATIENCE)
    tried = safetensors.numpy.load(answer)

    edited = replace(card, weights=tried["weights"].tolist(), scale=None).calibrated(
        tried["similarity"], arrays.labels, knowledge.frozen.summary.operating_point
    )
    points = total_points(edited, tried["similarity"])
    outside = evidence_outside(edited, tried["similarity"], tried["outside"])
    before, after = arrays.points.argmax(1), points.argmax(1)
    sureness, images = softmax(points).max(axis=1), knowledge.frozen.images_in(Split.VAL)
    changes = [
        Change(
            image_id=images[row].id,
            image=images[row].name,
            class_name=card.classes[images[row].label],
            before=card.classes[before[row]],
            after=card.classes[after[row]],
            probability=sureness[row],
        )
        for row in np.flatnonzero(before != after)
    ]
    return Preview(
        evaluation=evaluation.id,
        before=Metrics(**evaluation.metrics or {}),
        after=measure(card.classes, arrays.labels, points, outside),
        changes=sorted(changes, key=lambda change: -change.probability),
    )


def save(home: Home, session: Session, user: User, knowledge: Knowledge, edits: Edits) -> Run:
    parent = knowledge.run
    evaluations.validation_arrays(home, session, parent)
    _check(knowledge, edits)
    if not edits.places():
        raise InputError("Switch off or swap at least one prototype first.")
    run = runs.add(home, session, user, SAVE_JOB, parent.choices, knowledge.frozen, parent)
    run.what_if = edits.model_dump()
    return run


def answer_key(payload: dict[str, Any]) -> object:
    return "what if", payload["bundle"], sorted(Edits(**payload["edits"]).places().items())


def _check(knowledge: Knowledge, edits: Edits) -> None:
    card = knowledge.card
    if len(edits.places()) < len(edits.off) + len(edits.swaps):
        raise InputError("A prototype may be switched off or swapped only once.")
    off = [prototypes.find(card, prototype_id) for prototype_id in edits.off]
    remaining = {each.class_name for each in card.prototypes if each not in off}
    for name in card.classes:
        if name not in remaining:
            raise InputError(f"The class “{name}” needs at least one prototype.")

    images = ((knowledge.images[row], cell) for row, cell in _substitutes(knowledge))
    free = {(image.id, cell): card.classes[image.label] for image, cell in images}
    for swap in edits.swaps:
        name = prototypes.find(card, swap.prototype).class_name
        if free.pop((swap.image_id, swap.cell), None) != name:
            raise InputError(
                f"Prototype {swap.prototype} can only be swapped for a patch of the class "
                f"“{name}” that you have kept, and that is not in use as a prototype."
            )
