from fastapi import APIRouter, Request, Response

from app.database import fetch
from app.datasets.models import Image, Split
from app.explanations import service
from app.explanations.service import ExplanationInfo
from app.explanations.story import Story
from app.home import Home
from app.runs import service as runs
from app.runs.models import Evaluation, Run
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Reviewer
from app.web.rendering import page

router = APIRouter()


@router.get("/evaluations/{evaluation_id}/images/{image_id}")
def evaluated_image(
    evaluation_id: int,
    image_id: int,
    request: Request,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
) -> Response:
    evaluation, image = fetch(session, Evaluation, evaluation_id), fetch(session, Image, image_id)
    explanation = service.of_evaluated(home, evaluation, image)
    address = f"/api/v1/runs/{evaluation.run_id}/images/{image.id}"
    truth = service.class_when_evaluated(home, evaluation, image)
    return _show(request, home, evaluation.run, explanation, address, image, truth)


@router.get("/uploads/{upload_id}")
def uploaded_image(
    upload_id: int,
    request: Request,
    home: CurrentHome,
    broker: CurrentBroker,
    session: Reader,
    user: Reviewer,
) -> Response:
    upload = service.own_upload(session, user, upload_id)
    explanation = service.of_upload(home, broker, upload.run, upload)
    return _show(request, home, upload.run, explanation, f"/api/v1/uploads/{upload.id}")


def _show(
    request: Request,
    home: Home,
    run: Run,
    explanation: ExplanationInfo,
    address: str,
    image: Image | None = None,
    truth: str | None = None,
) -> Response:
    may_teach = image and image.dataset_id == run.dataset_id and image.split == Split.TRAIN
    kind = "black_box" if run.is_black_box else "explanation"
    return page(
        request,
        f"explanations/{'unfamiliar' if explanation.unfamiliar else kind}.html",
        is_calibrated=runs.is_calibrated(home, run),
        run=runs.info(run),
        explanation=explanation,
        story=Story(explanation),
        address=address,
        truth=truth,
        teaching_image=image.id if image and may_teach else None,
    )
