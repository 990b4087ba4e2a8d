"""What a person, or a rule, decides about patches."""

import itertools
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session, aliased

from app.datasets import service as datasets
from app.datasets.models import Image, Split
from app.feedback.models import Decision, Patch
from app.feedback.patches import JudgedPatch, Judgement, judged_in, latest, patch_at, patches_in
from ml.errors import InputError

ACTIONS_LISTED = 50


@dataclass(frozen=True)
class Author:
    user_id: int
    rule: str | None = None
    """A rule's decisions are its own, whoever ran it."""

    def wrote(self) -> ColumnElement[bool]:
        if self.rule:
            return Decision.rule == self.rule
        return (Decision.user_id == self.user_id) & Decision.rule.is_(None)


class NewDecision(Judgement, extra="forbid"):
    image_id: int


class Action(BaseModel):
    """Decisions that were made together, and are undone together."""

    action: str
    patches: list[JudgedPatch]


def standing(session: Session, author: Author, dataset_id: int) -> list[JudgedPatch]:
    """The author's decision on each patch that has one, the oldest first."""
    in_force = _in_force(author, dataset_id).order_by(Decision.id)
    return latest(patches_in(session, in_force))


def standing_of_all(session: Session, dataset_id: int) -> dict[int, list[JudgedPatch]]:
    """`standing`, by the id of each person who has decided."""
    in_force = _in_force(None, dataset_id).order_by(Decision.user_id, Decision.id)
    by_user = itertools.groupby(judged_in(session, in_force, Decision.user_id), lambda row: row[1])
    return {user: latest(row[0] for row in rows) for user, rows in by_user}


def history(session: Session, author: Author, dataset_id: int) -> list[Action]:
    """The last actions that can be undone, the newest first."""
    in_force = _in_force(author, dataset_id)
    newest = (
        in_force.with_only_columns(Decision.action)
        .group_by(Decision.action)
        .order_by(func.max(Decision.id).desc())
    )
    actions = session.scalars(newest.limit(ACTIONS_LISTED)).all()
    its = in_force.where(Decision.action.in_(actions)).order_by(Decision.id)
    rows = judged_in(session, its, Decision.action)
    return [
        Action(action=action, patches=[row[0] for row in members])
        for action, members in itertools.groupby(rows, lambda row: row[1])
    ][::-1]


def decide(
    session: Session,
    author: Author,
    dataset_id: int,
    wanted: Sequence[NewDecision],
    action: str | None = None,
) -> Action:
    """Record an action. One that is sent again under its name changes nothing."""
    action = action or uuid.uuid4().hex
    recorded = _in_dataset(author, dataset_id).where(
        Decision.action == action, Decision.undoes_id.is_(None)
    )
    if session.scalar(recorded.limit(1)) is None:
        for each in wanted:
            image = datasets.image_in(session, dataset_id, each.image_id)
            if image.split != Split.TRAIN and not image.was_training:
                raise InputError(
                    f"{image.name} is in the {image.split} split. Only training images may "
                    "teach a model, or its figures would flatter it."
                )
            patch = patch_at(session, image.id, each.box)
            said = {"verdict": each.verdict, "reason": each.reason}
            session.add(Decision(**vars(author), **said, action=action, patch_id=patch.id))
    return Action(action=action, patches=patches_in(session, recorded.order_by(Decision.id)))


def undo(session: Session, author: Author, dataset_id: int, action: str | None = None) -> Action:
    """Take back an action, or else the last, by adding a row for each of its decisions."""
    newest_first = _in_force(author, dataset_id).order_by(Decision.id.desc())
    if action is None:
        last = session.scalar(newest_first.limit(1))
        if last is None:
            raise InputError("There is nothing to undo.")
        action = last.action
    undone = judged_in(session, newest_first.where(Decision.action == action), Decision.id)
    session.add_all(
        Decision(**vars(author), action=action, patch_id=row[0].patch, undoes_id=row[1])
        for row in undone
    )
    return Action(action=action, patches=[row[0] for row in undone])


def _in_dataset(author: Author | None, dataset_id: int) -> Select[Decision]:
    """No author is every person."""
    joined = select(Decision).join(Decision.patch).join(Patch.image)
    return joined.where(
        author.wrote() if author else Decision.rule.is_(None), Image.dataset_id == dataset_id
    )


def _in_force(author: Author | None, dataset_id: int) -> Select[Decision]:
    undoing = aliased(Decision)
    is_undone = select(undoing).where(undoing.undoes_id == Decision.id).exists()
    return _in_dataset(author, dataset_id).where(Decision.undoes_id.is_(None), ~is_undone)
