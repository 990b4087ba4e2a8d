from typing import Any

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table
from app.datasets.models import Dataset
from app.jobs.models import Job, State
from app.runs.models import TRAIN_JOB, Run


class Sweep(Dated, Table):
    __tablename__ = "sweeps"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "sweep"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"))
    plan: Mapped[dict[str, Any]]
    valid_set_id: Mapped[int | None] = mapped_column(ForeignKey("valid_sets.id"))
    job_id: Mapped[int | None] = mapped_column(ForeignKey("jobs.id"))
    """Its latest. It queues one at a time, so that single jobs come between."""
    paused: Mapped[bool] = mapped_column(default=False)
    revision: Mapped[int]
    """Of the data set, when the sweep began or was last resumed."""
    finished: Mapped[bool] = mapped_column(default=False)

    dataset: Mapped[Dataset] = relationship(lazy="joined")
    job: Mapped[Job | None] = relationship(lazy="joined")
    members: Mapped[list[Member]] = relationship(order_by="Member.id")

    @property
    def obstacle(self) -> str | None:
        """Why it cannot go on unasked. It goes past only a failed run."""
        if self.revision != self.dataset.revision and not self.finished:
            return "Its data set has changed, so later runs would be ranked on other images."
        job = self.job
        if not job or job.unfinished or job.state == State.DONE or job.kind == TRAIN_JOB:
            return None
        return job.error or f"Its {job.kind} job was cancelled."


class Member(Table):
    """One point of a sweep's grid. It becomes a run when its turn comes."""

    __tablename__ = "sweep_members"

    sweep_id: Mapped[int] = mapped_column(ForeignKey("sweeps.id"), index=True)
    backbone: Mapped[str]
    objective: Mapped[str]
    depth: Mapped[int | None]
    top_k: Mapped[int | None]
    """None leaves either to the recipe."""
    rank: Mapped[int | None]
    """Set in a second stage, whose members take the D and k of the best L_P runs in turn."""
    seed: Mapped[int] = mapped_column(BigInteger)
    run_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))
    error: Mapped[str | None]
    """Why it could not become a run."""

    run: Mapped[Run | None] = relationship(lazy="joined")
