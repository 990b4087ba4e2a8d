from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from app.accounts import log
from app.database import fetch
from app.datasets import editing, export, health, service
from app.datasets.editing import ImageChange, NewSplit
from app.datasets.health import Finding
from app.datasets.models import Dataset
from app.datasets.pictures import ImageView
from app.datasets.service import DatasetInfo, ImageInfo, Page, Shown
from app.web.dependencies import CurrentHome, PageNumber, Reader, Researcher, Reviewer
from app.web.rendering import JpegResponse, picture_response
from app.web.turns import DRAWS_AHEAD

router = APIRouter(tags=["data sets"])


@router.get("/datasets")
def list_datasets(session: Reader, _: Reviewer) -> list[DatasetInfo]:
    return service.describe(session, service.all_datasets(session))


@router.get("/datasets/{dataset_id}")
def get_dataset(dataset_id: int, session: Reader, _: Reviewer) -> DatasetInfo:
    return service.describe(session, [fetch(session, Dataset, dataset_id)])[0]


@router.get("/datasets/{dataset_id}/health")
def check_health(dataset_id: int, session: Reader, _: Reviewer) -> list[Finding]:
    return health.check(session, fetch(session, Dataset, dataset_id))


@router.put("/datasets/{dataset_id}/labels")
def map_labels(
    dataset_id: int, classes: dict[str, str], home: CurrentHome, _: Researcher
) -> DatasetInfo:
    """Give some labels, as written, their classes."""
    with home.write() as session:
        editing.map_labels(session, dataset := fetch(session, Dataset, dataset_id), classes)
        return service.describe(session, [dataset])[0]


@router.post("/datasets/{dataset_id}/split")
def split_afresh(
    dataset_id: int, wanted: NewSplit, home: CurrentHome, _: Researcher
) -> DatasetInfo:
    with home.write() as session:
        editing.split_afresh(session, dataset := fetch(session, Dataset, dataset_id), wanted)
        return service.describe(session, [dataset])[0]


@router.get("/datasets/{dataset_id}/export", response_class=StreamingResponse)
def export_dataset(dataset_id: int, home: CurrentHome, _: Researcher) -> StreamingResponse:
    """A zip of its images, masks and table."""
    with home.write() as session:
        dataset = fetch(session, Dataset, dataset_id)
        log.record(session, f"exported {dataset.name}", dataset.id)
    with home.read() as session:  # Not held open for as long as the download takes.
        files = export.contents(home, session, dataset)
    disposition = f"attachment; filename*=UTF-8''{quote(dataset.name, safe='')}.zip"
    return StreamingResponse(
        export.as_zip(files),
        media_type="application/zip",
        headers={"Content-Disposition": disposition},
    )


@router.patch("/datasets/{dataset_id}/images/{image_id}")
def change_image(
    dataset_id: int, image_id: int, change: ImageChange, home: CurrentHome, _: Researcher
) -> ImageInfo:
    """Correct its label, exclude it, or take it back."""
    with home.write() as session:
        image = service.image_in(session, dataset_id, image_id)
        editing.change_image(session, fetch(session, Dataset, dataset_id), image, change)
        return service.image_info(image)


@router.get("/datasets/{dataset_id}/images")
def list_images(
    dataset_id: int,
    session: Reader,
    _: Reviewer,
    class_name: Annotated[str | None, Query(alias="class")] = None,
    split: Shown | None = None,
    page: PageNumber = 1,
) -> Page[ImageInfo]:
    return service.gallery(session, fetch(session, Dataset, dataset_id), class_name, split, page)


@router.get(
    "/datasets/{dataset_id}/images/{image_id}/picture",
    response_class=JpegResponse,
    dependencies=DRAWS_AHEAD,
)
def image_picture(
    dataset_id: int,
    image_id: int,
    view: Annotated[ImageView, Query()],
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
) -> JpegResponse:
    image = service.image_in(session, dataset_id, image_id)
    return picture_response(home, view.of(home, image))
