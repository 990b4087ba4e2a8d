from typing import Annotated

from fastapi import APIRouter, Query, UploadFile

from app.database import fetch
from app.datasets.importing.limits import MAX_FILE_BYTES
from app.datasets.models import Image
from app.datasets.pictures import Picture
from app.explanations import service
from app.explanations.service import ExplanationInfo, View
from app.runs import service as runs
from app.runs.models import Evaluation
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Reviewer
from app.web.rendering import JpegResponse, picture_response
from app.web.turns import DRAWS_AHEAD

router = APIRouter(tags=["explanations"])


class UploadExplanation(ExplanationInfo):
    upload: int


@router.post("/runs/{run_id}/explanations", max_body_size=MAX_FILE_BYTES)
def explain_new_image(
    run_id: int,
    file: UploadFile,
    home: CurrentHome,
    broker: CurrentBroker,
    session: Reader,
    user: Reviewer,
) -> UploadExplanation:
    """Explain an image. It joins no data set, and is deleted after a day."""
    run = runs.with_model(session, run_id)
    upload = service.receive(home, user, run, file.filename or "", file.file.read())
    return UploadExplanation(upload=upload.id, **vars(service.of_upload(home, broker, run, upload)))


@router.get("/uploads/{upload_id}")
def explain_upload(
    upload_id: int, home: CurrentHome, broker: CurrentBroker, session: Reader, user: Reviewer
) -> ExplanationInfo:
    upload = service.own_upload(session, user, upload_id)
    return service.of_upload(home, broker, upload.run, upload)


@router.get("/uploads/{upload_id}/picture", response_class=JpegResponse)
def upload_picture(
    upload_id: int,
    view: Annotated[View, Query()],
    home: CurrentHome,
    broker: CurrentBroker,
    session: Reader,
    user: Reviewer,
) -> JpegResponse:
    upload = service.own_upload(session, user, upload_id)
    whole = Picture(home.folder / upload.file, transient=True)
    return picture_response(
        home, service.picture(home, broker, upload.run, whole, upload.digest, view)
    )


@router.get("/evaluations/{evaluation_id}/images/{image_id}")
def explain_evaluated_image(
    evaluation_id: int, image_id: int, home: CurrentHome, session: Reader, _: Reviewer
) -> ExplanationInfo:
    evaluation, image = fetch(session, Evaluation, evaluation_id), fetch(session, Image, image_id)
    return service.of_evaluated(home, evaluation, image)


@router.get(
    "/runs/{run_id}/images/{image_id}/picture",
    response_class=JpegResponse,
    dependencies=DRAWS_AHEAD,
)
def explained_picture(
    run_id: int,
    image_id: int,
    view: Annotated[View, Query()],
    home: CurrentHome,
    broker: CurrentBroker,
    session: Reader,
    _: Reviewer,
) -> JpegResponse:
    run, image = runs.with_model(session, run_id), fetch(session, Image, image_id)
    whole = runs.picture_of(home, run, image)
    return picture_response(home, service.picture(home, broker, run, whole, image.digest, view))
