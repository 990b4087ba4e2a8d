from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table, Viewer
from app.jobs.models import Job


class Practice(Dated, Table):
    """The making of a practice set, and of its first model."""

    __tablename__ = "practices"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "practice set"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    source_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"))
    marked: Mapped[str]
    other: Mapped[str]
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"))
    run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))

    job: Mapped[Job] = relationship(lazy="joined")

    def is_visible_to(self, viewer: Viewer) -> bool:
        return self.user_id == viewer.user_id and viewer.sees(self.source_id)
