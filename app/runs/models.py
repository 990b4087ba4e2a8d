from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.database import Dated, Table, Viewer
from app.datasets.models import Dataset
from app.feedback.models import Patch
from app.jobs.models import Job, State

TRAIN_JOB = "train"


class Run(Dated, Table):
    __tablename__ = "runs"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "run"

    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"), index=True)
    valid_set_id: Mapped[int | None] = mapped_column(ForeignKey("valid_sets.id"))
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("runs.id"))
    """The run that this one improves on, by a review, a what-if or an operating point."""
    what_if: Mapped[dict[str, Any] | None]
    """For a saved what-if, or an operating point on one, its edits."""
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    choices: Mapped[dict[str, Any]]
    """What was asked for. What that came to is frozen in the run's folder."""
    recipe: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    summary: Mapped[dict[str, Any]]
    folder: Mapped[str]
    by_reviewer: Mapped[bool] = mapped_column(default=False)
    """Other reviewers do not see it, since it shows what this one decided."""

    dataset: Mapped[Dataset] = relationship(lazy="joined")
    job: Mapped[Job] = relationship(lazy="joined")

    def is_visible_to(self, viewer: Viewer) -> bool:
        is_anothers = self.by_reviewer and self.user_id != viewer.user_id
        return viewer.sees(self.dataset_id) and not (viewer.is_blind and is_anothers)

    @property
    def finished(self) -> bool:
        return self.job.state == State.DONE

    @property
    def is_trained(self) -> bool:
        """And not made from its parent's network."""
        return self.job.kind == TRAIN_JOB

    @property
    def is_black_box(self) -> bool:
        return bool(self.summary["black_box"])


class PrototypePatch(Table):
    """The patch that a prototype is (rank 0), or one of its nearest."""

    __tablename__ = "prototype_patches"
    __table_args__ = (UniqueConstraint("run_id", "prototype", "rank"),)

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"))
    prototype: Mapped[int]
    rank: Mapped[int]
    patch_id: Mapped[int] = mapped_column(ForeignKey("patches.id"), index=True)

    patch: Mapped[Patch] = relationship()


class Evaluation(Dated, Table):
    __tablename__ = "evaluations"
    __table_args__ = ({"sqlite_autoincrement": True},)
    noun = "evaluation"

    run_id: Mapped[int] = mapped_column(ForeignKey("runs.id"), index=True)
    dataset_id: Mapped[int] = mapped_column(ForeignKey("datasets.id"))
    split: Mapped[str]
    """One of the data set's, or "all"."""
    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id"), index=True)
    folder: Mapped[str]
    revision: Mapped[int]
    """Of its data set."""
    left_out: Mapped[dict[str, Any]]
    """How many images, for each reason."""
    metrics: Mapped[dict[str, Any] | None]

    run: Mapped[Run] = relationship()
    dataset: Mapped[Dataset] = relationship(lazy="joined")
    job: Mapped[Job] = relationship(lazy="joined")

    def is_visible_to(self, viewer: Viewer) -> bool:
        return viewer.sees(self.dataset_id) and self.run.is_visible_to(viewer)
