"""What several people have decided on one data set, patch by patch."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.accounts.models import User
from app.datasets import members
from app.datasets.models import Dataset, Image
from app.datasets.service import Page
from app.feedback import decisions, valid_sets
from app.feedback.decisions import Author
from app.feedback.models import Decision, Patch, ValidSet, Verdict
from app.feedback.patches import JudgedPatch
from app.memo import remembered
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
    disputes: Page[Dispute]
    """The open ones first."""
    open_disputes: int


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


@dataclass(frozen=True)
class _Count:
    verdicts: dict[int, Counter[Verdict]]
    last: dict[int, datetime]
    """Both by user."""
    shared: int
    alpha: float | None
    disputes: list[Dispute]


def overview(session: Session, dataset: Dataset, page: int = 1) -> Overview:
    count, its_members = _count(session, dataset), members.of_dataset(session, dataset)
    voters = session.scalars(select(User).where(User.id.in_(count.last)))
    people = []
    for user in sorted({*its_members, *voters}, key=lambda each: each.name):
        verdicts = count.verdicts.get(user.id, Counter())
        people.append(
            Person(
                id=user.id,
                name=user.name,
                role=user.role,
                is_member=user in its_members,
                kept=verdicts[Verdict.KEEP],
                discarded=verdicts[Verdict.DISCARD],
                skipped=verdicts[Verdict.SKIP],
                last_decision=count.last.get(user.id),
            )
        )
    return Overview(
        people=people,
        shared=count.shared,
        alpha=count.alpha,
        disputes=Page[Dispute].of(count.disputes, page),
        open_disputes=sum(each.settled is None for each in count.disputes),
    )


def _newest(session: Session, dataset: Dataset) -> Hashable:
    return dataset.version, dataset.deleted, session.scalar(select(func.max(Decision.id)))


@remembered(2, _newest)
def _count(session: Session, dataset: Dataset) -> _Count:
    last = _last_decisions(session, dataset)
    standing = _standing(session, dataset, last)
    places = _places(session, dataset, standing)
    disputed = [Dispute(votes=p.votes, settled=p.settled) for p in places if len(p.tally) > 1]
    return _Count(
        verdicts={user.id: Counter(e.verdict for e in each) for user, each in standing.items()},
        last={user.id: moment for user, moment in last.items()},
        shared=sum(len(place.votes) > 1 for place in places),
        alpha=krippendorffs_alpha(list(place.tally.elements()) for place in places),
        disputes=sorted(disputed, key=lambda each: each.settled is not None),
    )


def make_valid_set(session: Session, dataset: Dataset, by: Count) -> ValidSet:
    voters = _last_decisions(session, dataset)
    standing = _standing(session, dataset, voters)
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


def _standing(
    session: Session, dataset: Dataset, voters: Iterable[User]
) -> dict[User, list[JudgedPatch]]:
    by_id = decisions.standing_of_all(session, dataset.id)
    return {user: by_id.get(user.id, []) for user in voters}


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
