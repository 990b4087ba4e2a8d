from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Dated, Table, Viewer


class Role(StrEnum):
    """Each role may do all that those before it may."""

    REVIEWER = "reviewer"
    RESEARCHER = "researcher"
    ADMINISTRATOR = "administrator"


class CredentialKind(StrEnum):
    LINK = "link"
    """The owner's, which `serve` prints."""
    INVITATION = "invitation"
    """Good once, for choosing a password."""
    SESSION = "session"
    TOKEN = "token"


class User(Dated, Table):
    __tablename__ = "users"
    noun = "user"

    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    password_hash: Mapped[str | None]
    disabled: Mapped[bool] = mapped_column(default=False)

    @property
    def is_researcher(self) -> bool:
        return self.may_act_as(Role.RESEARCHER)

    def may_act_as(self, role: Role) -> bool:
        roles = list(Role)
        return roles.index(Role(self.role)) >= roles.index(role)


class Credential(Dated, Table):
    __tablename__ = "credentials"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "session or token"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    kind: Mapped[str]
    secret_hash: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime | None]
    description: Mapped[str] = mapped_column(default="")

    def is_visible_to(self, viewer: Viewer) -> bool:
        return self.user_id == viewer.user_id


class SignInAttempt(Dated, Table):
    __tablename__ = "sign_in_attempts"

    name: Mapped[str]
    address: Mapped[str]


class Event(Dated, Table):
    """A line in the log of changes."""

    __tablename__ = "events"

    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    """None for a command on the server."""
    dataset_id: Mapped[int | None] = mapped_column(index=True)
    text: Mapped[str]
