from fastapi import APIRouter

from app.database import fetch
from app.datasets.models import Dataset
from app.jobs.models import Queue
from app.practice import service
from app.practice.models import Practice
from app.practice.service import PracticeInfo, Wanted
from app.web.dependencies import CurrentBroker, CurrentHome, Reader, Reviewer

router = APIRouter(tags=["practice"])


@router.post("/datasets/{dataset_id}/practice", status_code=202)
def make_practice_set(
    dataset_id: int, wanted: Wanted, home: CurrentHome, broker: CurrentBroker, user: Reviewer
) -> PracticeInfo:
    """Paint a marker on a sample of one class, and train a model that falls for it."""
    with home.write() as session:
        practice = service.begin(session, user, fetch(session, Dataset, dataset_id), wanted)
        info = service.info(session, practice)
    broker.wake(Queue.TRAIN)
    return info


@router.get("/practice/{practice_id}")
def practice_status(practice_id: int, session: Reader, _: Reviewer) -> PracticeInfo:
    return service.info(session, fetch(session, Practice, practice_id))
