from typing import Annotated

from fastapi import APIRouter, Query

from app.database import fetch
from app.datasets.models import Image
from app.datasets.service import Page
from app.explanations import service as explanations
from app.jobs.models import Queue
from app.review import comparison, progress, queue, rounds, similar, what_if
from app.review.comparison import Comparison
from app.review.knowledge import Item, Knowledge
from app.review.progress import Progress
from app.review.queue import Filters
from app.review.what_if import Edits, Preview
from app.runs import service as runs
from app.runs.models import Run
from app.runs.service import RunInfo
from app.web.dependencies import CurrentBroker, CurrentHome, OwnKnowledge, Reader, Reviewer
from app.web.turns import PLANS_AHEAD
from ml.samples import File

router = APIRouter(tags=["review"])


@router.get("/runs/{run_id}/review/patches", dependencies=PLANS_AHEAD)
def list_patches(filters: Annotated[Filters, Query()], knowledge: OwnKnowledge) -> Page[Item]:
    """What to decide next, the run's prototypes by influence, or what you have decided."""
    return queue.listing(knowledge, filters)


@router.get("/runs/{run_id}/review")
def review_progress(knowledge: OwnKnowledge) -> Progress:
    return progress.of(knowledge)


@router.get("/runs/{run_id}/images/{image_id}/similar")
def similar_to_image(
    image_id: int,
    home: CurrentHome,
    broker: CurrentBroker,
    session: Reader,
    knowledge: OwnKnowledge,
    cell: int = 0,
) -> list[Item]:
    """The training patches that look most like one cell of an image."""
    file = home.file(fetch(session, Image, image_id).digest)
    return similar.to(home, broker, knowledge, file, cell)


@router.get("/uploads/{upload_id}/similar")
def similar_to_upload(
    upload_id: int,
    home: CurrentHome,
    broker: CurrentBroker,
    session: Reader,
    user: Reviewer,
    cell: int = 0,
) -> list[Item]:
    upload = explanations.own_upload(session, user, upload_id)
    knowledge = Knowledge.of_person(home, session, runs.finished(session, upload.run_id), user)
    return similar.to(home, broker, knowledge, File(home.folder / upload.file, upload.digest), cell)


@router.post("/runs/{run_id}/retrain", status_code=202)
def retrain(run_id: int, home: CurrentHome, broker: CurrentBroker, user: Reviewer) -> RunInfo:
    """Make a valid set of your decisions, and train as this run did, with it."""
    with home.write() as session:
        run = rounds.retrain(home, session, user, runs.finished(session, run_id))
    broker.wake(Queue.TRAIN)
    return runs.info(run)


@router.get("/runs/{run_id}/chain")
def list_rounds(run_id: int, session: Reader, _: Reviewer) -> list[RunInfo]:
    """The runs that led to this one, itself, and those that came of it."""
    return list(map(runs.info, rounds.chain(session, fetch(session, Run, run_id))))


@router.get("/runs/{run_id}/changes")
def compare_runs(
    run_id: int,
    home: CurrentHome,
    session: Reader,
    _: Reviewer,
    since: Annotated[int | None, Query(description="An earlier run. Else its parent.")] = None,
) -> Comparison:
    return comparison.compare(home, session, runs.finished(session, run_id), since)


@router.post("/runs/{run_id}/what-if")
def try_edits(
    edits: Edits, home: CurrentHome, broker: CurrentBroker, session: Reader, knowledge: OwnKnowledge
) -> Preview:
    """The validation figures with these edits and a last layer fitted again. Stores nothing."""
    return what_if.preview(home, broker, session, knowledge, edits)


@router.post("/runs/{run_id}/what-if/prepare", status_code=204)
def prepare_swaps(run_id: int, home: CurrentHome, broker: CurrentBroker, _: Reviewer) -> None:
    """Optional: makes the first swap as quick as later ones."""
    with home.write() as session:
        what_if.prepare(session, runs.finished(session, run_id).id)
    broker.wake(Queue.INTERACTIVE)


@router.post("/runs/{run_id}/what-if/save", status_code=202)
def save_edits(
    run_id: int, edits: Edits, home: CurrentHome, broker: CurrentBroker, user: Reviewer
) -> RunInfo:
    with home.write() as session:
        knowledge = Knowledge.of_person(home, session, runs.finished(session, run_id), user)
        run = what_if.save(home, session, user, knowledge, edits)
    broker.wake(Queue.TRAIN)
    return runs.info(run)
