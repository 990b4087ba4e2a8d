from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Dated, Table


class Role(StrEnum):
    """Each role may do all that those before it may."""

    REVIEWER = "reviewer"
    RESEARCHER = "researcher"
    ADMINISTRATOR = "administrator"


class CredentialKind(StrEnum):
    LINK = "link"
    SESSION = "session"
    TOKEN = "token"


class User(Dated, Table):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]

    def may_act_as(self, role: Role) -> bool:
        roles = list(Role)
        return roles.index(Role(self.role)) >= roles.index(role)


class Credential(Dated, Table):
    __tablename__ = "credentials"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    kind: Mapped[str]
    secret_hash: Mapped[str] = mapped_column(unique=True)
    expires_at: Mapped[datetime | None]
