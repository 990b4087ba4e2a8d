from typing import Any

from sqlalchemy import JSON, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table
from app.datasets.models import Dataset
from app.jobs.models import Job


class Discovery(Dated, Table):
    __tablename__ = "discoveries"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "discovery"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), index=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    wanted: Mapped[dict[str, Any]]
    folder: Mapped[str]
    figures: Mapped[dict[str, Any] | None]

    dataset: Mapped[Dataset] = relationship(lazy="joined")
    job: Mapped[Job] = relationship(lazy="joined")


class Annotation(Dated, Table):
    """What a person said of a cluster. It belongs to the tiles that they saw, under any k."""

    __tablename__ = "annotations"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "annotation"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), index=True)
    tiles: Mapped[list[list[float]]] = mapped_column(JSON)
    """Each an image's id and a box."""
    cluster_size: Mapped[int]
    patterns: Mapped[list[str]]
    inconclusive: Mapped[bool]
    redundant_to: Mapped[list[list[float]]] = mapped_column(JSON)
    """The other cluster's tiles, if any."""
    term: Mapped[str]
    reference: Mapped[str]

    @property
    def name(self) -> str:
        return "" if self.inconclusive else self.term or "; ".join(self.patterns)
