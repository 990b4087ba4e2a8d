from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table, Viewer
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

    def is_visible_to(self, viewer: Viewer) -> bool:
        return self.image.is_visible_to(viewer)


class Decision(Dated, Table):
    """Never changed or deleted. A person's or a rule's latest that is not undone counts."""

    __tablename__ = "decisions"
    __table_args__ = (Index(None, "patch_id", "user_id"), {"sqlite_autoincrement": True})

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), index=True)
    rule: Mapped[str | None]
    """Set when a rule decided, and the user only ran it."""
    action: Mapped[str] = mapped_column(index=True)
    """Shared by decisions that were made together."""
    patch_id: Mapped[int] = mapped_column(ForeignKey("patches.id"))
    verdict: Mapped[str | None]
    """None in a row that undoes another."""
    reason: Mapped[str | None]
    undoes_id: Mapped[int | None] = mapped_column(ForeignKey("decisions.id"), unique=True)

    patch: Mapped[Patch] = relationship(lazy="joined", innerjoin=True)


class PatchName(Dated, Table):
    """Never changed. The latest on a patch counts."""

    __tablename__ = "patch_names"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    patch_id: Mapped[int] = mapped_column(ForeignKey("patches.id"), index=True)
    name: Mapped[str]

    patch: Mapped[Patch] = relationship(lazy="joined", innerjoin=True)


class ValidSet(Dated, Table):
    """Never changed, so that a run can say what it was given."""

    __tablename__ = "valid_sets"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "valid set"

    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), index=True)
    authors: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """The users and rules whose decisions it holds, and `by` which count if several voted."""
    imported: Mapped[int | None] = mapped_column(ForeignKey("valid_sets.id"))
    """The imported valid set that it is, or builds on."""
    made_by: Mapped[list[str]]
    notes: Mapped[list[str]] = mapped_column(default=list)
    kept: Mapped[int]
    discarded: Mapped[int]

    def is_visible_to(self, viewer: Viewer) -> bool:
        is_of_others = "by" in self.authors or set(self.authors.get("users", ())) - {viewer.user_id}
        return viewer.sees(self.dataset_id) and not (viewer.is_blind and is_of_others)


class Example(Table):
    __tablename__ = "examples"

    valid_set_id: Mapped[int] = mapped_column(ForeignKey("valid_sets.id"), index=True)
    patch_id: Mapped[int] = mapped_column(ForeignKey("patches.id"), index=True)
    verdict: Mapped[str]
    reason: Mapped[str | None]

    patch: Mapped[Patch] = relationship(lazy="joined", innerjoin=True)
