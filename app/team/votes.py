"""What several people have decided on one data set, patch by patch."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.datasets import members
from app.datasets.models import Dataset, Image
from app.feedback import decisions, valid_sets
from app.feedback.decisions import Author
from app.feedback.models import Decision, Patch, ValidSet, Verdict
from app.feedback.patches import JudgedPatch
from ml.agreement import krippendorffs_alpha
from ml.errors import InputError
from ml.grid import same_patch

SETTLED = "settled"
"""The rule under which researchers' last words are recorded, apart from their own votes."""

Count = Literal["majority", "unanimity"]


class Person(BaseModel):
    id: int
    name: str
    role: str
    is_member: bool
    kept: int
    discarded: int
    skipped: int
    last_decision: datetime | None


class Dispute(BaseModel):
    votes: dict[str, JudgedPatch]
    """By the voter's name."""
    settled: JudgedPatch | None


class Overview(BaseModel):
    people: list[Person]
    shared: int
    """Patches that at least two people have kept or discarded."""
    alpha: float | None
    disputes: list[Dispute]
    """The open ones first."""


@dataclass
class _Place:
    first: JudgedPatch
    votes: dict[str, JudgedPatch] = field(default_factory=dict)
    settled: JudgedPatch | None = None

    @property
    def tally(self) -> Counter[Verdict]:
        return Counter(vote.verdict for vote in self.votes.values())

    def outcome(self, by: Count) -> JudgedPatch | None:
        """A tie has none. A discard takes the reason that most of its voters gave."""
        if self.settled or not self.votes:
            return self.settled
        ((verdict, most),) = self.tally.most_common(1)
        if not (2 * most > len(self.votes) if by == "majority" else most == len(self.votes) > 1):
            return None
        winners = [vote for vote in self.votes.values() if vote.verdict is verdict]
        ((reason, _),) = Counter(vote.reason for vote in winners).most_common(1)
        return next(vote for vote in winners if vote.reason is reason)


def overview(session: Session, dataset: Dataset) -> Overview:
    last, its_members = _last_decisions(session, dataset), members.of_dataset(session, dataset)
    standing = {user: decisions.standing(session, Author(user.id), dataset.id) for user in last}
    places, people = _places(session, dataset, standing), []
    for user in sorted({*its_members, *last}, key=lambda each: each.name):
        counts = Counter(each.verdict for each in standing.get(user, ()))
        people.append(
            Person(
                id=user.id,
                name=user.name,
                role=user.role,
                is_member=user in its_members,
                kept=counts[Verdict.KEEP],
                discarded=counts[Verdict.DISCARD],
                skipped=counts[Verdict.SKIP],
                last_decision=last.get(user),
            )
        )
    disputed = [Dispute(votes=p.votes, settled=p.settled) for p in places if len(p.tally) > 1]
    return Overview(
        people=people,
        shared=sum(len(place.votes) > 1 for place in places),
        alpha=krippendorffs_alpha(list(place.tally.elements()) for place in places),
        disputes=sorted(disputed, key=lambda each: each.settled is not None),
    )


def make_valid_set(session: Session, dataset: Dataset, by: Count) -> ValidSet:
    voters = _last_decisions(session, dataset)
    standing = {user: decisions.standing(session, Author(user.id), dataset.id) for user in voters}
    outcomes = [place.outcome(by) for place in _places(session, dataset, standing)]
    examples = {each.patch: each.key for each in outcomes if each}
    if not examples:
        raise InputError(f"No patch has been decided by {by} yet.")
    valid_set = valid_sets.add(session, dataset.id, examples.values(), ["people"])
    valid_set.authors = {"users": sorted(user.id for user in voters), "rules": [], "by": by}
    valid_set.notes = [
        f"By {by} of {', '.join(sorted(user.name for user in voters))}, or as settled. "
        f"Left out as undecided: {outcomes.count(None):,}."
    ]
    return valid_set


def _last_decisions(session: Session, dataset: Dataset) -> dict[User, datetime]:
    rows = select(User, func.max(Decision.created_at)).join(Decision).join(Patch).join(Image)
    rows = rows.where(Image.dataset_id == dataset.id, Decision.rule.is_(None))
    return dict(session.execute(rows.group_by(User.id).order_by(User.id)).all())


def _places(
    session: Session, dataset: Dataset, standing: dict[User, list[JudgedPatch]]
) -> list[_Place]:
    by_image: defaultdict[int, list[_Place]] = defaultdict(list)

    def place_of(patch: JudgedPatch) -> _Place:
        for place in by_image[patch.image_id]:
            if same_patch(place.first.box, patch.box):
                return place
        by_image[patch.image_id].append(place := _Place(patch))
        return place

    for user, patches in standing.items():
        for patch in valid_sets.teaching(patches):
            place_of(patch).votes[user.name] = patch
    for patch in valid_sets.teaching(decisions.standing(session, Author(0, SETTLED), dataset.id)):
        place_of(patch).settled = patch
    return [place for places in by_image.values() for place in places]
