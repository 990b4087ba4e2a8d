from fastapi import APIRouter, Request, Response

from app.accounts import service as accounts
from app.database import fetch
from app.datasets.models import Dataset
from app.team import votes
from app.web.dependencies import PageNumber, Reader, Researcher
from app.web.rendering import page as render

router = APIRouter()


@router.get("/datasets/{dataset_id}/team")
def team_page(
    dataset_id: int, request: Request, session: Reader, _: Researcher, page: PageNumber = 1
) -> Response:
    dataset = fetch(session, Dataset, dataset_id, gone_too=True)  # Its runs may be left.
    team = votes.overview(session, dataset, page)
    inside = {person.name for person in team.people if person.is_member}
    return render(
        request,
        "team/team.html",
        dataset=dataset,
        team=team,
        gallery=team.disputes,
        others=[u.name for u in accounts.everyone(session) if not (u.disabled or u.name in inside)],
    )
