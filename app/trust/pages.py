from fastapi import APIRouter, Request, Response

from app.runs import service as runs
from app.trust import report, sentences
from app.web.dependencies import CurrentHome, Reader, Reviewer
from app.web.rendering import page

router = APIRouter()


@router.get("/runs/{run_id}/trust")
def trust_page(
    run_id: int, request: Request, home: CurrentHome, session: Reader, _: Reviewer
) -> Response:
    told = sentences.told(report.gather(home, session, runs.with_model(session, run_id)))
    crop = f"/api/v1/runs/{run_id}/prototypes/{{}}/picture?crop=true".format
    return page(request, "trust/page.html", report=told, run=told.run, crop=crop, job=told.probing)
