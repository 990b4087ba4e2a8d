from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table
from app.datasets.models import Image
from ml.grid import Box


class Verdict(StrEnum):
    KEEP = "keep"
    DISCARD = "discard"
    SKIP = "skip"


class Reason(StrEnum):
    NOT_LESION = "not_lesion"
    RULER = "ruler"
    HAIR = "hair"
    CORNER = "corner"
    BLURRED = "blurred"
    DUPLICATE = "duplicate"


REASON_TITLES = {
    Reason.NOT_LESION: "plain skin",
    Reason.RULER: "ruler or marker",
    Reason.HAIR: "hair or bubble",
    Reason.CORNER: "dark corner",
    Reason.BLURRED: "blurred",
    Reason.DUPLICATE: "same as another",
}


class Patch(Table):
    __tablename__ = "patches"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "patch"

    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), index=True)
    left: Mapped[float]
    top: Mapped[float]
    right: Mapped[float]
    bottom: Mapped[float]

    image: Mapped[Image] = relationship(lazy="joined", innerjoin=True)

    @property
    def box(self) -> Box:
        return self.left, self.top, self.right, self.bottom


class Decision(Dated, Table):
    """Never changed or deleted. A person's latest row for a patch counts."""

    __tablename__ = "decisions"
    __table_args__ = (Index(None, "patch_id", "user_id"), {"sqlite_autoincrement": True})

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    patch_id: Mapped[int] = mapped_column(ForeignKey("patches.id"))
    verdict: Mapped[str | None]
    """None when an undo leaves the patch undecided."""
    reason: Mapped[str | None]
    undoes_id: Mapped[int | None] = mapped_column(ForeignKey("decisions.id"), unique=True)


class ValidSet(Dated, Table):
    """Never changed, so that a run can say what it was given."""

    __tablename__ = "valid_sets"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "valid set"

    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), index=True)
    rule: Mapped[dict[str, Any]]
    """Whose decisions made it."""
    kept: Mapped[int]
    discarded: Mapped[int]


class Example(Table):
    __tablename__ = "examples"

    valid_set_id: Mapped[int] = mapped_column(ForeignKey("valid_sets.id"), index=True)
    patch_id: Mapped[int] = mapped_column(ForeignKey("patches.id"))
    verdict: Mapped[str]
    reason: Mapped[str | None]

    patch: Mapped[Patch] = relationship(lazy="joined", innerjoin=True)
