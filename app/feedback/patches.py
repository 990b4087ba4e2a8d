"""Places in images, and what may be said of one."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter, model_validator
from sqlalchemy import Select, select
from sqlalchemy.orm import InstrumentedAttribute, Session

from app.datasets.models import Image, Label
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

    @property
    def is_not_lesion(self) -> bool:
        """A blurred or repeated patch may well be lesion, and must teach no model otherwise."""
        return self.reason not in (None, Reason.BLURRED, Reason.DUPLICATE)

    @property
    def key(self) -> tuple[int, Verdict, Reason | None]:
        return self.patch, self.verdict, self.reason


_MANY = TypeAdapter(list[JudgedPatch])


def judged_in(
    session: Session, query: Select[Decision] | Select[Example], *beside: InstrumentedAttribute[Any]
) -> list[tuple[JudgedPatch, *tuple[Any, ...]]]:
    """The rows of a query that is joined to patches and images, each with the columns `beside`.

    Plain columns are much quicker to read than objects.
    """
    table = query.column_descriptions[0]["entity"]
    columns = (
        *(Patch.id, Image.name, Image.id, Label.class_name, table.verdict, table.reason),
        *(Patch.left, Patch.top, Patch.right, Patch.bottom),
    )
    rows = session.execute(query.join(Image.label).with_only_columns(*columns, *beside)).all()
    names = "patch", "image", "image_id", "class", "verdict", "reason"
    patches = _MANY.validate_python(
        [dict(zip(names, row[:6], strict=True), box=row[6:10]) for row in rows]
    )
    return [(patch, *row[10:]) for patch, row in zip(patches, rows, strict=True)]


def patches_in(session: Session, query: Select[Decision] | Select[Example]) -> list[JudgedPatch]:
    return [row[0] for row in judged_in(session, query)]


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
