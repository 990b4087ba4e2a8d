from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from app.database import fetch
from app.practice import service
from app.practice.models import Practice
from app.web.dependencies import Reader, Reviewer
from app.web.rendering import page

router = APIRouter()


@router.get("/practice/{practice_id}")
def practice_page(practice_id: int, request: Request, session: Reader, _: Reviewer) -> Response:
    practice = fetch(session, Practice, practice_id)
    if practice.run_id:
        return RedirectResponse(f"/runs/{practice.run_id}", 303)
    info = service.info(session, practice)
    return page(request, "practice/making.html", practice=practice, job=info.job)
