from fastapi import APIRouter, Request, Response

from app.accounts import service as accounts
from app.database import fetch
from app.datasets.models import Dataset
from app.datasets.service import PAGE_SIZE, Page
from app.team import votes
from app.team.votes import Dispute
from app.web.dependencies import PageNumber, Reader, Researcher
from app.web.rendering import page as render

router = APIRouter()


@router.get("/datasets/{dataset_id}/team")
def team_page(
    dataset_id: int, request: Request, session: Reader, _: Researcher, page: PageNumber = 1
) -> Response:
    dataset = fetch(session, Dataset, dataset_id, gone_too=True)  # Its runs may be left.
    team = votes.overview(session, dataset)
    inside = {person.name for person in team.people if person.is_member}
    shown = team.disputes[(page - 1) * PAGE_SIZE :][:PAGE_SIZE]
    return render(
        request,
        "team/team.html",
        dataset=dataset,
        team=team,
        gallery=Page[Dispute](items=shown, total=len(team.disputes), page=page),
        others=[u.name for u in accounts.everyone(session) if not (u.disabled or u.name in inside)],
    )
