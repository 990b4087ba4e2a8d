from fastapi import APIRouter, Request, Response

from app.accounts import log
from app.accounts.log import Line
from app.database import fetch
from app.datasets.models import Dataset
from app.datasets.service import PAGE_SIZE, Page
from app.jobs import logs
from app.jobs.models import Job
from app.operations import deleting, overview
from app.web.dependencies import Administrator, CurrentHome, PageNumber, Reader, Researcher
from app.web.rendering import page as render

router = APIRouter()


@router.get("/datasets/{dataset_id}/delete")
def deletion_page(
    dataset_id: int, request: Request, home: CurrentHome, session: Reader, _: Researcher
) -> Response:
    dataset = fetch(session, Dataset, dataset_id)
    what = deleting.consequences(home, session, dataset)
    return render(request, "datasets/delete.html", dataset=dataset, what=what)


@router.get("/jobs")
def jobs_page(request: Request, session: Reader, _: Researcher) -> Response:
    return render(request, "operations/jobs.html", work=overview.work(session))


@router.get("/jobs/{job_id}")
def job_page(
    job_id: int, request: Request, home: CurrentHome, session: Reader, _: Researcher
) -> Response:
    (entry,) = overview.entries(session, [fetch(session, Job, job_id)])
    return render(request, "operations/job.html", entry=entry, log=logs.tail(home, job_id))


@router.get("/disk")
def disk_panel(request: Request, home: CurrentHome, _: Administrator) -> Response:
    return render(request, "operations/disk.html", disk=overview.disk(home))


@router.get("/log")
def log_page(request: Request, session: Reader, _: Researcher, page: PageNumber = 1) -> Response:
    lines, total = log.lines(session, (page - 1) * PAGE_SIZE, PAGE_SIZE)
    return render(
        request, "operations/log.html", lines=Page[Line](items=lines, total=total, page=page)
    )
