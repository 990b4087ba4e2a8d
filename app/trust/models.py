from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table
from app.jobs.models import Job
from app.runs.models import Evaluation


class Probing(Dated, Table):
    """What a run makes of changed copies of some images of one evaluation."""

    __tablename__ = "probings"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "probing"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    evaluation_id: Mapped[int] = mapped_column(ForeignKey("evaluations.id"), index=True)
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    outcome: Mapped[dict[str, Any] | None]

    evaluation: Mapped[Evaluation] = relationship()
    job: Mapped[Job] = relationship(lazy="joined")
