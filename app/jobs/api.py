from fastapi import APIRouter, HTTPException

from app.accounts import log
from app.database import fetch
from app.jobs import service
from app.jobs.models import Job
from app.jobs.service import JobStatus
from app.web.dependencies import CurrentHome, Reader, Reviewer

router = APIRouter(tags=["jobs"])


@router.get("/jobs/{job_id}")
def job_status(job_id: int, session: Reader, _: Reviewer) -> JobStatus:
    return service.status(session, fetch(session, Job, job_id))


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: int, home: CurrentHome, user: Reviewer) -> JobStatus:
    """A reviewer may cancel only their own."""
    with home.write() as session:
        job = fetch(session, Job, job_id)
        if not (user.is_researcher or job.user_id == user.id):
            raise HTTPException(403, "This job is someone else's.")
        if job.unfinished:
            log.record(session, f"cancelled job {job.id} ({job.kind})", job.dataset_id)
        service.cancel(job)
        return service.status(session, job)
