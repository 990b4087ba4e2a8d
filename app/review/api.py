from fastapi import APIRouter
from pydantic import BaseModel

from app.feedback.models import Reason, Verdict
from app.jobs.models import Queue
from app.review import service
from app.review.service import ReviewState
from app.runs import service as runs
from app.runs.service import RunInfo
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Reviewer

router = APIRouter(tags=["review"])


class NewDecision(BaseModel, extra="forbid"):
    patch: int
    verdict: Verdict
    reason: Reason | None = None


@router.get("/runs/{run_id}/review")
def review_state(run_id: int, session: Reader, user: Reviewer) -> ReviewState:
    return service.state(session, user, runs.finished(session, run_id))


@router.post("/runs/{run_id}/review/decisions")
def decide(run_id: int, wanted: NewDecision, home: CurrentHome, user: Reviewer) -> ReviewState:
    with home.write() as session:
        run = runs.finished(session, run_id)
        decision = service.decide(session, user, run, wanted.patch, wanted.verdict, wanted.reason)
        return service.state(session, user, run, decision)


@router.post("/runs/{run_id}/review/undo")
def undo(run_id: int, home: CurrentHome, user: Reviewer) -> ReviewState:
    """Take back your last decision on this run's patches."""
    with home.write() as session:
        run = runs.finished(session, run_id)
        return service.state(session, user, run, service.undo(session, user, run))


@router.post("/runs/{run_id}/retrain", status_code=202)
def retrain(run_id: int, home: CurrentHome, broker: CurrentBroker, user: Reviewer) -> RunInfo:
    """Make a valid set of your decisions, and train as this run did, with it."""
    with home.write() as session:
        run = service.retrain(home, session, user, runs.finished(session, run_id))
    broker.wake(Queue.TRAIN)
    return runs.info(run)
