"""Places in images, and what may be said of one."""

from collections import defaultdict
from collections.abc import Iterable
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


def latest(judged: Iterable[JudgedPatch]) -> list[JudgedPatch]:
    """Those that no later one overrules by being the same patch, under any backbone."""
    standing: dict[int, JudgedPatch] = {}
    by_image: defaultdict[int, list[JudgedPatch]] = defaultdict(list)
    for new in judged:
        on_image = by_image[new.image_id]
        for old in [each for each in on_image if same_patch(each.box, new.box)]:
            on_image.remove(old)
            del standing[old.patch]
        on_image.append(new)
        standing[new.patch] = new
    return list(standing.values())


def patch_at(session: Session, image_id: int, box: Box) -> Patch:
    """The row for exactly this box, made if it is new.

    Sharing the row of a larger box would move a decision to that box's centre.
    """
    left, top, right, bottom = box
    place = {"image_id": image_id, "left": left, "top": top, "right": right, "bottom": bottom}
    patch = session.scalar(select(Patch).filter_by(**place))
    if patch is None:
        session.add(patch := Patch(**place))
        session.flush()
    return patch
