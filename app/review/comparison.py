"""Two runs side by side, on their validation images."""

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from app.datasets.models import Split
from app.home import Home
from app.review import progress
from app.review.knowledge import Item, Knowledge
from app.review.progress import Ignored
from app.review.sentence import Figure, sentence
from app.runs import evaluations
from app.runs import service as runs
from app.runs.models import Run
from app.runs.operating_points import OPERATING_POINT_JOB
from app.wording import count
from ml import metrics, uncertainty
from ml.errors import InputError
from ml.metrics import Floats
from ml.prototypes.explanation import evidence_outside, softmax

IMAGES_SHOWN = 4
_TRAINING_IMAGES_WEIGHED = 200


class Call(BaseModel):
    prediction: str
    probability: float
    evidence_outside: float | None


class ComparedImage(BaseModel):
    image_id: int
    image: str
    class_name: str = Field(serialization_alias="class")
    before: Call
    after: Call


class Side(BaseModel):
    run: int
    evaluation: int | None
    prototypes: list[Item]
    """Each with what the later run's valid set says of it."""
    on_ignored: float | None
    """In training images, the share of the evidence whose best match is now ignored."""


class Comparison(BaseModel):
    sentence: str
    before: Side
    after: Side
    figures: dict[str, Figure]
    images: list[ComparedImage]
    """Of each class in turn, those whose evidence or prediction changed most."""
    ignored: list[Ignored]


class IncomparableError(InputError):
    pass


class _Calls:
    """One run's predictions for its validation images."""

    def __init__(self, home: Home, session: Session, run: Run) -> None:
        _, arrays = evaluations.validation_arrays(home, session, run)
        self.card, self.probabilities = runs.card_of(home, run), softmax(arrays.points)
        self.labels, self.points, self.outside = (
            arrays.labels,
            arrays.points,
            arrays.evidence_outside,
        )

    def figures(self, counts: Floats) -> dict[str, Floats]:
        return metrics.figures(self.labels, self.points, self.outside, counts)

    def call(self, row: int) -> Call:
        return Call(
            prediction=self.card.classes[self.points[row].argmax()],
            probability=self.probabilities[row].max(),
            evidence_outside=None if np.isnan(self.outside[row]) else self.outside[row],
        )


def compare(home: Home, session: Session, run: Run, earlier_id: int | None) -> Comparison:
    earlier_id = earlier_id or run.parent_id
    if earlier_id is None:
        raise InputError(f"Run {run.id} is the first of its chain. Review it, and train again.")
    earlier, examples = runs.finished(session, earlier_id), runs.inputs_of(home, run).examples
    if not all(runs.shows_examples(session, each) for each in (earlier, run)):
        raise IncomparableError("It would show what other reviewers have decided.")
    old, new = (Knowledge(home, session, each, examples) for each in (earlier, run))
    if (old.card.classes, _image_ids(old)) != (new.card.classes, _image_ids(new)):
        raise IncomparableError(
            f"Runs {earlier.id} and {run.id} have different images, labels or splits."
        )

    figures: dict[str, Figure] = {}
    images: list[ComparedImage] = []
    if validation := new.frozen.images_in(Split.VAL):
        before, after = (_Calls(home, session, each) for each in (earlier, run))
        counts = uncertainty.resamples(np.array([image.lesion for image in validation]))
        figures = _figures(before.figures(counts), after.figures(counts))
        images = [
            ComparedImage(
                image_id=validation[row].id,
                image=validation[row].name,
                class_name=new.card.classes[validation[row].label],
                before=before.call(row),
                after=after.call(row),
            )
            for row in _most_changed(before, after)
        ]

    first, second = (_side(session, each, teacher=new) for each in (old, new))
    return Comparison(
        sentence=sentence(_cause(old, new), figures, (first.on_ignored, second.on_ignored)),
        before=first,
        after=second,
        figures=figures,
        images=images,
        ignored=progress.ignored_in_examples(old) if new.spreads else [],
    )


def _cause(old: Knowledge, new: Knowledge) -> str:
    given, later = ({each.key for each in run.frozen.examples} for run in (old, new))
    if given == later and new.run.job.kind == OPERATING_POINT_JOB:
        return "At the operating point"
    if given == later:
        return "With the edited prototypes" if new.run.what_if else "With the same decisions"
    if len(given - later) > len(given) / 2:
        return f"With {count(len(later), 'decision')} in place of the earlier {len(given)}"
    changes = max(len(later - given), len(given - later))
    return f"After {count(changes, 'more decision' if given else 'decision')}"


def _image_ids(knowledge: Knowledge) -> list[tuple[int, Split, int]]:
    return [(image.id, image.split, image.label) for image in knowledge.frozen.images]


def _figures(before: dict[str, Floats], after: dict[str, Floats]) -> dict[str, Figure]:
    figures = {}
    for name in before:
        old, new = uncertainty.estimate(before[name]), uncertainty.estimate(after[name])
        change = uncertainty.estimate(after[name] - before[name])
        if old and new and change:
            figures[name] = Figure(before=old, after=new, change=change)
    return figures


def _most_changed(before: _Calls, after: _Calls) -> list[int]:
    change = np.abs(after.probabilities - before.probabilities).max(axis=1)
    change += 2 * np.nan_to_num(np.abs(after.outside - before.outside))
    order = np.argsort(-change, kind="stable")
    rank_in_class = np.zeros(len(order), dtype=int)
    for label in np.unique(after.labels):
        members = after.labels[order] == label
        rank_in_class[members] = np.arange(members.sum())
    rows: list[int] = order[rank_in_class.argsort(kind="stable")[:IMAGES_SHOWN]].tolist()
    return rows


def _side(session: Session, knowledge: Knowledge, teacher: Knowledge) -> Side:
    on_ignored = None
    if teacher.spreads and knowledge.grid == teacher.grid:
        everything = np.arange(len(knowledge.images))
        rows = everything[:: max(1, len(everything) // _TRAINING_IMAGES_WEIGHED)]
        scores = knowledge.scores
        at_peaks = np.take_along_axis(teacher.ignored(rows), scores.peak[rows], axis=1)
        shares = evidence_outside(knowledge.card, scores.similarity[rows], at_peaks.astype(float))
        on_ignored = float(metrics.mean_of_known(shares))
    validation = evaluations.own(session, knowledge.run).get(Split.VAL)
    return Side(
        run=knowledge.run.id,
        evaluation=validation.id if validation else None,
        prototypes=list(map(knowledge.item, knowledge.prototypes)),
        on_ignored=on_ignored,
    )
