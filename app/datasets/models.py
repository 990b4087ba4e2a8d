from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table, Viewer
from app.jobs.models import Job


class Split(StrEnum):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"


class MaskOrigin(StrEnum):
    GIVEN = "given"
    AUTOMATIC = "automatic"


class MaskVerdict(StrEnum):
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class Dataset(Dated, Table):
    __tablename__ = "datasets"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "data set"

    name: Mapped[str] = mapped_column(unique=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    practice: Mapped[str | None]
    """In a practice set, the class whose training images carry a painted marker."""
    revision: Mapped[int] = mapped_column(default=0)
    """Rises with each change to its images, labels or splits."""
    deleted: Mapped[bool] = mapped_column(default=False)
    """The row stays, empty, for the runs that outlive it."""

    @property
    def version(self) -> tuple[int, datetime, int]:
        """Of its images, labels and splits, among those of every installation."""
        return self.id, self.created_at, self.revision

    @property
    def is_gone(self) -> bool:
        return self.deleted

    def is_visible_to(self, viewer: Viewer) -> bool:
        return viewer.sees(self.id)


class Membership(Table):
    """Who may see a data set. Their role says what they may do there."""

    __tablename__ = "memberships"
    __table_args__ = (UniqueConstraint("user_id", "dataset_id"),)

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"))


class Label(Table):
    """A label as its source wrote it, and the class that it stands for."""

    __tablename__ = "labels"
    __table_args__ = (UniqueConstraint("dataset_id", "written"),)

    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"))
    written: Mapped[str]
    class_name: Mapped[str]


class Image(Table):
    __tablename__ = "images"
    # They hold all that the counts of a data set and of its masks need, so those read no row.
    __table_args__ = (
        Index(None, "label_id", "split", "excluded", "mask_digest"),
        Index(
            "ix_images_masks",
            *("dataset_id", "excluded", "mask_doubt", "mask_verdict", "mask_origin"),
            *("original_mask", "mended_mask"),
        ),
        {"sqlite_autoincrement": True},
    )
    noun = "image"

    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), index=True)
    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"))
    name: Mapped[str]
    digest: Mapped[str]
    fingerprint: Mapped[str | None]
    look: Mapped[str]
    """Equal for the copies and near-copies of one picture in its data set."""
    width: Mapped[int]
    height: Mapped[int]
    turn: Mapped[int | None]
    """The quarter turn that sets it upright, if its file asks for one."""
    split: Mapped[str]
    lesion: Mapped[str | None]
    patient: Mapped[str | None]
    licence: Mapped[str | None]
    credit: Mapped[str | None]
    details: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    """The rest of the image's row in the label table."""

    first_label: Mapped[str | None]
    """As its source wrote it, if a person has corrected it."""
    excluded: Mapped[bool] = mapped_column(default=False)
    was_training: Mapped[bool] = mapped_column(default=False)
    """Before a new split. Earlier runs still have it as a training image."""

    mask_digest: Mapped[str | None]
    """The mask in force: the mended one or else the original, unless rejected or empty."""
    mask_name: Mapped[str | None]
    mask_origin: Mapped[str | None]
    original_mask: Mapped[str | None]
    mended_mask: Mapped[str | None]
    mask_verdict: Mapped[str | None]
    mask_flaws: Mapped[list[str]] = mapped_column(default=list, deferred=True)
    mask_doubt: Mapped[float] = mapped_column(default=0)
    """Both of the original. The higher the doubt, the sooner a person should look."""

    label: Mapped[Label] = relationship(lazy="joined", innerjoin=True)


class Import(Dated, Table):
    """An import made in two steps, with a preview between them."""

    __tablename__ = "imports"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "import"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    name: Mapped[str]
    folder: Mapped[str]
    source: Mapped[dict[str, Any]]
    into_id: Mapped[int | None] = mapped_column(ForeignKey("datasets.id"))
    download: Mapped[dict[str, Any] | None]
    """What to fetch from the ISIC Archive first."""
    files_sent: Mapped[int] = mapped_column(default=0)
    bytes_sent: Mapped[int] = mapped_column(BigInteger, default=0)
    question: Mapped[dict[str, Any] | None]
    misread: Mapped[list[dict[str, Any]]] = mapped_column(JSON, default=list)
    """How its tables were read, if that left nothing to import."""
    summary: Mapped[dict[str, Any] | None]
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    dataset_id: Mapped[int | None] = mapped_column(ForeignKey("datasets.id"))

    job: Mapped[Job | None] = relationship(lazy="joined")

    def is_visible_to(self, viewer: Viewer) -> bool:
        return self.user_id == viewer.user_id and (not self.into_id or viewer.sees(self.into_id))
