import shutil
from typing import Annotated

from fastapi import APIRouter, Form, Query, UploadFile

from app.database import fetch
from app.datasets import service
from app.datasets.importing import service as imports
from app.datasets.importing.service import ImportStatus
from app.datasets.importing.sources import Source
from app.datasets.models import Dataset, Import, Split
from app.datasets.pictures import ImageView
from app.datasets.service import DatasetInfo, ImageInfo, Page
from app.jobs.models import Queue
from app.web.dependencies import (
    Administrator,
    CurrentBroker,
    CurrentHome,
    PageNumber,
    Reader,
    Researcher,
    Reviewer,
)
from app.web.rendering import JpegResponse, picture_response

MAX_ZIP_BYTES = 50 * 2**30

router = APIRouter(tags=["data sets"])


class ServerImport(Source, extra="forbid"):
    name: str


@router.post("/imports", status_code=202)
def preview_folder(
    wanted: ServerImport, home: CurrentHome, broker: CurrentBroker, user: Administrator
) -> ImportStatus:
    """Check a folder or zip on the server's disk. Nothing changes until the import is applied."""
    with home.write() as session:
        entry = imports.begin(session, user, wanted.name, wanted.located(), imports.new_folder())
        status = imports.status(session, entry)
    broker.wake(Queue.TRAIN)
    return status


@router.post("/imports/zip", status_code=202, max_body_size=MAX_ZIP_BYTES)
def preview_zip(
    name: Annotated[str, Form()],
    file: UploadFile,
    home: CurrentHome,
    broker: CurrentBroker,
    user: Researcher,
) -> ImportStatus:
    """Check an uploaded zip. Nothing changes until the import is applied."""
    folder = imports.new_folder()
    try:
        source = imports.receive_zip(home, folder, file.filename or "", file.file)
        with home.write() as session:
            status = imports.status(session, imports.begin(session, user, name, source, folder))
    except BaseException:
        shutil.rmtree(home.folder / folder, ignore_errors=True)
        raise
    broker.wake(Queue.TRAIN)
    return status


@router.get("/imports/{import_id}")
def import_status(import_id: int, session: Reader, _: Researcher) -> ImportStatus:
    return imports.status(session, fetch(session, Import, import_id))


@router.post("/imports/{import_id}/apply", status_code=202)
def apply_import(
    import_id: int, home: CurrentHome, broker: CurrentBroker, _: Researcher
) -> ImportStatus:
    with home.write() as session:
        entry = fetch(session, Import, import_id)
        imports.confirm(session, entry)
        status = imports.status(session, entry)
    broker.wake(Queue.TRAIN)
    return status


@router.delete("/imports/{import_id}", status_code=204)
def discard_import(import_id: int, home: CurrentHome, _: Researcher) -> None:
    with home.write() as session:
        imports.discard(home, session, fetch(session, Import, import_id))


@router.get("/datasets")
def list_datasets(session: Reader, _: Reviewer) -> list[DatasetInfo]:
    return service.describe(session, service.all_datasets(session))


@router.get("/datasets/{dataset_id}")
def get_dataset(dataset_id: int, session: Reader, _: Reviewer) -> DatasetInfo:
    return service.describe(session, [fetch(session, Dataset, dataset_id)])[0]


@router.get("/datasets/{dataset_id}/images")
def list_images(
    dataset_id: int,
    session: Reader,
    _: Reviewer,
    class_name: Annotated[str | None, Query(alias="class")] = None,
    split: Split | None = None,
    page: PageNumber = 1,
) -> Page[ImageInfo]:
    return service.gallery(session, fetch(session, Dataset, dataset_id), class_name, split, page)


@router.get("/datasets/{dataset_id}/images/{image_id}/picture", response_class=JpegResponse)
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
