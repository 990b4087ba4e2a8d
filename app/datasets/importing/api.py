import shutil
from typing import Annotated

from fastapi import APIRouter, Form, UploadFile
from pydantic import Field

from app.database import NotFoundError, fetch
from app.datasets.archive.client import Archive, Size
from app.datasets.archive.selection import Selection
from app.datasets.importing import limits, samples, service, uploads
from app.datasets.importing.service import Destination, ImportStatus
from app.datasets.importing.sources import Columns, Source
from app.datasets.models import Import
from app.jobs.models import Queue
from app.web.dependencies import Administrator, CurrentBroker, CurrentHome, Reader, Researcher
from app.web.rendering import JpegResponse
from ml.errors import InputError

MAX_BATCH_BYTES = 50 * 2**30
_TRIES_WHILE_A_PERSON_WAITS = 3

router = APIRouter(tags=["imports"])


class ServerImport(Source, Destination, extra="forbid"):
    pass


class Upload(Destination, extra="forbid"):
    only_masks: bool = False
    files: int = Field(0, description="How many will be sent, if that is known.")
    size: int = Field(0, description="Their bytes, likewise.")


class Download(Selection, Destination, extra="forbid"):
    pass


@router.post("/imports", status_code=202)
def preview_folder(
    wanted: ServerImport, home: CurrentHome, broker: CurrentBroker, user: Administrator
) -> ImportStatus:
    """Check a folder or zip on the server's disk. Nothing changes until the import is applied."""
    with home.write() as session:
        service.check(session, entry := service.begin(session, user, wanted, wanted.located()))
        status = service.status(home, session, entry)
    broker.wake(Queue.TRAIN)
    return status


@router.post("/imports/upload", status_code=201)
def begin_upload(wanted: Upload, home: CurrentHome, user: Researcher) -> ImportStatus:
    """Then send its files, and check it."""
    limits.check_totals("The upload", wanted.files, wanted.size)
    if 2 * wanted.size > (free := shutil.disk_usage(home.folder).free):
        raise InputError(
            f"Importing an upload takes twice its size, and {free / 2**30:.1f} GB are free."
        )
    with home.write() as session:
        entry = service.begin_upload(home, session, user, wanted, only_masks=wanted.only_masks)
        return service.status(home, session, entry)


@router.post("/imports/{import_id}/files", status_code=204, max_body_size=MAX_BATCH_BYTES)
def send_files(
    import_id: int,
    file: list[UploadFile],
    home: CurrentHome,
    _: Researcher,
    path: Annotated[list[str] | None, Form(description="Of each file, with its folders.")] = None,
) -> None:
    """Up to 500 at a time: zips, tables, images and masks."""
    names = path or [each.filename or "" for each in file]
    if len(names) != len(file):
        raise InputError("Give one path for each file, or none.")
    with home.write() as session:
        size = sum(each.size or 0 for each in file)
        folder = service.make_room(home, fetch(session, Import, import_id), len(file), size)
    try:
        uploads.receive(folder, zip(names, (each.file for each in file), strict=True))
    except OSError as error:
        raise InputError(f"The files could not be kept ({error.strerror}).") from error


@router.post("/imports/archive/size")
def archive_size(wanted: Selection, home: CurrentHome, _: Researcher) -> Size:
    """What a download from the ISIC Archive would come to."""
    with Archive(home.settings.archive_url, _TRIES_WHILE_A_PERSON_WAITS) as archive:
        return archive.size(wanted)


@router.post("/imports/archive", status_code=202)
def download(
    wanted: Download, home: CurrentHome, broker: CurrentBroker, user: Researcher
) -> ImportStatus:
    """Download from the ISIC Archive, and check what came."""
    selection = Selection.model_validate(wanted.model_dump(exclude={"name", "into"}))
    with home.write() as session:
        entry = service.begin_download(session, user, wanted, selection)
        status = service.status(home, session, entry)
    broker.wake(Queue.TRAIN)
    return status


@router.get("/imports/{import_id}")
def import_status(
    import_id: int, home: CurrentHome, session: Reader, _: Researcher
) -> ImportStatus:
    return service.status(home, session, fetch(session, Import, import_id))


@router.get("/imports/{import_id}/samples/{number}", response_class=JpegResponse)
def sample_picture(
    import_id: int, number: int, home: CurrentHome, session: Reader, _: Researcher
) -> JpegResponse:
    entry = fetch(session, Import, import_id)
    if entry.dataset_id or not 0 <= number < len((entry.summary or {}).get("samples", ())):
        raise NotFoundError(f"Import {entry.id} has no sample {number}.")
    return JpegResponse(samples.file_of(home.folder / entry.folder, number).read_bytes())


@router.post("/imports/{import_id}/check", status_code=202)
def check_import(
    import_id: int,
    home: CurrentHome,
    broker: CurrentBroker,
    _: Researcher,
    columns: Columns | None = None,
) -> ImportStatus:
    """Make the preview: of an upload, with other columns, or going on with a download."""
    with home.write() as session:
        service.check(session, entry := fetch(session, Import, import_id), columns)
        status = service.status(home, session, entry)
    broker.wake(Queue.TRAIN)
    return status


@router.post("/imports/{import_id}/apply", status_code=202)
def apply_import(
    import_id: int, home: CurrentHome, broker: CurrentBroker, _: Researcher
) -> ImportStatus:
    with home.write() as session:
        service.confirm(session, entry := fetch(session, Import, import_id))
        status = service.status(home, session, entry)
    broker.wake(Queue.TRAIN)
    return status


@router.delete("/imports/{import_id}", status_code=204)
def discard_import(import_id: int, home: CurrentHome, _: Researcher) -> None:
    with home.write() as session:
        service.discard(home, session, fetch(session, Import, import_id))
