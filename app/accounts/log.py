"""Who changed or deleted what. A line is committed with its change, and outlives its subject."""

from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import func, select, true
from sqlalchemy.orm import Session

from app.accounts.models import Event, User
from app.database import viewer_of


class Line(BaseModel):
    when: datetime
    who: str | None
    """None for a command on the server."""
    what: str


def record(
    session: Session, text: str, dataset_id: int | None = None, user_id: int | None = None
) -> None:
    viewer = viewer_of(session)
    session.add(
        Event(user_id=viewer.user_id if viewer else user_id, dataset_id=dataset_id, text=text)
    )


def lines(session: Session, start: int, count: int) -> tuple[list[Line], int]:
    """The newest first, and how many there are."""
    viewer = viewer_of(session)
    sees_all = viewer is None or viewer.datasets is None
    shown = true() if sees_all else Event.dataset_id.in_((viewer and viewer.datasets) or ())
    rows = select(Event.created_at, User.name, Event.text).outerjoin(User).where(shown)
    found = session.execute(rows.order_by(Event.id.desc()).offset(start).limit(count))
    total = session.scalars(select(func.count(Event.id)).where(shown)).one()
    return [Line(when=when, who=who, what=what) for when, who, what in found], total
