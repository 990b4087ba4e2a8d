from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table, Viewer
from app.runs.models import Run


class Upload(Dated, Table):
    """An image dropped on a run's page. It joins no data set, and is deleted after a day."""

    __tablename__ = "uploads"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "upload"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    name: Mapped[str]
    digest: Mapped[str]
    file: Mapped[str]

    run: Mapped[Run] = relationship()

    def is_visible_to(self, viewer: Viewer) -> bool:
        return self.user_id == viewer.user_id and self.run.is_visible_to(viewer)
