"""Secrets that stand for a user. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta

from pydantic import BaseModel
from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from app.accounts.models import Credential, CredentialKind, User
from app.database import now

LIFETIMES = {
    CredentialKind.SESSION: timedelta(days=30),
    CredentialKind.INVITATION: timedelta(days=7),
}
FOR_REQUESTS = CredentialKind.SESSION, CredentialKind.TOKEN, CredentialKind.LINK
_MAX_DESCRIPTION = 200


class CredentialInfo(BaseModel, from_attributes=True):
    id: int
    kind: CredentialKind
    description: str
    created_at: datetime
    expires_at: datetime | None


def issue(
    session: Session,
    user: User,
    kind: CredentialKind,
    description: str = "",
    lifetime: timedelta | None = None,
) -> str:
    secret, lifetime = secrets.token_urlsafe(24), lifetime or LIFETIMES.get(kind)
    session.add(
        Credential(
            user_id=user.id,
            kind=kind,
            secret_hash=_hash(secret),
            expires_at=now() + lifetime if lifetime else None,
            description=description[:_MAX_DESCRIPTION],
        )
    )
    return secret


def replace(session: Session, user: User, kind: CredentialKind, description: str = "") -> str:
    """Issue one, and end the earlier one of its kind and description."""
    same = {"user_id": user.id, "kind": kind, "description": description}
    session.execute(delete(Credential).filter_by(**same))
    return issue(session, user, kind, description)


def revoke(session: Session, secret: str) -> None:
    session.execute(delete(Credential).filter_by(secret_hash=_hash(secret)))


def revoke_all(session: Session, user: User, *kinds: CredentialKind, but: str = "") -> None:
    own = delete(Credential).filter_by(user_id=user.id).where(Credential.secret_hash != _hash(but))
    session.execute(own.where(Credential.kind.in_(kinds or list(CredentialKind))))


def of_user(session: Session, user: User) -> Sequence[Credential]:
    own = select(Credential).filter_by(user_id=user.id).where(Credential.kind.in_(FOR_REQUESTS))
    return session.scalars(own.order_by(Credential.id.desc())).all()


def holder_of(session: Session, secret: str, *kinds: CredentialKind) -> User | None:
    return session.scalar(
        select(User)
        .join(Credential)
        .where(Credential.secret_hash == _hash(secret), Credential.kind.in_(kinds), ~User.disabled)
        .where(or_(Credential.expires_at.is_(None), Credential.expires_at > now()))
    )


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
