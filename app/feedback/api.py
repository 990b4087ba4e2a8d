from typing import Annotated

from fastapi import APIRouter, Query, Response, UploadFile
from pydantic import BaseModel, Field

from app.database import fetch
from app.datasets import pictures
from app.datasets.models import Dataset
from app.feedback import decisions, exchange, valid_sets
from app.feedback.decisions import Action, Author, NewDecision
from app.feedback.exchange import ValidSetFile
from app.feedback.models import Patch, ValidSet
from app.feedback.patches import JudgedPatch
from app.feedback.valid_sets import Difference, Sources, ValidSetInfo
from app.web.dependencies import CurrentHome, Reader, Researcher, Reviewer
from app.web.rendering import JpegResponse, picture_response
from app.web.turns import GOES_FIRST

MAX_DECISIONS_AT_ONCE = 500

router = APIRouter(tags=["decisions and valid sets"])

ActionName = Annotated[str | None, Field(pattern=r"^[\w-]{1,64}$")]


class NewAction(BaseModel, extra="forbid"):
    action: ActionName = Field(None, description="Name it, and sending it twice is harmless.")
    decisions: list[NewDecision] = Field(min_length=1, max_length=MAX_DECISIONS_AT_ONCE)


class Undo(BaseModel, extra="forbid"):
    action: ActionName = Field(None, description="Your last, if not given.")


class OwnDecisions(BaseModel):
    standing: list[JudgedPatch]
    history: list[Action]


@router.get("/datasets/{dataset_id}/decisions")
def list_decisions(
    dataset_id: int,
    session: Reader,
    user: Reviewer,
    on_top_of: Annotated[int, Query(description="A valid set that they add to.")] = 0,
) -> OwnDecisions:
    """Your decisions that stand, and your last actions, the newest first."""
    author, dataset = Author(user.id), fetch(session, Dataset, dataset_id)
    beneath = fetch(session, ValidSet, on_top_of).id if on_top_of else None
    return OwnDecisions(
        standing=valid_sets.judged(session, Sources(dataset.id, (author,), beneath)),
        history=decisions.history(session, author, dataset.id),
    )


@router.post("/datasets/{dataset_id}/decisions", dependencies=GOES_FIRST)
def decide(dataset_id: int, wanted: NewAction, home: CurrentHome, user: Reviewer) -> Action:
    """Keep, discard or skip places in training images."""
    with home.write() as session:
        dataset, author = fetch(session, Dataset, dataset_id), Author(user.id)
        return decisions.decide(session, author, dataset.id, wanted.decisions, wanted.action)


@router.post("/datasets/{dataset_id}/decisions/undo", dependencies=GOES_FIRST)
def undo(dataset_id: int, home: CurrentHome, user: Reviewer, wanted: Undo | None = None) -> Action:
    with home.write() as session:
        dataset = fetch(session, Dataset, dataset_id)
        return decisions.undo(
            session, Author(user.id), dataset.id, wanted.action if wanted else None
        )


@router.get("/patches/{patch_id}/picture", response_class=JpegResponse)
def patch_picture(patch_id: int, home: CurrentHome, session: Reader, _: Reviewer) -> JpegResponse:
    patch = fetch(session, Patch, patch_id)
    return picture_response(home, pictures.of_image(home, patch.image).around(patch.box))


@router.get("/datasets/{dataset_id}/valid-sets")
def list_valid_sets(dataset_id: int, session: Reader, _: Reviewer) -> list[ValidSetInfo]:
    found = valid_sets.of_dataset(session, fetch(session, Dataset, dataset_id).id)
    return [ValidSetInfo.model_validate(each) for each in found]


@router.post("/datasets/{dataset_id}/valid-sets", status_code=201)
def make_valid_set(dataset_id: int, home: CurrentHome, user: Reviewer) -> ValidSetInfo:
    """Freeze what you have kept and discarded in this data set so far."""
    with home.write() as session:
        sources = Sources(fetch(session, Dataset, dataset_id).id, (Author(user.id),))
        return ValidSetInfo.model_validate(valid_sets.freeze(session, sources))


@router.post(
    "/datasets/{dataset_id}/valid-sets/import",
    status_code=201,
    max_body_size=2 * exchange.MAX_BYTES,
)
def import_valid_set(
    dataset_id: int, file: UploadFile, home: CurrentHome, _: Researcher
) -> ValidSetInfo:
    contents = exchange.read(file.file)
    with home.write() as session:
        dataset = fetch(session, Dataset, dataset_id)
        return ValidSetInfo.model_validate(exchange.import_(session, dataset, contents))


@router.get("/valid-sets/{valid_set_id}/examples")
def list_examples(valid_set_id: int, session: Reader, _: Reviewer) -> list[JudgedPatch]:
    return valid_sets.examples(session, fetch(session, ValidSet, valid_set_id).id)


@router.get("/valid-sets/{valid_set_id}/against/{other_id}")
def compare_valid_sets(
    valid_set_id: int, other_id: int, session: Reader, _: Reviewer
) -> Difference:
    valid_set, other = (fetch(session, ValidSet, each) for each in (valid_set_id, other_id))
    return valid_sets.difference(session, valid_set, other)


@router.get("/valid-sets/{valid_set_id}/export")
def export_valid_set(
    valid_set_id: int, response: Response, session: Reader, _: Reviewer
) -> ValidSetFile:
    response.headers["Content-Disposition"] = f"attachment; filename=valid-set-{valid_set_id}.json"
    return exchange.export(session, fetch(session, ValidSet, valid_set_id))
