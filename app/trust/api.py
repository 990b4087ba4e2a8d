from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from app.jobs import service as jobs
from app.jobs.models import Queue
from app.jobs.service import JobStatus
from app.runs import service as runs
from app.trust import probings, report, sentences
from app.trust.sentences import Report
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Researcher, Reviewer
from app.web.printing import printable

router = APIRouter(tags=["trust"])


@router.get("/runs/{run_id}/trust")
def trust_report(run_id: int, home: CurrentHome, session: Reader, _: Reviewer) -> Report:
    return sentences.told(report.gather(home, session, runs.with_model(session, run_id)))


@router.get("/runs/{run_id}/trust.html", response_class=HTMLResponse)
def printable_report(run_id: int, home: CurrentHome, session: Reader, _: Reviewer) -> HTMLResponse:
    run = runs.with_model(session, run_id)
    text = printable(home, session, run, sentences.told(report.gather(home, session, run)))
    return HTMLResponse(
        text, headers={"Content-Disposition": f"attachment; filename=run-{run_id}-trust.html"}
    )


@router.post("/runs/{run_id}/probes", status_code=202)
def probe(run_id: int, home: CurrentHome, broker: CurrentBroker, _: Researcher) -> JobStatus:
    """Show the model changed images, which completes its trust report."""
    with home.write() as session:
        status = jobs.status(
            session, probings.request(session, runs.with_model(session, run_id)).job
        )
    broker.wake(Queue.TRAIN)
    return status
