from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts import log
from app.database import visible
from app.feedback import decisions
from app.feedback.decisions import Author
from app.feedback.models import Example, Patch, Reason, ValidSet, Verdict
from app.feedback.patches import JudgedPatch, latest, patches_in
from ml.errors import InputError

Maker = Literal["people", "rule"]


@dataclass(frozen=True)
class Sources:
    """Where a valid set's examples come from. On one patch, a later source beats an earlier."""

    dataset_id: int
    authors: tuple[Author, ...]
    imported: int | None = None
    """An imported valid set, which comes before the authors."""


class ValidSetInfo(BaseModel, from_attributes=True):
    id: int
    dataset_id: int
    created_at: datetime
    made_by: list[Maker]
    imported: int | None
    """The imported valid set that it is, or builds on."""
    kept: int
    discarded: int
    notes: list[str]


class Difference(BaseModel):
    added: list[JudgedPatch]
    removed: list[JudgedPatch]
    changed: list[tuple[JudgedPatch, JudgedPatch]]
    """As in the other valid set, then as in this one."""
    same: int


def judged(session: Session, sources: Sources) -> list[JudgedPatch]:
    """What the sources say now of each patch, skips included."""
    found = examples(session, sources.imported) if sources.imported else []
    for author in sources.authors:
        found += decisions.standing(session, author, sources.dataset_id)
    return latest(found)


def teaching(patches: Sequence[JudgedPatch]) -> list[JudgedPatch]:
    """Those that a valid set would hold, in its order."""
    kept_or_discarded = (each for each in patches if each.verdict is not Verdict.SKIP)
    return sorted(kept_or_discarded, key=lambda each: each.patch)


def freeze(session: Session, sources: Sources) -> ValidSet:
    """A valid set of what the sources say now, unless their last one holds just that."""
    wanted = teaching(judged(session, sources))
    if not wanted:
        raise InputError("Keep or discard at least one patch first.")
    authors = {
        "users": [author.user_id for author in sources.authors if not author.rule],
        "rules": [author.rule for author in sources.authors if author.rule],
    }
    for earlier in of_dataset(session, sources.dataset_id):
        if (earlier.authors, earlier.imported) == (authors, sources.imported):
            if examples(session, earlier.id) == wanted:
                return earlier
            break
    made_by = {"rule" if author.rule else "people" for author in sources.authors}
    if sources.imported:
        made_by.update(session.get_one(ValidSet, sources.imported).made_by)
    valid_set = add(session, sources.dataset_id, [each.key for each in wanted], made_by)
    valid_set.authors, valid_set.imported = authors, sources.imported
    return valid_set


def add(
    session: Session,
    dataset_id: int,
    members: Collection[tuple[int, Verdict, Reason | None]],
    made_by: Collection[str],
) -> ValidSet:
    kept = sum(verdict is Verdict.KEEP for _, verdict, _ in members)
    valid_set = ValidSet(
        dataset_id=dataset_id, made_by=sorted(made_by), kept=kept, discarded=len(members) - kept
    )
    session.add(valid_set)
    session.flush()
    log.record(session, f"made valid set {valid_set.id}", dataset_id)
    session.add_all(
        Example(valid_set_id=valid_set.id, patch_id=patch_id, verdict=verdict, reason=reason)
        for patch_id, verdict, reason in members
    )
    return valid_set


def of_dataset(session: Session, dataset_id: int) -> Sequence[ValidSet]:
    newest_first = select(ValidSet).filter_by(dataset_id=dataset_id).order_by(ValidSet.id.desc())
    return visible(session, session.scalars(newest_first))


def examples(session: Session, valid_set_id: int) -> list[JudgedPatch]:
    members = select(Example).filter_by(valid_set_id=valid_set_id).order_by(Example.patch_id)
    return patches_in(session, members.join(Example.patch).join(Patch.image))


def difference(session: Session, valid_set: ValidSet, other: ValidSet) -> Difference:
    if valid_set.dataset_id != other.dataset_id:
        raise InputError(f"Valid sets {valid_set.id} and {other.id} are of different data sets.")
    new, old = ({e.patch: e for e in examples(session, each.id)} for each in (valid_set, other))
    shared = [(old[patch], each) for patch, each in new.items() if patch in old]
    changed = [(before, after) for before, after in shared if before != after]
    return Difference(
        added=[each for patch, each in new.items() if patch not in old],
        removed=[each for patch, each in old.items() if patch not in new],
        changed=changed,
        same=len(shared) - len(changed),
    )
