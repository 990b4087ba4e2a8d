from fastapi import APIRouter, Request, Response

from app.database import fetch
from app.jobs import service
from app.jobs.models import Job
from app.web.dependencies import Reader, Reviewer
from app.web.rendering import page

router = APIRouter()


@router.get("/jobs/{job_id}/progress")
def progress(job_id: int, request: Request, session: Reader, _: Reviewer) -> Response:
    """The part of a page that polls. When the job ends, the page loads again."""
    job = fetch(session, Job, job_id)
    if not job.unfinished:
        return Response(status_code=204, headers={"HX-Refresh": "true"})
    return page(request, "jobs/progress.html", job=service.status(session, job))
