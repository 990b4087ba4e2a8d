import hashlib
import secrets
from datetime import timedelta

from sqlalchemy import delete, or_, select
from sqlalchemy.orm import Session

from app.accounts.models import Credential, CredentialKind, Role, User
from app.database import now

OWNER_NAME = "owner"
SESSION_LIFETIME = timedelta(days=30)


def owner(session: Session) -> User:
    """The person who runs this installation, made on first use."""
    user = session.scalar(select(User).where(User.name == OWNER_NAME))
    if user is None:
        user = User(name=OWNER_NAME, role=Role.ADMINISTRATOR)
        session.add(user)
        session.flush()
    return user


def issue(session: Session, user: User, kind: CredentialKind) -> str:
    """Make a secret that stands for the user. Only its hash is stored."""
    secret = secrets.token_urlsafe(24)
    expiry = now() + SESSION_LIFETIME if kind is CredentialKind.SESSION else None
    session.add(
        Credential(user_id=user.id, kind=kind, secret_hash=_hash(secret), expires_at=expiry)
    )
    return secret


def replace_owner_secret(session: Session, kind: CredentialKind) -> str:
    """Issue the owner a new link or token, and end the earlier one."""
    user = owner(session)
    session.execute(delete(Credential).filter_by(user_id=user.id, kind=kind))
    return issue(session, user, kind)


def revoke(session: Session, secret: str) -> None:
    session.execute(delete(Credential).filter_by(secret_hash=_hash(secret)))


def holder_of(session: Session, secret: str) -> User | None:
    return session.scalar(
        select(User)
        .join(Credential)
        .where(Credential.secret_hash == _hash(secret))
        .where(or_(Credential.expires_at.is_(None), Credential.expires_at > now()))
    )


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
