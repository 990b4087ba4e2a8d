"""Places in images, and what may be said of one."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.feedback.models import Decision, Example, Patch, Reason, Verdict
from ml.grid import Box, same_patch

# A larger box would be "the same patch" as most others on its image.
LARGEST_SIDE = 0.5


def _checked(box: Box) -> Box:
    left, top, right, bottom = box
    if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
        raise ValueError("a box is [left, top, right, bottom], each from 0 to 1")
    if max(right - left, bottom - top) > LARGEST_SIDE:
        raise ValueError("a box may span at most half of its image")
    return box


class Judgement(BaseModel):
    box: Annotated[Box, AfterValidator(_checked)]
    verdict: Verdict
    reason: Reason | None = None

    @model_validator(mode="after")
    def _reason_fits(self) -> Self:
        if self.verdict is Verdict.DISCARD and self.reason is None:
            raise ValueError(f"a discard needs a reason: one of {', '.join(Reason)}")
        if self.verdict is not Verdict.DISCARD and self.reason is not None:
            raise ValueError("only a discard takes a reason")
        return self


class JudgedPatch(BaseModel, serialize_by_alias=True, validate_by_name=True):
    patch: int
    image: str
    image_id: int
    class_name: str = Field(alias="class")
    box: Box
    verdict: Verdict
    reason: Reason | None

    @classmethod
    def of(cls, row: Decision | Example) -> Self:
        image = row.patch.image
        return cls.model_validate(
            {
                "patch": row.patch_id,
                "image": image.name,
                "image_id": image.id,
                "class": image.label.class_name,
                "box": row.patch.box,
                "verdict": row.verdict,
                "reason": row.reason,
            }
        )

    @property
    def is_not_lesion(self) -> bool:
        """A blurred or repeated patch may well be lesion, and must teach no model otherwise."""
        return self.reason not in (None, Reason.BLURRED, Reason.DUPLICATE)

    @property
    def key(self) -> tuple[int, Verdict, Reason | None]:
        return self.patch, self.verdict, self.reason


def patch_at(session: Session, image_id: int, box: Box) -> Patch:
    """The patch at this place, made if it is new."""
    on_image = session.scalars(select(Patch).filter_by(image_id=image_id).order_by(Patch.id))
    same = [patch for patch in on_image if same_patch(patch.box, box)]
    if same:
        return min(same, key=lambda patch: patch.box != box)
    left, top, right, bottom = box
    patch = Patch(image_id=image_id, left=left, top=top, right=right, bottom=bottom)
    session.add(patch)
    session.flush()
    return patch
