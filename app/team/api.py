from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from app.accounts import log
from app.accounts import service as accounts
from app.accounts.models import Role
from app.database import MAX_ID, NotFoundError, fetch
from app.datasets import members
from app.datasets.models import Dataset
from app.feedback import decisions, valid_sets
from app.feedback.decisions import Action, Author, NewDecision
from app.feedback.valid_sets import Sources, ValidSetInfo
from app.practice import service as practice
from app.team import votes
from app.team.votes import Count, Overview
from app.web.addresses import invitation_link
from app.web.dependencies import CurrentHome, PageNumber, Reader, Researcher
from ml.errors import InputError

router = APIRouter(tags=["several reviewers"])


class NewMember(BaseModel, extra="forbid"):
    name: str
    invite: bool = Field(False, description="As a new reviewer, who has no account yet.")


class Added(BaseModel):
    user: int
    link: str | None


class Whose(BaseModel, extra="forbid"):
    by: Count | Annotated[int, Field(ge=1, le=MAX_ID)] = Field(
        description="A way to count votes, or one person's id."
    )


@router.get("/datasets/{dataset_id}/team")
def team_overview(
    dataset_id: int, session: Reader, _: Researcher, page: PageNumber = 1
) -> Overview:
    """Each person's progress, their agreement, and the patches on which they differ."""
    return votes.overview(session, fetch(session, Dataset, dataset_id), page)


@router.post("/datasets/{dataset_id}/members", status_code=201)
def add_member(
    dataset_id: int, wanted: NewMember, request: Request, home: CurrentHome, _: Researcher
) -> Added:
    with home.write() as session:
        dataset, link = fetch(session, Dataset, dataset_id, gone_too=True), None
        if wanted.invite:
            user, secret = accounts.invite(session, wanted.name, Role.REVIEWER)
            link = invitation_link(request, secret)
        else:
            user = accounts.named(session, wanted.name)
        members.add(session, dataset, user)
    return Added(user=user.id, link=link)


@router.delete("/datasets/{dataset_id}/members/{user_id}", status_code=204)
def remove_member(dataset_id: int, user_id: int, home: CurrentHome, asker: Researcher) -> None:
    """Their decisions stay."""
    with home.write() as session:
        dataset = fetch(session, Dataset, dataset_id, gone_too=True)
        user = next((u for u in members.of_dataset(session, dataset) if u.id == user_id), None)
        if user is None:
            raise NotFoundError(f"User {user_id} is no member of {dataset.name}.")
        if user.id == asker.id:
            raise InputError("You cannot take a data set away from yourself.")
        members.remove(session, dataset, user, practice.sets_made_from(session, dataset))


@router.post("/datasets/{dataset_id}/settlements")
def settle(dataset_id: int, wanted: NewDecision, home: CurrentHome, user: Researcher) -> Action:
    """The last word on a patch, whatever the votes. A skip opens it again."""
    with home.write() as session:
        dataset, author = fetch(session, Dataset, dataset_id), Author(user.id, votes.SETTLED)
        action = decisions.decide(session, author, dataset.id, [wanted])
        what = f"settled a patch of {action.patches[0].image} as “{wanted.verdict}”"
        log.record(session, what, dataset.id)
        return action


@router.post("/datasets/{dataset_id}/team/valid-sets", status_code=201)
def make_valid_set(dataset_id: int, whose: Whose, home: CurrentHome, _: Researcher) -> ValidSetInfo:
    with home.write() as session:
        dataset = fetch(session, Dataset, dataset_id)
        if isinstance(whose.by, int):
            made = valid_sets.freeze(session, Sources(dataset.id, (Author(whose.by),)))
        else:
            made = votes.make_valid_set(session, dataset, whose.by)
        return ValidSetInfo.model_validate(made)
