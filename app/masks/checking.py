"""A person looks through masks, the doubtful ones first, and accepts, rejects or mends them."""

import io
from typing import Literal

import numpy as np
from PIL import Image as Pillow
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session, undefer

from app.database import MAX_ID
from app.datasets.models import Dataset, Image, MaskOrigin, MaskVerdict, Split
from app.datasets.service import PAGE_SIZE, Page
from app.home import Home
from app.masks.segmenting import settle
from ml.errors import InputError
from ml.images import check_mask, mask_as_png, read_mask

LONG_SIDE = 720
"""Of a mask that is made or mended here. Losses and figures use far coarser cells."""

_UNCHECKED = Image.original_mask.is_not(None) & Image.mask_verdict.is_(None)
_GROUPS: dict[str, ColumnElement[bool]] = {
    "unchecked": _UNCHECKED,
    "doubtful": _UNCHECKED & (Image.mask_doubt >= 1),
    "accepted": Image.mask_verdict == MaskVerdict.ACCEPTED,
    "rejected": Image.mask_verdict == MaskVerdict.REJECTED,
    "mended": Image.mended_mask.is_not(None),
    "automatic": Image.mask_origin == MaskOrigin.AUTOMATIC,
    "given": Image.mask_origin == MaskOrigin.GIVEN,
    "missing": Image.original_mask.is_(None) & Image.mended_mask.is_(None),
}
Group = Literal[
    "unchecked", "doubtful", "accepted", "rejected", "mended", "automatic", "given", "missing"
]


class Filters(BaseModel):
    show: Group = "unchecked"
    page: int = Field(1, ge=1, le=MAX_ID)


class MaskInfo(BaseModel):
    image_id: int
    image: str
    split: Split
    origin: MaskOrigin | None
    mended: bool
    verdict: MaskVerdict | None
    flaws: list[str]
    in_use: bool
    version: str
    """Changes with the outline."""


def info(image: Image) -> MaskInfo:
    return MaskInfo(
        image_id=image.id,
        image=image.name,
        split=Split(image.split),
        origin=image.mask_origin,
        mended=bool(image.mended_mask),
        verdict=image.mask_verdict,
        flaws=[] if image.mended_mask else image.mask_flaws,
        in_use=bool(image.mask_digest),
        version=(shown(image) or "")[:12],
    )


def shown(image: Image) -> str | None:
    """The mask that a person judges, whether or not it is in use."""
    return image.mended_mask or image.original_mask


def size_for(image: Image) -> tuple[int, int]:
    factor = min(1, LONG_SIDE / max(image.width, image.height))
    return max(1, round(image.width * factor)), max(1, round(image.height * factor))


def counts(session: Session, dataset: Dataset) -> dict[str, int]:
    totals = select(*(func.count().filter(condition) for condition in _GROUPS.values()))
    row = session.execute(totals.where(Image.dataset_id == dataset.id, ~Image.excluded)).one()
    return dict(zip(_GROUPS, row, strict=True))


def listing(session: Session, dataset: Dataset, filters: Filters) -> Page[MaskInfo]:
    wanted = (Image.dataset_id == dataset.id) & ~Image.excluded & _GROUPS[filters.show]
    ordered = select(Image).where(wanted).order_by(Image.mask_doubt.desc(), Image.id)
    images = ordered.offset((filters.page - 1) * PAGE_SIZE).limit(PAGE_SIZE)
    return Page(
        items=list(map(info, session.scalars(images.options(undefer(Image.mask_flaws))))),
        total=session.scalars(select(func.count()).where(wanted)).one(),
        page=filters.page,
    )


def next_unchecked(session: Session, image: Image) -> int | None:
    others = select(Image.id).where(Image.dataset_id == image.dataset_id, Image.id != image.id)
    return session.scalar(
        others.where(_UNCHECKED, ~Image.excluded)
        .order_by(Image.mask_doubt.desc(), Image.id)
        .limit(1)
    )


def as_png(home: Home, image: Image) -> bytes:
    """White on black, and all black for an image with no mask."""
    width, height = size_for(image)
    digest = shown(image)
    mask = read_mask(home.stored_file(digest)) if digest else np.zeros((height, width), bool)
    return mask_as_png(np.asarray(Pillow.fromarray(mask).resize((width, height))))


def judge(image: Image, verdict: MaskVerdict | None) -> None:
    if not shown(image):
        raise InputError(f"{image.name} has no mask to judge.")
    if verdict is MaskVerdict.ACCEPTED and "empty" in info(image).flaws:
        raise InputError(f"The mask of {image.name} is empty. Mend it or reject it.")
    image.mask_verdict = verdict
    settle(image)


def store_mended(home: Home, image: Image, content: bytes) -> str:
    try:
        mask = read_mask(io.BytesIO(content), white_is_lesion=True)
        check_mask(mask, image.width, image.height)
    except InputError as error:
        raise InputError(f"This mask cannot be used for {image.name}: {error}.") from error
    return home.store(mask_as_png(mask))


def mend(image: Image, digest: str | None) -> None:
    """Lay a mended mask over the original, which stays. None goes back to the original."""
    image.mended_mask, image.mask_verdict = digest, MaskVerdict.ACCEPTED if digest else None
    settle(image)
