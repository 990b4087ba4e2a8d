from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from app.accounts import log
from app.accounts.log import Line
from app.database import fetch
from app.datasets.models import Dataset
from app.datasets.service import PAGE_SIZE, Page
from app.jobs import logs
from app.jobs import service as jobs
from app.jobs.models import Job, Queue
from app.jobs.service import JobStatus
from app.operations import deleting, overview
from app.operations.deleting import Consequences
from app.operations.overview import Disk, Work
from app.web.dependencies import (
    Administrator,
    CurrentBroker,
    CurrentHome,
    PageNumber,
    Reader,
    Researcher,
)

router = APIRouter(tags=["operations"])


@router.get("/health")
def health(session: Reader) -> dict[str, str]:
    session.connection()
    return {"status": "ok"}


@router.get("/jobs")
def list_jobs(session: Reader, _: Researcher) -> Work:
    return overview.work(session)


@router.get("/jobs/{job_id}/log", response_class=PlainTextResponse)
def job_log(job_id: int, home: CurrentHome, session: Reader, _: Researcher) -> str:
    return logs.tail(home, fetch(session, Job, job_id).id)


@router.post("/jobs/{job_id}/retry")
def retry_job(job_id: int, home: CurrentHome, broker: CurrentBroker, _: Researcher) -> JobStatus:
    with home.write() as session:
        overview.retry(session, job := fetch(session, Job, job_id))
        status = jobs.status(session, job)
    broker.wake(Queue.TRAIN)
    return status


@router.get("/disk")
def disk_use(home: CurrentHome, _: Administrator) -> Disk:
    return overview.disk(home)


@router.get("/log")
def changes(session: Reader, _: Researcher, page: PageNumber = 1) -> Page[Line]:
    """Who changed or deleted what, the newest first."""
    lines, total = log.lines(session, (page - 1) * PAGE_SIZE, PAGE_SIZE)
    return Page(items=lines, total=total, page=page)


@router.get("/datasets/{dataset_id}/deletion")
def what_would_go(
    dataset_id: int, home: CurrentHome, session: Reader, _: Researcher
) -> Consequences:
    return deleting.consequences(home, session, fetch(session, Dataset, dataset_id))


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(
    dataset_id: int, home: CurrentHome, _: Researcher, with_runs: bool = False
) -> None:
    deleting.delete_dataset(home, dataset_id, with_runs=with_runs)


@router.delete("/runs/{run_id}", status_code=204)
def delete_run(run_id: int, home: CurrentHome, _: Researcher) -> None:
    """One that has outlived its data set."""
    deleting.delete_run(home, run_id)
