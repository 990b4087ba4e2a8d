from typing import Literal

from fastapi import APIRouter, Request, Response

from app.database import fetch
from app.datasets.models import Dataset
from app.datasets.service import Page
from app.feedback import valid_sets
from app.feedback.models import ValidSet
from app.runs import service as runs
from app.web.dependencies import PageNumber, Reader, Reviewer
from app.web.rendering import page as render

router = APIRouter()

EXAMPLES_A_PAGE = 120


@router.get("/valid-sets/{valid_set_id}")
def valid_set_page(
    valid_set_id: int,
    request: Request,
    session: Reader,
    _: Reviewer,
    against: int | Literal[""] = "",
    page: PageNumber = 1,
) -> Response:
    valid_set = fetch(session, ValidSet, valid_set_id)
    other = fetch(session, ValidSet, against) if against else None
    dataset = session.get_one(Dataset, valid_set.dataset_id)
    examples = valid_sets.examples(session, valid_set.id)
    examples.sort(key=lambda each: (each.verdict, each.class_name), reverse=True)
    return render(
        request,
        "feedback/valid_set.html",
        valid_set=valid_set,
        dataset=dataset,
        gallery=Page.of(examples, page, EXAMPLES_A_PAGE),
        others=[each for each in valid_sets.of_dataset(session, dataset.id) if each != valid_set],
        against=against,
        difference=other and valid_sets.difference(session, valid_set, other),
        runs=[
            run for run in runs.all_runs(session, dataset.id) if run.valid_set_id == valid_set.id
        ],
    )
