from fastapi import APIRouter

from app.database import fetch
from app.datasets.models import Dataset
from app.feedback import valid_sets
from app.feedback.models import ValidSet
from app.feedback.valid_sets import ExampleInfo, ValidSetInfo
from app.web.dependencies import CurrentHome, Reader, Reviewer

router = APIRouter(tags=["valid sets"])


@router.get("/datasets/{dataset_id}/valid-sets")
def list_valid_sets(dataset_id: int, session: Reader, _: Reviewer) -> list[ValidSetInfo]:
    found = valid_sets.of_dataset(session, fetch(session, Dataset, dataset_id).id)
    return [ValidSetInfo.model_validate(each) for each in found]


@router.post("/datasets/{dataset_id}/valid-sets", status_code=201)
def make_valid_set(dataset_id: int, home: CurrentHome, user: Reviewer) -> ValidSetInfo:
    """Freeze what you have kept and discarded in this data set so far."""
    with home.write() as session:
        dataset = fetch(session, Dataset, dataset_id)
        return ValidSetInfo.model_validate(valid_sets.from_decisions(session, user, dataset.id))


@router.get("/valid-sets/{valid_set_id}/examples")
def list_examples(valid_set_id: int, session: Reader, _: Reviewer) -> list[ExampleInfo]:
    return valid_sets.examples(session, fetch(session, ValidSet, valid_set_id))
