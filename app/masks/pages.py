from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.database import fetch
from app.datasets import service as datasets
from app.datasets.models import Dataset
from app.jobs import service as jobs
from app.masks import checking, segmenting
from app.masks.checking import Filters
from app.web.dependencies import Reader, Reviewer
from app.web.rendering import page

router = APIRouter()


@router.get("/datasets/{dataset_id}/masks")
def masks_page(
    dataset_id: int,
    filters: Annotated[Filters, Query()],
    request: Request,
    session: Reader,
    _: Reviewer,
) -> Response:
    dataset = fetch(session, Dataset, dataset_id)
    last = segmenting.latest(session, dataset)
    return page(
        request,
        "masks/masks.html",
        dataset=dataset,
        counts=checking.counts(session, dataset),
        filters=filters,
        gallery=checking.listing(session, dataset, filters),
        last=last and segmenting.info(last),
        job=last and jobs.status(session, last.job),
    )


@router.get("/datasets/{dataset_id}/images/{image_id}/mask")
def mending_page(
    dataset_id: int, image_id: int, request: Request, session: Reader, _: Reviewer
) -> Response:
    image = datasets.image_in(session, dataset_id, image_id)
    return page(
        request,
        "masks/mending.html",
        dataset=session.get_one(Dataset, dataset_id),
        mask=checking.info(image),
        size=checking.size_for(image),
        following=checking.next_unchecked(session, image),
    )
