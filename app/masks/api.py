from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile
from pydantic import BaseModel

from app.accounts import log
from app.database import fetch
from app.datasets import pictures
from app.datasets import service as datasets
from app.datasets.importing.limits import MAX_FILE_BYTES
from app.datasets.models import Dataset, MaskVerdict
from app.datasets.service import Page
from app.jobs.models import Queue
from app.masks import checking, segmenting
from app.masks.checking import Filters, MaskInfo
from app.masks.models import Segmentation
from app.masks.segmenting import SegmentationInfo, Wanted
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Researcher, Reviewer
from app.web.rendering import JpegResponse, picture_response

router = APIRouter(tags=["masks"])

_MASK = "/datasets/{dataset_id}/images/{image_id}/mask"


class PngResponse(Response):
    media_type = "image/png"


class Judgement(BaseModel, extra="forbid"):
    verdict: MaskVerdict | None


@router.post("/datasets/{dataset_id}/segmentations", status_code=202)
def segment(
    dataset_id: int, wanted: Wanted, home: CurrentHome, broker: CurrentBroker, _: Researcher
) -> SegmentationInfo:
    with home.write() as session:
        segmentation = segmenting.request(session, fetch(session, Dataset, dataset_id), wanted)
    broker.wake(Queue.TRAIN)
    return segmenting.info(segmentation)


@router.get("/segmentations/{segmentation_id}")
def get_segmentation(segmentation_id: int, session: Reader, _: Reviewer) -> SegmentationInfo:
    return segmenting.info(fetch(session, Segmentation, segmentation_id))


@router.get("/datasets/{dataset_id}/masks")
def list_masks(
    dataset_id: int, filters: Annotated[Filters, Query()], session: Reader, _: Reviewer
) -> Page[MaskInfo]:
    """The most doubtful first."""
    return checking.listing(session, fetch(session, Dataset, dataset_id), filters)


@router.get(_MASK, response_class=PngResponse)
def get_mask(
    dataset_id: int, image_id: int, home: CurrentHome, session: Reader, _: Reviewer
) -> PngResponse:
    return PngResponse(checking.as_png(home, datasets.image_in(session, dataset_id, image_id)))


@router.get(f"{_MASK}/picture", response_class=JpegResponse)
def mask_picture(
    dataset_id: int, image_id: int, home: CurrentHome, session: Reader, _: Reviewer
) -> JpegResponse:
    """The image with its mask's outline, even a rejected one."""
    image = datasets.image_in(session, dataset_id, image_id)
    digest = checking.shown(image)
    mask = home.stored_file(digest) if digest else None
    picture = replace(pictures.of_image(home, image), mask=mask, size=pictures.SMALL)
    return picture_response(home, picture)


@router.put(_MASK, max_body_size=MAX_FILE_BYTES)
def mend_mask(
    dataset_id: int,
    image_id: int,
    file: UploadFile,
    home: CurrentHome,
    reader: Reader,
    _: Reviewer,
) -> MaskInfo:
    """Use this mask, white in the lesion, from now on. The original is kept."""
    image = datasets.image_in(reader, dataset_id, image_id)
    digest = checking.store_mended(home, image, file.file.read())
    with home.write() as session:
        checking.mend(image := datasets.image_in(session, dataset_id, image_id), digest)
        log.record(session, f"mended the mask of {image.name}", dataset_id)
        return checking.info(image)


@router.post(f"{_MASK}/restore")
def restore_mask(dataset_id: int, image_id: int, home: CurrentHome, _: Reviewer) -> MaskInfo:
    """Go back from a mended mask to the original."""
    with home.write() as session:
        checking.mend(image := datasets.image_in(session, dataset_id, image_id), None)
        log.record(session, f"restored the original mask of {image.name}", dataset_id)
        return checking.info(image)


@router.post(f"{_MASK}/verdict")
def judge_mask(
    dataset_id: int, image_id: int, judgement: Judgement, home: CurrentHome, _: Reviewer
) -> MaskInfo:
    """A rejected mask plays no part in later runs. null takes a verdict back."""
    with home.write() as session:
        checking.judge(image := datasets.image_in(session, dataset_id, image_id), judgement.verdict)
        what = judgement.verdict or "took back the verdict on"
        log.record(session, f"{what} the mask of {image.name}", dataset_id)
        return checking.info(image)
