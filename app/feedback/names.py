"""Names that people have confirmed for patches. They carry over to any run that has the patch."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.feedback.models import Patch, PatchName
from app.feedback.patches import patch_at
from ml.grid import Box, same_patch


def confirm(session: Session, user_id: int, image_id: int, box: Box, name: str) -> None:
    """An empty name takes an earlier one away."""
    session.add(PatchName(user_id=user_id, patch=patch_at(session, image_id, box), name=name))


def names_of(session: Session, places: Sequence[tuple[int, Box]]) -> list[str | None]:
    """For each image and box, the latest name."""
    near = select(PatchName).join(PatchName.patch).where(Patch.image_id.in_([i for i, _ in places]))
    said = session.scalars(near.order_by(PatchName.id.desc())).all()

    def name_of(image_id: int, box: Box) -> str | None:
        its = (e for e in said if e.patch.image_id == image_id and same_patch(e.patch.box, box))
        return next((each.name or None for each in its), None)

    return [name_of(*place) for place in places]
