from fastapi import APIRouter, Request, Response

from app.database import fetch
from app.datasets.models import Dataset
from app.operations import deleting
from app.web.dependencies import CurrentHome, Reader, Researcher
from app.web.rendering import page

router = APIRouter()


@router.get("/datasets/{dataset_id}/delete")
def deletion_page(
    dataset_id: int, request: Request, home: CurrentHome, session: Reader, _: Researcher
) -> Response:
    dataset = fetch(session, Dataset, dataset_id)
    what = deleting.consequences(home, session, dataset)
    return page(request, "datasets/delete.html", dataset=dataset, what=what)
