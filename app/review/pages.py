from fastapi import APIRouter, Request, Response

from app.feedback.models import REASON_TITLES
from app.review import service
from app.runs import prototypes
from app.runs import service as runs
from app.web.dependencies import CurrentHome, Reader, Reviewer
from app.web.rendering import page

router = APIRouter()


@router.get("/runs/{run_id}/review")
def review(
    run_id: int, request: Request, home: CurrentHome, session: Reader, user: Reviewer
) -> Response:
    run = runs.finished(session, run_id)
    return page(
        request,
        "review/review.html",
        run=runs.info(run),
        prototypes=prototypes.describe(home, session, run),
        state=service.state(session, user, run),
        reasons=REASON_TITLES,
        wanted=service.EXAMPLES_WANTED,
    )
