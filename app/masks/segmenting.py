"""Which images get automatic masks, and which masks teach the head."""

from collections.abc import Sequence

from pydantic import BaseModel, Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from app.accounts import log
from app.datasets.models import Dataset, Image, MaskOrigin, MaskVerdict, Split
from app.datasets.splits import leaking
from app.jobs import service as jobs
from app.jobs.models import State
from app.masks.models import Segmentation
from ml.segmentation.doubts import Doubts

SEGMENT_JOB = "segment"


class Wanted(BaseModel, extra="forbid"):
    check: bool = Field(False, description="Change nothing, and score against given masks.")
    learn: bool = Field(True, description="First learn from the training images' own masks.")
    redo: bool = Field(
        False, description="Replace the automatic masks that nobody has checked, too."
    )
    classes: list[str] | None = Field(None, description="Only images of these.")


class Outcome(BaseModel):
    masks: int = 0
    """Made, or in a check scored."""
    dice: float | None = None
    learnt_from: int = 0
    doubtful: int = 0


class SegmentationInfo(Outcome):
    id: int
    dataset_id: int
    job: int
    state: State
    wanted: Wanted


def request(session: Session, dataset: Dataset, wanted: Wanted) -> Segmentation:
    job = jobs.add(session, SEGMENT_JOB, {}, dataset_id=dataset.id)
    if not wanted.check:
        log.record(session, f"asked for automatic masks in {dataset.name}", dataset.id)
    session.add(segmentation := Segmentation(dataset=dataset, job=job, wanted=wanted.model_dump()))
    session.flush()
    return segmentation


def latest(session: Session, dataset: Dataset) -> Segmentation | None:
    its = select(Segmentation).filter_by(dataset_id=dataset.id)
    return session.scalar(its.order_by(Segmentation.id.desc()).limit(1))


def info(segmentation: Segmentation) -> SegmentationInfo:
    return SegmentationInfo(
        id=segmentation.id,
        dataset_id=segmentation.dataset_id,
        job=segmentation.job_id,
        state=State(segmentation.job.state),
        wanted=Wanted.model_validate(segmentation.wanted),
        **segmentation.outcome or {},
    )


def awaits_mask(image: Image, *, redo: bool = False) -> bool:
    is_replaceable = (
        image.mask_origin == MaskOrigin.AUTOMATIC
        and image.mask_verdict is None
        and not image.mended_mask
    )
    return not (image.original_mask or image.mended_mask) or (redo and is_replaceable)


def has_drawn_mask(image: Image) -> bool:
    """One that a person gave or mended."""
    return bool(image.mask_digest and (image.mended_mask or image.mask_origin == MaskOrigin.GIVEN))


def teachers(images: Sequence[Image]) -> list[Image]:
    """Of all a data set's images, those whose masks the head may learn from."""
    left_out = leaking(images)
    training = (each for each in images if each.split == Split.TRAIN and each.id not in left_out)
    return list(filter(has_drawn_mask, training))


def give_automatic(image: Image, digest: str, doubts: Doubts) -> None:
    image.mask_origin, image.original_mask = MaskOrigin.AUTOMATIC, digest
    image.mask_flaws, image.mask_doubt = list(doubts.flaws), doubts.rank
    settle(image)


def settle(image: Image) -> None:
    """Bring the mask in force up to date."""
    original = None if "empty" in image.mask_flaws else image.original_mask
    is_rejected = image.mask_verdict == MaskVerdict.REJECTED
    image.mask_digest = None if is_rejected else image.mended_mask or original
