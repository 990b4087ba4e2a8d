from fastapi import APIRouter

from app.database import fetch
from app.jobs import service
from app.jobs.models import Job
from app.jobs.service import JobStatus
from app.web.dependencies import CurrentHome, Reader, Researcher, Reviewer

router = APIRouter(tags=["jobs"])


@router.get("/jobs/{job_id}")
def job_status(job_id: int, session: Reader, _: Reviewer) -> JobStatus:
    return service.status(session, fetch(session, Job, job_id))


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: int, home: CurrentHome, _: Researcher) -> JobStatus:
    with home.write() as session:
        job = fetch(session, Job, job_id)
        service.cancel(job)
        return service.status(session, job)
