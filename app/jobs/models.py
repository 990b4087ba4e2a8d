from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from app.database import Dated, Table, Viewer


class Queue(StrEnum):
    TRAIN = "train"
    INTERACTIVE = "interactive"


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


class Job(Dated, Table):
    __tablename__ = "jobs"
    __table_args__ = (Index(None, "state", "queue"), {"sqlite_autoincrement": True})
    noun = "job"

    kind: Mapped[str]
    payload: Mapped[dict[str, Any]]
    queue: Mapped[str]
    priority: Mapped[int] = mapped_column(default=0)
    state: Mapped[str] = mapped_column(default=State.QUEUED)
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    dataset_id: Mapped[int | None]
    """Who asked for it, and whose members may see it too."""
    worker: Mapped[str | None]

    attempt: Mapped[int] = mapped_column(default=0)
    interruptions: Mapped[int] = mapped_column(default=0)
    """Since it last finished an epoch."""
    foreground: Mapped[bool] = mapped_column(default=False)
    """A command runs it, so it keeps no worker busy."""
    lease_ends_at: Mapped[datetime | None]
    deadline: Mapped[datetime | None]
    """A job with a deadline has a person waiting, and is never tried again."""
    cancel_requested: Mapped[bool] = mapped_column(default=False)
    held: Mapped[bool] = mapped_column(default=False)
    """Paused: it stops if it runs, and no worker takes it."""

    progress: Mapped[dict[str, Any]] = mapped_column(default=dict)
    error: Mapped[str | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]

    @property
    def unfinished(self) -> bool:
        return self.state in UNFINISHED

    def is_visible_to(self, viewer: Viewer) -> bool:
        return viewer.sees(self.dataset_id) if self.dataset_id else self.user_id == viewer.user_id


class Worker(Table):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(unique=True)
    host: Mapped[str]
    queue: Mapped[str]
    device: Mapped[str | None]
    seen_at: Mapped[datetime]
    alive_until: Mapped[datetime]
