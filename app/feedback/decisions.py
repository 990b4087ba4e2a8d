"""Patches, and what people decide about them."""

from collections import Counter
from collections.abc import Collection

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session, aliased

from app.accounts.models import User
from app.datasets.models import Image, Label
from app.feedback.models import Decision, Patch, Reason, Verdict
from ml.errors import InputError
from ml.grid import Box, same_patch


def patch_at(session: Session, image_id: int, box: Box) -> Patch:
    """The patch at this place, made if it is new."""
    on_image = session.scalars(select(Patch).filter_by(image_id=image_id).order_by(Patch.id))
    same = [patch for patch in on_image if same_patch(patch.box, box)]
    if same:
        return min(same, key=lambda patch: patch.box != box)
    left, top, right, bottom = box
    patch = Patch(image_id=image_id, left=left, top=top, right=right, bottom=bottom)
    session.add(patch)
    session.flush()
    return patch


def patches_of(dataset_id: int) -> Select[int]:
    return select(Patch.id).join(Patch.image).where(Image.dataset_id == dataset_id)


def standing(
    session: Session, user: User, patch_ids: Collection[int] | Select[int]
) -> dict[int, Decision]:
    """The user's decision on each of these patches that has one."""
    found = session.scalars(select(Decision).where(_stands(user, patch_ids)))
    return {decision.patch_id: decision for decision in found}


def tally(session: Session, user: User, dataset_id: int) -> Counter[tuple[str, str | None]]:
    """The user's standing decisions in a data set, counted by class and verdict."""
    counts = (
        select(Label.class_name, Decision.verdict, func.count())
        .join_from(Decision, Patch)
        .join(Patch.image)
        .join(Image.label)
        .where(_stands(user, patches_of(dataset_id)))
        .group_by(Label.class_name, Decision.verdict)
    )
    return Counter({(name, verdict): count for name, verdict, count in session.execute(counts)})


def _stands(user: User, patch_ids: Collection[int] | Select[int]) -> ColumnElement[bool]:
    latest = (
        select(func.max(Decision.id))
        .where(Decision.user_id == user.id, Decision.patch_id.in_(patch_ids))
        .group_by(Decision.patch_id)
    )
    return Decision.id.in_(latest) & Decision.verdict.is_not(None)


def decide(
    session: Session, user: User, patch_id: int, verdict: Verdict, reason: Reason | None
) -> Decision:
    if verdict is Verdict.DISCARD and reason is None:
        raise InputError(f"A discard needs a reason: one of {', '.join(Reason)}.")
    if verdict is not Verdict.DISCARD and reason is not None:
        raise InputError("Only a discard takes a reason.")
    current = standing(session, user, [patch_id]).get(patch_id)
    if current and (current.verdict, current.reason) == (verdict, reason):
        return current  # So that a request sent twice needs only one undo.
    decision = Decision(user_id=user.id, patch_id=patch_id, verdict=verdict, reason=reason)
    session.add(decision)
    session.flush()
    return decision


def undo(session: Session, user: User, patch_ids: Collection[int]) -> Decision:
    """Take back the user's last decision on any of these patches, by adding the one before it."""
    undoing = aliased(Decision)
    in_force = (
        select(Decision)
        .where(Decision.user_id == user.id, Decision.undoes_id.is_(None))
        .where(~select(undoing).where(undoing.undoes_id == Decision.id).exists())
        .order_by(Decision.id.desc())
        .limit(1)
    )
    last = session.scalar(in_force.where(Decision.patch_id.in_(patch_ids)))
    if last is None:
        raise InputError("There is nothing to undo.")
    before = session.scalar(
        in_force.where(Decision.patch_id == last.patch_id, Decision.id < last.id)
    )
    restored = Decision(
        user_id=user.id,
        patch_id=last.patch_id,
        verdict=before and before.verdict,
        reason=before and before.reason,
        undoes_id=last.id,
    )
    session.add(restored)
    session.flush()
    return restored
