from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.feedback import decisions
from app.feedback.models import Example, Reason, ValidSet, Verdict
from ml.errors import InputError
from ml.grid import Box


class ValidSetInfo(BaseModel, from_attributes=True):
    id: int
    dataset_id: int
    created_at: datetime
    kept: int
    discarded: int


class ExampleInfo(BaseModel):
    patch: int
    image: str
    image_id: int
    class_name: str = Field(serialization_alias="class")
    box: Box
    verdict: Verdict
    reason: Reason | None


def from_decisions(session: Session, user: User, dataset_id: int) -> ValidSet:
    """Freeze what the user has kept and discarded so far, unless the last valid set holds that."""
    current = decisions.standing(session, user, decisions.patches_of(dataset_id)).values()
    wanted = {
        (decision.patch_id, decision.verdict, decision.reason)
        for decision in current
        if decision.verdict != Verdict.SKIP
    }
    if not wanted:
        raise InputError("Keep or discard at least one patch first.")
    rule = {"users": [user.id]}
    for last in of_dataset(session, dataset_id)[:1]:
        held = {(each.patch_id, each.verdict, each.reason) for each in _examples(session, last)}
        if (held, last.rule) == (wanted, rule):
            return last

    kept = sum(verdict == Verdict.KEEP for _, verdict, _ in wanted)
    valid_set = ValidSet(dataset_id=dataset_id, rule=rule, kept=kept, discarded=len(wanted) - kept)
    session.add(valid_set)
    session.flush()
    session.add_all(
        Example(valid_set_id=valid_set.id, patch_id=patch_id, verdict=verdict, reason=reason)
        for patch_id, verdict, reason in wanted
    )
    return valid_set


def of_dataset(session: Session, dataset_id: int) -> Sequence[ValidSet]:
    newest_first = select(ValidSet).filter_by(dataset_id=dataset_id).order_by(ValidSet.id.desc())
    return session.scalars(newest_first).all()


def examples(session: Session, valid_set: ValidSet) -> list[ExampleInfo]:
    return [
        ExampleInfo(
            patch=example.patch_id,
            image=example.patch.image.name,
            image_id=example.patch.image_id,
            class_name=example.patch.image.label.class_name,
            box=example.patch.box,
            verdict=Verdict(example.verdict),
            reason=Reason(example.reason) if example.reason else None,
        )
        for example in _examples(session, valid_set)
    ]


def _examples(session: Session, valid_set: ValidSet) -> Sequence[Example]:
    members = select(Example).filter_by(valid_set_id=valid_set.id).order_by(Example.patch_id)
    return session.scalars(members).all()
