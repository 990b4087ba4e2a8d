"""Who may see which data set."""

from collections.abc import Collection, Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app.accounts import log
from app.accounts.models import Role, User
from app.database import Viewer
from app.datasets.models import Dataset, Membership


def viewer_for(session: Session, user: User) -> Viewer:
    if user.may_act_as(Role.ADMINISTRATOR):
        return Viewer(user.id, None, is_blind=False)
    own = session.scalars(select(Membership.dataset_id).filter_by(user_id=user.id))
    return Viewer(user.id, frozenset(own), is_blind=not user.is_researcher)


def of_dataset(session: Session, dataset: Dataset) -> Sequence[User]:
    its = select(User).join(Membership).where(Membership.dataset_id == dataset.id)
    return session.scalars(its.order_by(User.name)).all()


def add(session: Session, dataset: Dataset, user: User) -> None:
    if user not in of_dataset(session, dataset):
        session.add(Membership(user_id=user.id, dataset_id=dataset.id))
        log.record(session, f"let {user.name} see {dataset.name}", dataset.id)


def remove(session: Session, dataset: Dataset, user: User, copies: Collection[int]) -> None:
    """`copies` are data sets that were made of its images."""
    theirs = delete(Membership).filter_by(user_id=user.id)
    session.execute(theirs.where(Membership.dataset_id.in_([dataset.id, *copies])))
    log.record(session, f"took {dataset.name} away from {user.name}", dataset.id)
