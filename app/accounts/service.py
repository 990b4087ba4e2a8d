"""People and their roles."""

import unicodedata
from collections.abc import Sequence

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts import credentials, log
from app.accounts.models import CredentialKind, Role, User
from app.database import NotFoundError, viewer_of
from ml.errors import InputError

OWNER_NAME = "owner"
MAX_NAME_LENGTH = 100


class UserInfo(BaseModel):
    id: int
    name: str
    role: Role
    disabled: bool
    has_password: bool


class Change(BaseModel, extra="forbid"):
    role: Role | None = None
    disabled: bool | None = None


def owner(session: Session) -> User:
    """The person who runs this installation, made on first use. Commands act as them."""
    user = session.scalar(select(User).where(User.name == OWNER_NAME))
    if user is None:
        user = User(name=OWNER_NAME, role=Role.ADMINISTRATOR)
        session.add(user)
        session.flush()
    return user


def tidied(name: str) -> str:
    """A name is the same however it is spaced or capitalised."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def everyone(session: Session) -> Sequence[User]:
    return session.scalars(select(User).order_by(User.name)).all()


def named(session: Session, name: str) -> User:
    if user := session.scalar(select(User).filter_by(name=tidied(name))):
        return user
    raise NotFoundError(f"Nobody here is named “{name}”.")


def invite(session: Session, name: str, role: Role) -> tuple[User, str]:
    """A new user, and the secret of their link."""
    name = tidied(name)
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"A name needs 1 to {MAX_NAME_LENGTH} printable characters.")
    if name == OWNER_NAME or session.scalar(select(User.id).filter_by(name=name)):
        raise InputError(f"There is someone named “{name}” already.")
    session.add(user := User(name=name, role=role))
    session.flush()
    log.record(session, f"invited {name} as {role}")
    return user, credentials.replace(session, user, CredentialKind.INVITATION)


def reset(session: Session, user: User) -> str:
    """The old password works until the link is used."""
    log.record(session, f"made a link for {user.name} to choose a new password")
    return credentials.replace(session, user, CredentialKind.INVITATION)


def change(session: Session, user: User, wanted: Change) -> None:
    viewer = viewer_of(session)
    if user.name == OWNER_NAME or (viewer and viewer.user_id == user.id):
        raise InputError("Neither the owner's account nor your own can be changed like this.")
    if wanted.role and wanted.role != user.role:
        log.record(session, f"changed {user.name} from {user.role} to {wanted.role}")
        user.role = wanted.role
    if wanted.disabled is not None and wanted.disabled != user.disabled:
        log.record(session, f"{'disabled' if wanted.disabled else 'enabled'} {user.name}")
        user.disabled = wanted.disabled
        credentials.revoke_all(session, user)


def set_password(session: Session, user: User, password_hash: str, *, is_team: bool) -> None:
    user.password_hash = password_hash
    if is_team and user.may_act_as(Role.ADMINISTRATOR):  # The link in the logs has done its job.
        credentials.revoke_all(session, owner(session), CredentialKind.LINK)


def has_administrator_with_password(session: Session) -> bool:
    able = select(User.id).filter_by(role=Role.ADMINISTRATOR, disabled=False)
    return session.scalar(able.where(User.password_hash.is_not(None)).limit(1)) is not None


def info(user: User) -> UserInfo:
    return UserInfo(
        id=user.id,
        name=user.name,
        role=Role(user.role),
        disabled=user.disabled,
        has_password=user.password_hash is not None,
    )
