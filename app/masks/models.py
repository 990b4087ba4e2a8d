from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table
from app.datasets.models import Dataset
from app.jobs.models import Job


class Segmentation(Dated, Table):
    """One making, or one check, of a data set's automatic masks."""

    __tablename__ = "segmentations"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "segmentation"

    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), index=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    wanted: Mapped[dict[str, Any]]
    outcome: Mapped[dict[str, Any] | None]

    dataset: Mapped[Dataset] = relationship(lazy="joined")
    job: Mapped[Job] = relationship(lazy="joined")
